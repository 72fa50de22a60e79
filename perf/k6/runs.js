// One iteration: start a run, and follow it to its end.

import { sleep } from "k6";
import exec from "k6/execution";
import { describe, field, request } from "./api.js";
import { outcomes, runMs, startMs, workflowMs } from "./metrics.js";
import { PATIENCE_S, PAYLOAD } from "./settings.js";

const UNFINISHED = ["PENDING", "QUEUED", "RUNNING"];
const LONGEST_POLL_MS = 10000;
const RETRY_MS = 250;

let hasComplained = false;

// Once for each of the first virtual users, which gives examples and no flood.
function complain(text) {
  if (!hasComplained && exec.vu.idInTest <= 10) console.warn(text);
  hasComplained = true;
}

// From k6's timings, since the script's clock has only whole milliseconds.
const tookMs = ({ timings }) => timings.blocked + timings.duration;

function follow(id, index, elapsedMs) {
  const deadline = Date.now() + PATIENCE_S * 1000;
  for (let leftMs = PATIENCE_S * 1000; leftMs > 0; leftMs = deadline - Date.now()) {
    // The server holds the answer until the run ends, so most runs cost one poll.
    const poll = request("GET", `/api/executions/${id}?wait=${Math.ceil(Math.min(leftMs, LONGEST_POLL_MS))}ms`);
    elapsedMs += tookMs(poll);
    if (poll.status === 404) {
      complain(`The accepted run ${id} is missing`);
      return "missing";
    }
    const status = poll.status === 200 && field(poll, "data.status");
    if (status === "SUCCESS") {
      runMs.add(elapsedMs);
      workflowMs[index].add(elapsedMs);
      return "succeeded";
    }
    if (!status) {
      sleep(RETRY_MS / 1000);
      elapsedMs += RETRY_MS;
    } else if (!UNFINISHED.includes(status)) {
      complain(`The run ${id} ended ${status}: ${field(poll, "data.error")}`);
      return "failed";
    }
  }
  complain(`The run ${id} was not seen to end within PATIENCE (${PATIENCE_S} s)`);
  return "overdue";
}

function attempt(target, index) {
  const start = request("POST", "/api/workflow/start", JSON.stringify({ ...target, payload: PAYLOAD }));
  if (start.status === 429) return "refused";
  const id = start.status === 202 && field(start, "data.executionId");
  if (!id) {
    complain(`A start failed: ${describe(start)}`);
    return "errored";
  }
  startMs.add(tookMs(start));
  return follow(id, index, tookMs(start));
}

export default function run({ targets }) {
  const index = exec.scenario.iterationInTest % targets.length;
  outcomes[attempt(targets[index], index)].add(1);
}
