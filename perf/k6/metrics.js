// What a test records. Every set here is fixed before it begins, so k6 keeps a fixed number of series.

import { Counter, Gauge, Trend } from "k6/metrics";
import { WORKFLOWS } from "./workflows.js";

const REASONS = [
  "shutdown",
  "draining",
  "rate_limit",
  "limit",
  "workflow_queue_full",
  "session_queue_full",
  "queue_full",
  "request_rate",
  "other",
];
export const RESOURCES = ["rssMiB", "threads", "cpuCores"];

const each = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));

// Every start ends in exactly one of these.
export const OUTCOMES = ["succeeded", "failed", "refused", "errored", "missing", "overdue"];
export const outcomes = each(OUTCOMES, (name) => new Counter(`starts_${name}`));
export const refusals = each(REASONS, (reason) => new Counter(`refused_${reason}`));

export const startMs = new Trend("start_ms", true);
export const runMs = new Trend("run_ms", true);
export const workflowMs = Array.from({ length: WORKFLOWS.length }, (_, index) => new Trend(`run_ms_${index}`, true));

export const stuckRuns = new Counter("stuck_runs");
export const droppedEvents = new Counter("dropped_status_events");
export const restarts = new Counter("server_restarts");
export const fullLengths = new Counter("full_length");
export const finalChecks = new Counter("final_checks");
export const rssMiB = new Gauge("server_rss_mib");

export const trendsJudged = new Counter("trends_judged");
export const trends = each(RESOURCES, (name) => ({
  early: new Gauge(`early_${name}`),
  late: new Gauge(`late_${name}`),
  growing: new Counter(`growing_${name}`),
}));
