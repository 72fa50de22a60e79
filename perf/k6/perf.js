// Baseline latency: so few starts that runs do not wait for each other.

import { plan } from "./plan.js";
import { rate, seconds } from "./settings.js";

export { default } from "./runs.js";
export { setup, teardown } from "./sessions.js";

const test = plan({
  name: "perf",
  rate: rate(10),
  holdS: seconds("DURATION", "30s"),
});

export const options = test.options;
export const monitor = test.monitor;
export const handleSummary = test.handleSummary;
