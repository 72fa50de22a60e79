// When a run was queued, running and parked, and each attempt of its nodes, on one axis.

import { get, now, path } from "../api.js";
import { duration, h, problem } from "../dom.js";
import { isUnfinished, legible, refill } from "./parts.js";

const PAGE_SIZE = 500;
const REFRESH_MS = 6000;

/** Gives the `element`, and `load(run)`, which asks again if the run has changed its state or is still at work. */
export function timelineCard(executionId, onSelect, signal) {
  const [chart, foot] = [h("div", { class: "timeline" }), h("div", {})];
  let [run, states, attempts, pages, next] = [null, [], [], [null], null];
  let [loaded, loadedAt, asked] = [null, 0, 0];

  async function read() {
    const mine = ++asked;
    const ask = (cursor, limit) => get(path`/api/executions/${executionId}/timeline`, { params: { cursor, limit }, signal });
    try {
      const page = await ask(pages.at(-1), PAGE_SIZE);
      const first = pages.length === 1 ? page : await ask(null, 1);
      if (mine !== asked) return;
      states = first.data.filter((span) => span.kind !== "ATTEMPT");
      [attempts, next] = [page.data.filter((span) => span.kind === "ATTEMPT"), page.nextCursor];
      refill(foot, footer());
      draw();
    } catch (error) {
      loaded = null;
      if (!signal.aborted) refill(foot, error.passing ? h("p", { class: "muted" }, error.message) : problem(error));
    }
  }

  function footer() {
    const turn = (label, change) => h("button", { type: "button", onclick: () => (change(), read()) }, label);
    return h(
      "div",
      { class: "page-actions pager" },
      pages.length > 1 && turn("Earlier attempts", () => pages.length > 1 && pages.pop()),
      next && turn("Later attempts", () => next && next !== pages.at(-1) && pages.push(next)),
    );
  }

  function draw() {
    const [from, until] = [Date.parse(run.submitTime), run.endTime ? Date.parse(run.endTime) : now()];
    const ends = ({ startTime, endTime }) => [Date.parse(startTime), endTime ? Date.parse(endTime) : until];
    const percent = (ms) => `${((100 * ms) / Math.max(1, until - from)).toFixed(2)}%`;
    // What a restart has taken over from an earlier run lies before this one.
    const bar = (span) => {
      const [start, end] = ends(span);
      const title = [span.kind.toLowerCase(), duration(end - start), span.error && legible(span.error)].filter(Boolean).join(" · ");
      const left = Math.max(start, from);
      const style = `left: ${percent(left - from)}; width: ${percent(end - left)}`;
      return end >= from && h("span", { "data-kind": span.error ? "FAILED" : span.kind, title, style });
    };
    const lane = (name, spans) => [name, h("div", { class: "timeline-lane" }, spans.map(bar))];
    const byNode = Map.groupBy(attempts, (span) => span.nodeId);
    const nodeLane = (task) =>
      lane(h("button", { type: "button", title: task.nodeId, onclick: () => onSelect(task.nodeId) }, task.nodeId), [
        { ...task, kind: "NODE" },
        ...(byNode.get(task.nodeId) ?? []),
      ]);
    const total = ([kind, spans]) =>
      h("span", { "data-kind": kind }, `${kind.toLowerCase()} ${duration(spans.map(ends).reduce((sum, [start, end]) => sum + end - start, 0))}`);
    const worked = run.tasks.filter((task) => task.startTime && !task.metadata.skipped);
    const legend = h("div", { class: "timeline-legend" }, [...Map.groupBy(states, (span) => span.kind)].map(total));
    refill(chart, ...lane(h("span", {}, "Run"), states), ...worked.flatMap(nodeLane), legend);
  }

  function load(latest) {
    run = latest;
    const state = `${run.status} ${run.parked}`;
    const isStale = isUnfinished(run) && !run.parked && Date.now() - loadedAt > REFRESH_MS;
    if (state === loaded && !isStale) return draw();
    [loaded, loadedAt] = [state, Date.now()];
    return read();
  }

  return { element: h("section", { class: "card page-card" }, h("h2", {}, "Timeline"), chart, foot), load };
}
