// The buttons that steer a run. Their effect comes back through the run's status stream.

import { may, path, send } from "../api.js";
import { confirm, h, toast } from "../dom.js";
import { UNDOING, isUnfinished, runAddress } from "./parts.js";

// From the mildest. A run that is stopping takes only a harder one.
const STOPS = [
  ["Stop", "DRAIN", "Stop this run? Work in flight finishes first."],
  ["Cancel run", "CANCEL", "Cancel this run? Work in flight is interrupted."],
  ["Kill", "KILL", "Kill this run? Its slot is freed at once, without waiting for its nodes to clean up."],
];
// Nothing of a parked run is in flight and it holds no slot, so every kind of stop ends its wait at once.
const WHILE_PARKED = "End this parked run now, without finishing its wait?";
const NO_UNDOING = "No compensate or finally workflow is called.";
const CUT_SHORT = "Kill this run? Its compensate and finally workflows are cut short, so some work may not be undone.";
const WITHDRAW = ["Stop", "DRAIN", "Take this run out of the queue? If it starts first, its work in flight finishes."];

/** `current()` gives the run. It is asked at each click, because a button outlives the state that it was drawn for. */
export function controls(current, me, signal) {
  // A double click must not start two runs.
  let busy = false;

  function button(label, action, { ask, params, danger } = {}) {
    async function onclick() {
      if (busy) return;
      busy = true;
      const run = current();
      try {
        if (ask && !(await confirm(ask(run).filter(Boolean).join(" ")))) return;
        const { data } = await send("POST", path`/api/executions/${run.executionId}/` + action, { params });
        if (data.executionId === run.executionId) toast(outcome(label, data));
        else if (signal.aborted) toast(`${label}: the new run is ${data.executionId}`);
        else location.hash = runAddress(data.executionId);
      } catch (error) {
        toast(error.uncertain ? `${label} may or may not have taken effect. ${error.message}` : `${label} failed: ${error.message}`);
      } finally {
        busy = false;
      }
    }
    return h("button", { type: "button", class: danger ? "danger" : null, onclick }, label);
  }

  function forRun() {
    const run = current();
    const [live, undoing] = [isUnfinished(run), run.compensation === "RUNNING"];
    const stops = run.status === "QUEUED" ? [WITHDRAW] : STOPS.slice(STOPS.findIndex(([, mode]) => mode === run.stopMode) + 1);
    const stop = ([label, mode, question]) =>
      button(label, "stop", { ask: (now) => [now.parked ? WHILE_PARKED : question, mode === "KILL" && NO_UNDOING, costToParent(now)], params: { mode }, danger: true });
    const kill = () => button("Kill", "stop", { ask: (now) => [CUT_SHORT, costToParent(now)], params: { mode: "KILL" }, danger: true });
    return h(
      "div",
      { class: "page-actions" },
      live && !run.stopMode && (run.controlState === "PAUSED" ? button("Resume", "resume") : button("Pause", "pause")),
      run.status === "ABORTED" && !run.parentExecutionId && !run.recoveredAs && !run.compensation && button("Recover", "recover"),
      !undoing && button("Restart", "restart", { ask: restarting("Start a new run with the same payload, on today's definition?") }),
      live && (undoing ? kill() : stops.map(stop)),
    );
  }

  function forNode(nodeId) {
    const ask = restarting(`Start a new run from ${nodeId}? What lies before it is replayed.`);
    return current().compensation !== "RUNNING" && button("Restart from here", path`restart/${nodeId}`, { ask });
  }

  function fromFailure() {
    const ask = restarting("Start a new run that goes on with the input that failed, on today's definition? What has succeeded is kept, unless it was undone.");
    return ["FAILURE", "TIMED_OUT"].includes(current().status) && button("Run it again", "restart", { ask, params: { fromFailure: true } });
  }

  return may(me, "OPERATOR") ? { forRun, forNode, fromFailure } : { forRun: () => null, forNode: () => null };
}

const restarting = (question) => (run) => [
  question,
  isUnfinished(run) && "This run is cancelled.",
  costToParent(run),
  run.parentExecutionId && "The new run will have no parent, so the parent never gets its results. For that, restart the parent.",
];

const costToParent = (run) =>
  run.parentExecutionId &&
  isUnfinished(run) &&
  (run.parentNodeId === UNDOING
    ? "That fails the compensation of the run that it cleans up after."
    : `That fails its parent too, unless the node ${run.parentNodeId} there retries or its failure is tolerated.`);

// The server also accepts a stop that comes too late.
function outcome(label, run) {
  if (isUnfinished(run)) return `${label}: accepted`;
  const stopped = run.status === "STOPPED" || run.status === "CANCELLED";
  return `${label}${stopped ? "" : " had no effect"}: the run has ended ${run.status}`;
}
