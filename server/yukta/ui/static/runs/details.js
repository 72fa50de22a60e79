// What the page of a run says about the run, its wait and each of its nodes.

import { badge, h, time } from "../dom.js";
import { childrenLink, startsChildren } from "./children.js";
import { elapsed, facts, failure, isUnrunnable, parentLink, runLink } from "./parts.js";

/** A clock that still runs is read at `asOf`, or now. */
export function runFacts(run, asOf) {
  return facts([
    ["Submitted", time(run.submitTime)],
    ["Waited", elapsed(run.submitTime, run.startTime ?? run.endTime ?? asOf)],
    ["Elapsed", elapsed(run.startTime, run.endTime ?? asOf)],
    ["Priority", run.priority],
    ["Attempt", run.attempt],
    ["Restart of", run.restartOf && runLink(run.restartOf)],
    ["Child of", run.parentExecutionId && parentLink(run)],
    ["Children", run.tasks.some(startsChildren) && childrenLink(run.executionId, "List them")],
  ]);
}

export function whyItWaits(run) {
  const { position, blockedBy, estimatedStartTime } = run.waiting;
  const blocker = ({ message, holders }) =>
    h("li", {}, message, holders.length > 0 && h("div", { class: "holders muted" }, "Held by", ...holders.map(runLink)));
  const notes = [
    isUnrunnable(run) &&
      "Nothing of it runs meanwhile. It goes on by itself once a server that has all its node types leads: check the server's --nodes.",
    run.status === "QUEUED" && run.controlState === "PAUSED" && "It keeps its place, and will begin paused.",
  ];
  return h(
    "section",
    { class: "card page-card run-waiting" },
    h("h2", {}, "Why it waits"),
    h("ul", {}, blockedBy.length ? blockedBy.map(blocker) : h("li", {}, "No limit is in its way.")),
    notes.map((note) => note && h("p", { class: "muted" }, note)),
    facts([
      ["Place in the queue", !isUnrunnable(run) && position],
      ["Estimated start", estimatedStartTime && time(estimatedStartTime)],
    ]),
  );
}

// Such a node ended before this run was made.
const isReplayed = (task, run) => run.restartOf && Date.parse(task.endTime) < Date.parse(run.submitTime);

/** What a node's status alone would hide. */
export function remarkOn(task, run) {
  if (isReplayed(task, run)) return "replayed";
  if (task.metadata.error) return run.status === "SUCCESS" ? "tolerated" : null;
  if (task.metadata.waiting) return "no worker";
  return task.metadata.failed ? `${task.metadata.failed} failed` : null;
}

export function taskDetail(task, run, asOf, restart) {
  const { nodeId, module, status, startTime, endTime, metadata } = task;
  const { error, ...counts } = metadata;
  const label = (name) => name[0].toUpperCase() + name.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  const notes = [
    isReplayed(task, run) && "It did not run again: this is its record from an earlier run.",
    error && run.status === "SUCCESS" && "A join tolerated this failure.",
    error && run.failedNodeId && run.failedNodeId !== nodeId && `The run failed because of ${run.failedNodeId}, not this node.`,
  ];
  return h(
    "div",
    { class: "node-detail" },
    h("div", { class: "page-head" }, h("div", { class: "page-title" }, h("h3", {}, nodeId), badge(status)), restart),
    facts([
      ["Type", module],
      ["Elapsed", elapsed(startTime, endTime ?? run.endTime ?? asOf)],
      ...Object.entries(counts).map(([name, value]) => [label(name), value]),
    ]),
    error && failure(error),
    notes.map((note) => note && h("p", { class: "muted" }, note)),
  );
}
