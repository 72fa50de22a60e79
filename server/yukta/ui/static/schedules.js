// The schedules that this key may see, each with its next time and its last ticks.

import { get, may, path, poll, send } from "./api.js";
import { badge, duration, empty, h, problem, table, time, toast } from "./dom.js";
import { refill } from "./runs/parts.js";

const PAGE_SIZE = 100;
const POLL_MS = 2000;
const TICKS_SHOWN = 3;

export default async function (main, { query, me, signal }) {
  const cursor = query.get("cursor");
  const [stale, failure] = [h("div", { hidden: true }), h("div", { hidden: true })];
  const list = h("section", { class: "card schedules" });
  const pager = h("div", { class: "page-actions pager" });
  let asked = 0;

  function complain(place, error) {
    place.hidden = !error;
    refill(place, error && problem(error));
  }

  async function refresh() {
    const mine = ++asked;
    const { data, nextCursor } = await get("/api/schedules", { params: { limit: PAGE_SIZE, cursor }, signal });
    if (mine !== asked) return; // A later answer may already show a pause.
    complain(stale, null);
    const none = empty(cursor ? "No more schedules" : "No schedules yet", "A workflow gets one with a SCHEDULE_TRIGGER node.");
    const focused = list.contains(document.activeElement) && document.activeElement.name;
    refill(list, data.length ? table(["Workflow", "When", "Next", "Last ticks", ""], data.map(row)) : none);
    // A button whose label has changed must not pass the focus on to another schedule's.
    if (focused) [...list.querySelectorAll("button")].find(({ name }) => name === focused)?.focus({ preventScroll: true });
    refill(
      pager,
      cursor && h("a", { href: "#/schedules" }, "← First"),
      nextCursor && h("a", { href: path`#/schedules?cursor=${nextCursor}` }, "Next →"),
    );
  }

  async function toggle({ sessionId, workflowId, nodeId, paused }) {
    try {
      await send("POST", path`/api/schedules/${sessionId}/${workflowId}/${paused ? "resume" : "pause"}`, { params: { nodeId } });
      complain(failure, null);
      toast(`${workflowId} is ${paused ? "resumed" : "paused"}`);
      await refresh();
    } catch (error) {
      if (!signal.aborted) complain(failure, error);
    }
  }

  function row(schedule) {
    const { sessionId, workflowId, nodeId, cron, paused } = schedule;
    const action = paused ? "Resume" : "Pause";
    const name = `${sessionId} / ${workflowId} / ${nodeId}`;
    return [
      [h("a", { href: path`#/runs?sessionId=${sessionId}&workflowId=${workflowId}` }, workflowId), h("small", {}, `${sessionId} · ${nodeId}`)],
      cron ? [h("code", {}, cron), h("small", {}, schedule.zone)] : `every ${duration(schedule.intervalMs)}`,
      h("td", { "data-name": "Next" }, paused ? badge("PAUSED") : time(schedule.next[0])),
      ticks(schedule),
      may(me, "OPERATOR") && h("button", { name, "aria-label": `${action} ${name}`, onclick: () => toggle(schedule) }, action),
    ];
  }

  await refresh();
  main.append(h("div", { class: "page-head" }, h("h1", {}, "Schedules")), stale, failure, list, pager);
  poll(refresh, POLL_MS, signal, (error) => complain(stale, error));
}

/** The last refusal stays in sight after later ticks have started. */
function ticks({ last, lastRefused }) {
  const shown = last.slice(0, TICKS_SHOWN);
  if (lastRefused && !shown.some(({ outcome }) => outcome === "REFUSED")) shown.push(lastRefused);
  return shown.length ? h("ul", {}, shown.map(tick)) : h("span", { class: "muted" }, "No tick yet");
}

function tick({ scheduledTime, outcome, executionId, reason, message, until, backfill }) {
  const when = executionId ? h("a", { href: path`#/runs/${executionId}` }, time(scheduledTime)) : time(scheduledTime);
  const note = backfill ? "backfill" : reason;
  return h("li", {}, badge(outcome), when, until && ["to", time(until)], note && h("span", { class: "muted", title: message }, note));
}
