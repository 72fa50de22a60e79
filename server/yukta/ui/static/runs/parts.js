// What the pages of runs and sessions share.

import { now, path } from "../api.js";
import { badge, duration, h } from "../dom.js";
import { indented } from "../json.js";

export const isUnfinished = (run) => run.status === "QUEUED" || run.status === "RUNNING";

/** The server lacks something that the run's workflow needs, such as a node type. */
export const isUnrunnable = (run) => run.waiting?.blockedBy.some(({ limit }) => limit === "definition");

/** The status, and what it alone would hide. A stop overrides a pause. */
export function statusBadges(run) {
  const steered = run.stopMode ? "STOPPING" : run.controlState === "PAUSED" && "PAUSED";
  const more = isUnfinished(run) ? [run.parked && "PARKED", steered, isUnrunnable(run) && "WAITING"] : [];
  more.push({ RUNNING: "CLEANING UP", FAILED: "CLEAN-UP FAILED" }[run.compensation]);
  return h("span", { class: "badges" }, [run.status, ...more].filter(Boolean).map(badge));
}

export const runAddress = (id) => path`#/runs/${id}`;

export const runLink = (id) => h("a", { class: "mono", href: runAddress(id), title: id }, id);

/** The `parentNodeId` of a run that `compensate` or `finally` has called. No node has this id. */
export const UNDOING = "/undo";

/** Opens a child's parent at the node that started it. */
export const parentLink = ({ parentExecutionId: id, parentNodeId }) =>
  h("a", { class: "mono", href: runAddress(id) + (parentNodeId === UNDOING ? "" : path`?node=${parentNodeId}`) }, id);

export const childLabel = (run) => (run.parentNodeId === UNDOING ? "Cleans up after" : "Child of");

export function workflowLink(sessionId, workflowId) {
  return h("a", { href: path`#/sessions/${sessionId}?workflow=${workflowId}` }, `${sessionId} / ${workflowId}`);
}

/** From one time to another, or to now. */
export function elapsed(from, until) {
  return from ? duration(Math.max(0, (until ? Date.parse(until) : now()) - Date.parse(from))) : "–";
}

/** A list of `[name, value]`, without those that have no value. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h("dl", { class: "run-facts" }, ...given.map(([name, value]) => fact(name, value)));
}

function fact(name, value) {
  return h("div", {}, h("dt", {}, name), h("dd", {}, typeof value === "string" ? legible(value) : value));
}

export const field = (label, control) => h("label", { class: "page-field" }, h("span", {}, label), control);

/** Replaces an element's content if it differs. The focus, and how far a table is scrolled, carry over. */
export function refill(element, ...children) {
  const fresh = children.filter(Boolean);
  const old = element.childNodes;
  if (fresh.length === old.length && fresh.every((child, index) => child.isEqualNode(old[index]))) return;
  const focused = element.contains(document.activeElement) && document.activeElement;
  const alike = () => (focused ? [...element.querySelectorAll(focused.localName)] : []);
  const same = () => alike().filter((one) => one.isEqualNode(focused));
  const rank = same().indexOf(focused);
  const scrolled = element.querySelector(".table-box")?.scrollLeft;
  element.replaceChildren(...fresh);
  if (scrolled) element.querySelector(".table-box")?.scrollTo(scrolled, 0);
  (same()[rank] ?? alike()[0])?.focus({ preventScroll: true });
}

/** A browser draws control characters, such as a terminal's escape, as nothing or as a box. This spells them out. */
export const legible = (text) =>
  text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);

export const failure = (text) => h("p", { class: "run-failure" }, legible(text));

export const showJson = (text) => h("pre", { class: "json", tabindex: 0 }, indented(text));

/**
 * Runs `follow(signal)` while the tab is shown, and again when it comes back. A browser has only six connections to a
 * server, which the streams of a few hidden tabs would use up.
 */
export function whileShown(signal, follow) {
  let shown;
  const update = () => {
    shown?.abort();
    if (document.hidden || signal.aborted) return;
    shown = new AbortController();
    follow(AbortSignal.any([signal, shown.signal]));
  };
  document.addEventListener("visibilitychange", update, { signal });
  update();
}
