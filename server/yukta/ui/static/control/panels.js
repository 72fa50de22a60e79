// Each panel turns its data into the children of a card.

import { send } from "../api.js";
import { badge, confirm, duration, empty, h, table, time, toast } from "../dom.js";
import { reported, shown } from "./changes.js";

const WORKER_ROWS = 12;

/** A change that got no answer, or none from the store, may still have been made. */
export const failure = (error) =>
  `${error.status === 0 || error.status >= 500 ? "It is not known whether that was done" : "Not done"}: ${error.message}`;

export async function act(context, done, ...request) {
  toast(await send(...request).then(() => done, failure));
  await context.refresh();
}

export const more = (drawn, total, isCut = false) =>
  (total > drawn || isCut) && h("p", { class: "muted" }, total > drawn ? `and ${isCut ? "at least " : ""}${(total - drawn).toLocaleString()} more` : "and more");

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

function summary({ action, sessionId, detail }) {
  const changes = reported(detail.changes ?? {}).map(({ name, before, after }) => `${name}: ${shown(before)} → ${shown(after)}`);
  const subject = [sessionId, detail.workflowId, detail.executionId, "after" in detail && `${detail.before} → ${detail.after}`];
  const text = changes.join(", ") || subject.filter(Boolean).join(" ");
  const until = action === "limits.override" && [text ? ", until " : "until ", time(detail.override.until)];
  return [text.length > 160 ? `${text.slice(0, 160)}…` : text, until];
}

export function serverPanel({ drain, leader }, context) {
  async function onclick() {
    if (drain.draining) return act(context, "The drain has ended", "DELETE", "/api/admin/drain", {});
    if (await confirm("Refuse every new start? Running and queued runs still finish. Parked runs stay parked until the drain ends.")) {
      await act(context, "Draining", "POST", "/api/admin/drain", {});
    }
  }
  const drained = drain.parked ? "Drained: only parked runs are left" : "Drained: nothing is left";
  const draining = drain.idle ? drained : `Draining: ${drain.running + drain.queued} runs left`;
  return [
    heading("Server", context.isAdmin && h("button", { id: "drain", onclick }, drain.draining ? "End drain" : "Drain")),
    facts([
      ["Starts", drain.draining ? draining : "Accepted"],
      ...(drain.draining && drain.parked ? [["Parked until it ends", drain.parked.toLocaleString()]] : []),
      ["Leader", leader.identity],
      ["Epoch", String(leader.epoch)],
      ["Standby", leader.standby ?? "None"],
    ]),
  ];
}

export const heading = (title, action) => h("div", { class: "heading" }, h("h2", {}, title), action);

export const facts = (pairs) => h("dl", { class: "facts" }, pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
