// What the page of a run says about the run, its wait and each of its nodes.

import { path } from "../api.js";
import { badge, h, time } from "../dom.js";
import { childrenLink, startsChildren } from "./children.js";
import { childLabel, elapsed, facts, failure, isUnrunnable, parentLink, runLink } from "./parts.js";
import { isDue, timeLeft, waitText } from "./waits.js";

/** A clock that still runs is read at `asOf`, or now. */
export function runFacts(run, asOf) {
  const labels = Object.entries(run.labels).map(([name, value]) => `${name}=${value}`);
  return facts([
    ["Submitted", time(run.submitTime)],
    ["Waited", elapsed(run.submitTime, run.startTime ?? run.endTime ?? asOf)],
    ["Elapsed", elapsed(run.startTime, run.endTime ?? asOf)],
    ["Trigger", run.trigger && `${run.trigger.nodeId} (${run.trigger.type})`],
    ["Concurrency key", run.concurrencyKey && h("a", { href: path`#/runs?concurrencyKey=${run.concurrencyKey}` }, run.concurrencyKey)],
    ["Labels", labels.length > 0 && h("span", { class: "tags" }, labels.map((label) => h("a", { href: path`#/runs?label=${label}` }, label)))],
    ["Priority", run.priority],
    ["Attempt", run.attempt],
    ["Trace", run.traceId && h("span", { class: "mono" }, run.traceId)],
    ["Restart of", run.restartOf && runLink(run.restartOf)],
    [childLabel(run), run.parentExecutionId && parentLink(run)],
    ["Children", (run.compensation || run.tasks.some(startsChildren)) && childrenLink(run.executionId, "List them")],
  ]);
}

const COMPENSATION = {
  RUNNING: "Its compensate and finally workflows are running. It ends when they have.",
  DONE: "Its compensate and finally workflows have all succeeded.",
  FAILED: "A compensate or finally workflow failed or was cut short, so some of this run's work may not be undone.",
};

export const compensationNote = ({ compensation }) =>
  h("p", { class: compensation === "FAILED" ? "run-failure" : "muted" }, COMPENSATION[compensation]);

export function whyItWaits(run) {
  const { position, blockedBy, estimatedStartTime, until } = run.waiting;
  const holders = (ids) => ids.length > 0 && h("div", { class: "holders muted" }, "Held by", ...ids.map(runLink));
  const blocker = (each) => h("li", {}, waitText(each), holders(each.holders));
  const notes = [
    run.parked && parkedNote(run),
    !run.parked && until && !run.parentExecutionId && "It is not parked, so it keeps its slot while it waits.",
    isUnrunnable(run) &&
      "Nothing of it runs meanwhile. It goes on by itself once a server that has all its node types leads: check the server's --nodes.",
    run.status === "QUEUED" && !run.parked && run.controlState === "PAUSED" && "It keeps its place, and will begin paused.",
  ];
  return h(
    "section",
    { class: "card page-card run-waiting", "data-parked": run.parked },
    h("h2", {}, "Why it waits"),
    h("ul", {}, blockedBy.length ? blockedBy.map(blocker) : h("li", {}, "No limit is in its way.")),
    notes.map((note) => note && h("p", { class: "muted" }, note)),
    facts([
      ["Place in the queue", !isUnrunnable(run) && position],
      ["Estimated start", estimatedStartTime && time(estimatedStartTime)],
      ["Due since", run.parked && isDue(until) && time(until)],
    ]),
  );
}

function parkedNote({ status, controlState, waiting }) {
  if (status === "QUEUED") return `It holds no slot, and joins the queue when it is due${controlState === "PAUSED" ? " and has been resumed" : ""}.`;
  const parked = "It is parked, and holds no slot.";
  if (controlState === "PAUSED") return `${parked} It is also paused, so it does not wake until it is resumed.`;
  return `${parked} It goes on ${isDue(waiting.until) ? "as soon as it may take one" : "when its wait is over and one is free"}.`;
}

/** In a parked run, no node is at work. */
export const isParked = (task, run) => run.parked && task.status === "RUNNING";

// Such a node ended before this run was made.
const isReplayed = (task, run) => run.restartOf && Date.parse(task.endTime) < Date.parse(run.submitTime);

/** What a node's status alone would hide. */
export function remarkOn(task, run) {
  if (task.metadata.skipped) return task.status === "SUCCESS" ? "skipped" : null;
  if (isReplayed(task, run)) return "replayed";
  if (task.metadata.error) return run.status === "SUCCESS" ? "tolerated" : null;
  if (task.metadata.waitingFor === "worker") return "no worker";
  if (task.metadata.waitingFor === "container") return task.metadata.waiting === "its container runs" ? "in its pod" : "pod waits";
  if (task.metadata.waitingUntil) return timeLeft(task.metadata.waitingUntil);
  return task.metadata.failed ? `${task.metadata.failed} failed` : null;
}

export function taskDetail(task, run, asOf, restart) {
  const { nodeId, module, status, startTime, endTime, metadata } = task;
  const { error, waiting, waitingFor, waitingUntil, skipped, ...counts } = metadata;
  const label = (name) => name[0].toUpperCase() + name.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  const notes = [
    skipped && "It was skipped: no message came to it.",
    isReplayed(task, run) && "It did not run again: this is its record from an earlier run.",
    error && run.status === "SUCCESS" && "A join tolerated this failure.",
    error && run.failedNodeId && run.failedNodeId !== nodeId && `The run failed because of ${run.failedNodeId}, not this node.`,
  ];
  return h(
    "div",
    { class: "node-detail" },
    h("div", { class: "page-head" }, h("div", { class: "page-title" }, h("h3", {}, nodeId), badge(status), isParked(task, run) && badge("PARKED")), restart),
    facts([
      ["Type", module],
      ["Elapsed", elapsed(startTime, endTime ?? run.endTime ?? asOf)],
      ...Object.entries(counts).map(([name, value]) => [label(name), value]),
      ["Waiting", waiting && waitText({ message: waiting, until: waitingUntil })],
    ]),
    error && failure(error),
    notes.map((note) => note && h("p", { class: "muted" }, note)),
  );
}
