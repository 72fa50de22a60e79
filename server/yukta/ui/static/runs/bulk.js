// Stops or restarts every run that matches the list's filters, after a count.

import { send } from "../api.js";
import { confirm, h, problem, table } from "../dom.js";
import { legible, refill, runLink } from "./parts.js";

const REFUSALS_SHOWN = 20;
const runs = (count) => `${count.toLocaleString()} ${count === 1 ? "run" : "runs"}`;

export function bulkActions(filters, signal) {
  const report = h("div", { class: "run-bulk-report", "aria-live": "polite" });
  const say = (text, ...more) => refill(report, h("p", {}, text), ...more);

  async function allPages(action, params, progress) {
    const total = { matched: 0, skipped: 0, accepted: 0, refused: [] };
    let { cursor } = params;
    do {
      const { data } = await send("POST", `/api/executions/${action}`, { params: { ...filters, ...params, cursor }, signal });
      for (const name of ["matched", "skipped", "accepted"]) total[name] += data[name];
      total.refused.push(...data.refused);
      total.cursor ??= data.cursor;
      say(progress(total));
      cursor = data.nextCursor;
    } while (cursor);
    return total;
  }

  async function act(action, question, params) {
    const counted = await allPages(action, { dryRun: true }, ({ matched }) => `${runs(matched)} to ${action}`);
    if (!counted.matched) return say(`No run to ${action}${already(counted)}`);
    if (!(await confirm(question(runs(counted.matched))))) return refill(report);
    const outcome = await allPages(action, { ...params, cursor: counted.cursor }, summary);
    const rows = outcome.refused.slice(0, REFUSALS_SHOWN).map((each) => [runLink(each.executionId), each.reason, legible(each.message)]);
    say(summary(outcome), rows.length > 0 && table(["Refused", "Reason", "Message"], rows));
  }

  function button(label, ...what) {
    async function onclick() {
      for (const each of buttons) each.disabled = true;
      try {
        await act(...what);
      } catch (error) {
        report.append(problem(error));
      } finally {
        for (const each of buttons) each.disabled = false;
      }
    }
    return h("button", { onclick }, label);
  }

  const live = ["QUEUED", "RUNNING"].includes(filters.status?.toUpperCase());
  const which = filters.status ? "" : " that ended without success";
  const buttons = [
    (live || !filters.status) && button("Stop all", "stop", (count) => `Stop ${count}? Work in flight finishes first.`),
    (live || !filters.status) && button("Cancel all", "stop", (count) => `Cancel ${count}? Work in flight is interrupted.`, { mode: "CANCEL" }),
    button("Restart all", "restart", (count) => `Restart ${count}${which}, on today's definition?${live ? " The old runs are cancelled." : ""}`),
  ].filter(Boolean);
  return h("div", { class: "run-bulk" }, h("div", { class: "page-actions" }, h("span", { class: "muted" }, "Runs that match:"), buttons), report);
}

const already = ({ skipped }) => (skipped ? `, ${skipped.toLocaleString()} done already` : "");

const summary = (total) => `${total.accepted.toLocaleString()} accepted, ${total.refused.length.toLocaleString()} refused${already(total)}`;
