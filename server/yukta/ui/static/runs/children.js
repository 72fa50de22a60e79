// The runs that a SUB_WORKFLOW node has started, or that clean up after a run.

import { get, path } from "../api.js";
import { h, problem } from "../dom.js";
import { UNDOING, isUnfinished, refill, runLink, statusBadges } from "./parts.js";

const SHOWN = 10;
// The server lists the children of all nodes together. A second, longer page is read if the first has none of this node's.
const PAGE_SIZES = [100, 1000];

export const startsChildren = (task) => task.module === "SUB_WORKFLOW";

export const childrenLink = (runId, text) => h("a", { href: path`#/runs?parentExecutionId=${runId}` }, text);

/** Gives the `element`, and `load(task)`, which fills it. Once the node and its children have ended, that asks nothing. */
export function childList({ executionId, restartOf }, nodeId, signal) {
  const element = h("div", { class: "children" }, h("p", { class: "muted" }, "Loading its child runs…"));
  let [settled, loading] = [false, false];

  async function find({ endTime }) {
    const params = { parentExecutionId: executionId, until: endTime && new Date(Date.parse(endTime) + 1).toISOString() };
    let children;
    for (const limit of PAGE_SIZES) {
      const { data, nextCursor } = await get("/api/executions", { params: { ...params, limit }, signal });
      [children, params.cursor] = [data.filter((child) => child.parentNodeId === nodeId), nextCursor];
      if (children.length || !nextCursor) break;
    }
    return { children: children.slice(0, SHOWN), more: Boolean(params.cursor) || children.length > SHOWN };
  }

  function draw({ children, more }) {
    const row = (child) => h("li", {}, statusBadges(child), nodeId === UNDOING && h("span", {}, child.workflowId), runLink(child.executionId));
    const none = more ? "None of the run's newest children is this node's." : "It has started no child in this run.";
    refill(
      element,
      h("h4", {}, more ? "Newest child runs" : "Child runs"),
      children.length ? h("ul", {}, children.map(row)) : h("p", { class: "muted" }, none),
      more && childrenLink(executionId, "All children of this run"),
      !children.length && restartOf && childrenLink(restartOf, "Children of the earlier run"),
    );
  }

  async function load(task) {
    if (settled || loading) return;
    loading = true;
    try {
      const found = await find(task);
      settled = task.status !== "PENDING" && !isUnfinished(task) && !found.children.some(isUnfinished);
      draw(found);
    } catch (error) {
      if (!signal.aborted) refill(element, problem(error));
    } finally {
      loading = false;
    }
  }

  return { element, load };
}
