// Each panel turns its data into the children of a card.

import { path, send } from "../api.js";
import { badge, confirm, duration, empty, h, table, time, toast } from "../dom.js";

const SESSION_ROWS = 12;
const WORKER_ROWS = 12;

export async function act(context, done, ...request) {
  try {
    await send(...request);
    toast(done);
    await context.refresh();
  } catch (error) {
    toast(error.message);
  }
}

const more = (shown, total) => total > shown && h("p", { class: "muted" }, `and ${(total - shown).toLocaleString()} more`);

export function queuePanel({ queue, total }, context) {
  const rows = queue.map((run) => [
    String(run.waiting.position),
    h("a", { id: `run-${run.executionId}`, href: path`#/runs/${run.executionId}` }, `${run.sessionId} / ${run.workflowId}`),
    run.waiting.blockedBy.length ? run.waiting.blockedBy.map(({ message }) => h("div", {}, message)) : "About to start",
    startsIn(run.waiting.estimatedStartTime),
    context.isOperator ? priorityForm(run, context) : String(run.priority),
  ]);
  return [
    h("h2", {}, "Queue"),
    rows.length
      ? table(["#", "Run", "Why it waits", "Starts in", "Priority"], rows)
      : empty("Nothing waits", "A start that does not fit its caps appears here, with the reason."),
    rows.length > 0 && more(rows.length, total),
  ];
}

function startsIn(estimate) {
  if (!estimate) return h("span", { class: "muted" }, "unknown");
  return `~${duration(Math.max(1000, Math.round((Date.parse(estimate) - Date.now()) / 1000) * 1000))}`;
}

function priorityForm(run, context) {
  const input = h("input", { type: "number", step: 1, required: "", value: run.priority, "aria-label": `Priority of ${run.executionId}` });
  const button = h("button", { id: `priority-${run.executionId}` }, "Set");
  function onsubmit(event) {
    event.preventDefault();
    button.focus();
    const route = path`/api/executions/${run.executionId}/priority`;
    act(context, `Priority set to ${input.value}`, "POST", route, { params: { priority: input.value } });
  }
  return h("form", { class: "priority", onsubmit }, input, button);
}

export function usagePanel(usage) {
  const sessions = usage.filter((row) => row.workflowId === null).sort((a, b) => b.running - a.running || b.queued - a.queued);
  const busiest = Math.max(1, ...sessions.map((row) => row.running));
  const rows = sessions.slice(0, SESSION_ROWS).map((row) => [
    h("a", { href: `#/runs?${new URLSearchParams({ sessionId: row.sessionId })}` }, row.sessionId),
    h("progress", { value: row.running, max: row.cap || busiest, "aria-label": "Slots in use" }),
    row.held ? `${row.running}, on hold` : row.cap ? `${row.running} of ${row.cap}` : String(row.running),
    row.queued.toLocaleString(),
  ]);
  return [
    h("h2", {}, "Usage by session"),
    rows.length ? table(["Session", "Slots", "Running", "Queued"], rows) : empty("Idle", "No session has an unfinished run."),
    more(rows.length, sessions.length),
  ];
}

export function workersPanel(workers) {
  const rows = workers.slice(0, WORKER_ROWS).map((w) => [w.name, w.pool, badge(w.state), `${w.busy} of ${w.capacity}`]);
  return [
    h("h2", {}, "Workers"),
    rows.length ? table(["Name", "Pool", "State", "Busy"], rows) : empty("No workers", "Only placed nodes need one."),
    more(rows.length, workers.length),
  ];
}

export function auditPanel(entries) {
  const rows = entries.map((entry) => [time(entry.timestamp), entry.actor, h("span", { class: "mono" }, entry.action), summary(entry)]);
  return [
    h("h2", {}, "Audit"),
    rows.length ? table(["When", "Who", "What", "Detail"], rows) : empty("No changes yet", "Edits and run controls are listed here."),
  ];
}

function summary({ sessionId, detail }) {
  const changes = Object.entries(detail.changes ?? {}).map(
    ([name, { before, after }]) => `${name}: ${JSON.stringify(before)} → ${JSON.stringify(after)}`,
  );
  const text = changes.join(", ") || [sessionId, detail.workflowId, detail.executionId].filter(Boolean).join(" ");
  return text.length > 160 ? `${text.slice(0, 160)}…` : text;
}

export function serverPanel({ drain, leader }, context) {
  async function onclick() {
    if (drain.draining) return act(context, "Accepting starts", "DELETE", "/api/admin/drain", {});
    if (await confirm("Refuse every new start? Running and waiting runs still finish.")) {
      await act(context, "Draining", "POST", "/api/admin/drain", {});
    }
  }
  const draining = drain.idle ? "Drained: nothing is left" : `Draining: ${drain.running + drain.queued} runs left`;
  return [
    heading("Server", context.isAdmin && h("button", { id: "drain", onclick }, drain.draining ? "End drain" : "Drain")),
    facts([
      ["Starts", drain.draining ? draining : "Accepted"],
      ["Leader", leader.identity],
      ["Epoch", String(leader.epoch)],
      ["Standby", leader.standby ?? "None"],
    ]),
  ];
}

export const heading = (title, action) => h("div", { class: "heading" }, h("h2", {}, title), action);

export const facts = (pairs) => h("dl", { class: "facts" }, ...pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
