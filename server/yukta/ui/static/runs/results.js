// What reached a run's terminals, a page at a time.

import { get, path } from "../api.js";
import { h, problem, time } from "../dom.js";
import { members, textAt } from "../json.js";
import { showPayload } from "./blobs.js";
import { refill } from "./parts.js";

const PAGE_SIZE = 50;
// A page also holds the end of each node, so it may take several to find a result.
const EVENTS_PER_REQUEST = 200;

/** Gives the `element`, and `load()`, which fills the page with what has come since. */
export function resultsCard({ sessionId, executionId }, signal) {
  const route = path`/api/sessions/${sessionId}/executions/${executionId}/results`;
  const list = h("div", { class: "results" });
  const foot = h("div", {}, h("p", { class: "muted" }, "Loading…"));
  const earlierPages = [];
  let [pageStart, cursor, more, complete] = [0, 0, false, false];
  let loading = Promise.resolve();

  async function fill() {
    while (!more && !complete) {
      const { data: page, text } = await get(route, { params: { afterCursor: cursor, limit: EVENTS_PER_REQUEST }, signal });
      const texts = members(textAt(text, "events"));
      for (const [index, event] of page.events.entries()) {
        if (event.kind === "RESULT") {
          more = list.childElementCount === PAGE_SIZE;
          if (more) return;
          const number = earlierPages.length * PAGE_SIZE + list.childElementCount + 1;
          list.append(drawResult(event, showPayload(textAt(texts.get(index), "payload"), sessionId), number));
        }
        cursor = event.sequence;
      }
      [cursor, complete] = [page.nextCursor, page.complete];
      if (!page.truncated) return;
    }
  }

  function load(first = () => {}) {
    loading = loading
      .then(first)
      .then(fill)
      .then(
        () => refill(foot, footer()),
        (error) => signal.aborted || refill(foot, problem(error), button("Try again", () => {})),
      );
    return loading;
  }

  function turnTo(start) {
    [pageStart, cursor, more, complete] = [start, start, false, false];
    list.replaceChildren();
  }

  const button = (label, first) => h("button", { type: "button", onclick: () => load(first) }, label);
  const back = () => earlierPages.length && turnTo(earlierPages.pop());
  const forward = () => {
    if (!more) return;
    earlierPages.push(pageStart);
    turnTo(cursor);
  };

  function footer() {
    if (!list.firstChild) return h("p", { class: "muted" }, complete ? "This run has no results." : "No results yet.");
    return h("div", { class: "page-actions pager" }, earlierPages.length > 0 && button("Previous", back), more && button("Next", forward));
  }

  return { element: h("section", { class: "card page-card" }, h("h2", {}, "Results"), list, foot), load };
}

function drawResult({ nodeId, timestamp }, payload, number) {
  return h("div", { class: "result" }, h("div", { class: "muted" }, `${number} · ${nodeId} · `, time(timestamp)), payload);
}
