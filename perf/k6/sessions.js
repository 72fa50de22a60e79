// Before the load, a session for each workflow. After it, the checks of what the server was left with.

import exec from "k6/execution";
import { meter, request, required, residentMiB } from "./api.js";
import { droppedEvents, finalChecks, restarts, rssMiB, stuckRuns } from "./metrics.js";
import { WORKFLOWS } from "./workflows.js";

const DROPPED_STATE = "yukta.tracker.dropped?tag=type:state";
const STARTED_AT = "process.start.time";

export function setup() {
  // New ids, so that no session of the server's own is replaced and no earlier test's runs are counted.
  const prefix = `k6-${crypto.randomUUID().slice(0, 8)}`;
  const targets = [];
  try {
    const before = { dropped: meter(DROPPED_STATE), startedAt: meter(STARTED_AT) };
    for (const { id, document } of WORKFLOWS) {
      const sessionId = `${prefix}-${targets.length + 1}`;
      required("POST", "/api/sessions", JSON.stringify({ ...JSON.parse(document), sessionId }));
      targets.push({ sessionId, workflowId: id });
    }
    return { targets, before };
  } catch (error) {
    for (const { sessionId } of targets) request("DELETE", `/api/sessions/${sessionId}`);
    return exec.test.abort(`Cannot begin: ${error.message}`);
  }
}

function unfinishedRuns(sessionId) {
  const path = `/api/executions?sessionId=${sessionId}&status=RUNNING&status=QUEUED&limit=1000`;
  let count = 0;
  let cursor;
  do {
    const page = required("GET", cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path);
    count += page.json("data.#");
    cursor = page.headers["X-Next-Cursor"];
  } while (cursor);
  return count;
}

// Every run has had PATIENCE to end by now.
export function teardown({ targets, before }) {
  try {
    rssMiB.add(residentMiB());
    const restarted = meter(STARTED_AT) !== before.startedAt;
    restarts.add(restarted);
    droppedEvents.add(meter(DROPPED_STATE) - (restarted ? 0 : before.dropped));
    for (const { sessionId } of targets) {
      const stuck = unfinishedRuns(sessionId);
      stuckRuns.add(stuck);
      if (stuck) console.warn(`The session ${sessionId} is kept, with ${stuck} unfinished runs`);
      else request("DELETE", `/api/sessions/${sessionId}`);
    }
    finalChecks.add(1);
  } catch (error) {
    console.error(`Cannot check the server afterwards, and sessions named k6-* may be left: ${error.message}`);
  }
}
