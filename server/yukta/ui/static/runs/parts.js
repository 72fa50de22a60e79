// What the pages of runs and sessions share.

import { path } from "../api.js";
import { duration, h } from "../dom.js";

export const isUnfinished = (run) => run.status === "QUEUED" || run.status === "RUNNING";

export const runAddress = (id) => path`#/runs/${id}`;

export const runLink = (id) => h("a", { class: "mono", href: runAddress(id), title: id }, id);

export function workflowLink(sessionId, workflowId) {
  return h("a", { href: path`#/sessions/${sessionId}?workflow=${workflowId}` }, `${sessionId} / ${workflowId}`);
}

/** From one time to another, or to now. */
export function elapsed(from, until) {
  return from ? duration(Math.max(0, (until ? Date.parse(until) : Date.now()) - Date.parse(from))) : "–";
}

/** A list of `[name, value]`, without those that have no value. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h("dl", { class: "run-facts" }, ...given.map(([name, value]) => fact(name, value)));
}

function fact(name, value) {
  return h("div", {}, h("dt", {}, name), h("dd", {}, value instanceof Node ? value : String(value)));
}

export const field = (label, control) => h("label", { class: "page-field" }, h("span", {}, label), control);

/** Replaces an element's content if it differs, and gives the focus back to the link or button that had it. */
export function refill(element, ...children) {
  const fresh = children.filter(Boolean);
  const old = element.childNodes;
  if (fresh.length === old.length && fresh.every((child, index) => child.isEqualNode(old[index]))) return;
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...fresh);
  if (!focused) return;
  [...element.querySelectorAll(focused.localName)].find((one) => one.isEqualNode(focused))?.focus({ preventScroll: true });
}

/** Parses JSON so that `showJson` gives each number back as it was written. */
export function parseExactly(text) {
  const keep = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
  return JSON.parse(text, keep);
}

export const showJson = (value) => h("pre", { class: "json", tabindex: 0 }, JSON.stringify(value, null, 2));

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
