// The buttons that steer a run. Their effect comes back through the run's status stream.

import { may, path, send } from "../api.js";
import { confirm, h, toast } from "../dom.js";
import { isUnfinished, runAddress } from "./parts.js";

const STOPS = [
  ["Stop", "DRAIN", "Stop this run? Work in flight finishes first."],
  ["Cancel run", "CANCEL", "Cancel this run? Work in flight is interrupted."],
  ["Kill", "KILL", "Kill this run? Its slot is freed at once, without waiting for its nodes to clean up."],
];

export function controls(me, signal) {
  // A double click must not start two runs.
  let busy = false;

  function button(label, run, action, { question, params, danger } = {}) {
    async function onclick() {
      if (busy) return;
      busy = true;
      try {
        if (question && !(await confirm(question))) return;
        const { data } = await send("POST", path`/api/executions/${run.executionId}/` + action, { params });
        if (data.executionId === run.executionId) toast(`${label}: accepted`);
        else if (!signal.aborted) location.hash = runAddress(data.executionId);
      } catch (error) {
        toast(`${label} failed: ${error.message}`);
      } finally {
        busy = false;
      }
    }
    return h("button", { type: "button", class: danger ? "danger" : null, onclick }, label);
  }

  function forRun(run) {
    const live = isUnfinished(run);
    const stops = run.status === "QUEUED" ? [["Stop", "DRAIN", "Take this run out of the queue?"]] : STOPS;
    return h(
      "div",
      { class: "page-actions" },
      live && (run.controlState === "PAUSED" ? button("Resume", run, "resume") : button("Pause", run, "pause")),
      run.status === "ABORTED" && !run.parentExecutionId && button("Recover", run, "recover"),
      button("Restart", run, "restart", { question: "Start a new run with the same payload? If this one has not ended, it is cancelled." }),
      ...(live ? stops : []).map(([label, mode, question]) => button(label, run, "stop", { question, params: { mode }, danger: true })),
    );
  }

  function forNode(run, nodeId) {
    const question = `Start a new run from ${nodeId}? What lies before it is replayed. If this run has not ended, it is cancelled.`;
    return button("Restart from here", run, path`restart/${nodeId}`, { question });
  }

  return may(me, "OPERATOR") ? { forRun, forNode } : { forRun: () => null, forNode: () => null };
}
