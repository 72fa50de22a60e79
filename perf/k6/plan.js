// Turns the shape of a load into what a k6 script exports.

import { REQUEST_TIMEOUT_S } from "./api.js";
import { watch } from "./monitor.js";
import { PATIENCE_S, virtualUsers } from "./settings.js";
import { summarize } from "./summary.js";

// `needs` names the metric that shows that the check was made at all.
const none = (metric, text, needs) => ({ metric, threshold: "count==0", text, needs });
const some = (metric, text) => ({ metric, threshold: "count>0", text });

const CHECKS = [
  some("full_length", "The test ran for its full length"),
  some("starts_succeeded", "Runs succeeded"),
  none("starts_failed", "No run ended in anything but SUCCESS"),
  none("starts_errored", "Every start was answered with 202 or 429"),
  none("starts_missing", "No accepted run is missing"),
  none("starts_overdue", "Every accepted run ended within PATIENCE"),
  { ...none("refused_request_rate", "The key's request rate limit did not interfere"), abortOnFail: true },
  some("final_checks", "The server could be checked afterwards"),
  none("stuck_runs", "No run is still RUNNING or QUEUED afterwards", "final_checks"),
  none("dropped_status_events", "The server dropped no status event", "final_checks"),
  none("server_restarts", "The same server process answered at the end", "final_checks"),
];
const GROWTH_CHECKS = [
  some("trends_judged", "There were enough samples to judge a trend"),
  none("growing_rssMiB", "Memory does not grow steadily", "trends_judged"),
  none("growing_threads", "Threads do not grow steadily", "trends_judged"),
  none("growing_cpuCores", "CPU use does not grow steadily", "trends_judged"),
];

const duration = (seconds) => `${Math.round(seconds * 1000)}ms`;

export function plan({ name, rate, rampS = 0, holdS, judgesGrowth = false }) {
  const checks = judgesGrowth ? [...CHECKS, ...GROWTH_CHECKS] : CHECKS;
  const shape = `${rate} starts a second for ${holdS} s${rampS ? ` after a ramp of ${rampS} s` : ""}`;
  // k6 takes only whole rates.
  const perMinute = Math.round(rate * 60);
  const stages = [rampS, holdS].filter(Boolean).map((seconds) => ({ duration: duration(seconds), target: perMinute }));
  return {
    options: {
      scenarios: {
        runs: {
          executor: "ramping-arrival-rate",
          timeUnit: "1m",
          startRate: rampS ? 0 : perMinute,
          stages,
          preAllocatedVUs: virtualUsers(rate),
          // Long enough that no iteration is cut off before it counts its outcome.
          gracefulStop: duration(PATIENCE_S + 2 * REQUEST_TIMEOUT_S + 1),
        },
        monitor: { executor: "per-vu-iterations", exec: "monitor", maxDuration: duration(rampS + holdS + 300) },
      },
      thresholds: Object.fromEntries(
        checks.map(({ metric, threshold, abortOnFail = false }) => [metric, [{ threshold, abortOnFail }]]),
      ),
      // By default k6 tags a request with its URL, which would make a series for every run.
      systemTags: ["scenario"],
      summaryTrendStats: ["med", "p(95)", "p(99)", "max"],
      setupTimeout: "5m",
      teardownTimeout: "5m",
    },
    monitor: () => watch(rampS + holdS, judgesGrowth),
    handleSummary: (data) => summarize(data, { name, shape, checks }),
  };
}
