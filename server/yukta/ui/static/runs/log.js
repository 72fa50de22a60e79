// A run's log. It follows the newest line unless the reader has scrolled away.

import { path, stream } from "../api.js";
import { h, problem } from "../dom.js";
import { legible, refill, whileShown } from "./parts.js";

// As many as the server keeps for one attempt of a run.
const MAX_LINES = 10_000;
const BATCH_MS = 100;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function logCard({ sessionId, executionId }, signal) {
  const lines = h("div", { class: "log", role: "log", tabindex: 0, "aria-label": "Log lines", "aria-live": "off" });
  const note = h("div", { class: "muted" }, "Loading…");
  const trouble = h("div", {});
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the log" });
  const newest = h("button", { type: "button", hidden: true, onclick: toEnd }, "Newest ↓");
  const arrived = [];
  let [cursor, ended, dropped] = [0, false, 0];

  const atEnd = () => lines.scrollHeight - lines.scrollTop - lines.clientHeight < 24;

  function toEnd() {
    lines.scrollTop = lines.scrollHeight;
  }

  function sift(row) {
    row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
    return row;
  }

  function remark() {
    if (!lines.firstChild) return ended ? "This run has no log lines." : "No lines yet.";
    if (!lines.querySelector(".log-line:not([hidden])")) return dropped ? "None of the lines here matches." : "No line matches.";
    return dropped ? `${dropped} earlier lines are not shown. “yukta logs” prints them all.` : "";
  }

  function update(change) {
    const following = atEnd();
    change();
    if (following) toEnd();
    note.textContent = remark();
  }

  const flush = () =>
    update(() => {
      for (const line of arrived.splice(0)) lines.append(sift(drawLine(line)));
      for (let excess = lines.childElementCount - MAX_LINES; excess > 0; excess--, dropped++) lines.firstChild.remove();
    });

  function onEvent(name, line) {
    if (name === "log") {
      cursor = line.sequence;
      if (arrived.push(line) === 1) setTimeout(flush, BATCH_MS);
    } else if (name === "end") {
      ended = true;
      flush();
    }
  }

  function onTrouble(error) {
    refill(trouble, error && problem({ message: `Lines may be missing. ${error.message}` }));
    if (!error) setTimeout(flush, BATCH_MS);
    else if (!lines.firstChild) note.textContent = "";
  }

  filter.addEventListener("input", () => update(() => [...lines.children].forEach(sift)));
  lines.addEventListener("scroll", () => (newest.hidden = atEnd()));
  // At another width the lines wrap anew, which moves the end.
  new ResizeObserver(() => newest.hidden && toEnd()).observe(lines);
  whileShown(signal, (shown) => {
    if (ended) return;
    const route = path`/api/sessions/${sessionId}/executions/${executionId}/logs` + (cursor ? `?cursor=${cursor}` : "");
    stream(route, onEvent, shown, onTrouble).catch(onTrouble);
  });
  const head = h("div", { class: "page-head" }, h("h2", {}, "Log"), filter);
  return h("section", { class: "card page-card" }, head, h("div", { class: "log-box" }, lines, newest), note, trouble);
}

function drawLine({ timestamp, nodeId, level, message }) {
  return h(
    "div",
    { class: "log-line", "data-level": level },
    h("span", { class: "muted", title: timestamp }, `${clock.format(new Date(timestamp))} ${nodeId} `),
    level !== "INFO" && `${level} `,
    legible(message),
  );
}
