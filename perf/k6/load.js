// Whether the server keeps up: a ramp to RATE, which is then held.

import { plan } from "./plan.js";
import { rate, seconds } from "./settings.js";

export { default } from "./runs.js";
export { setup, teardown } from "./sessions.js";

const test = plan({
  name: "load",
  rate: rate(100),
  rampS: seconds("RAMP", "30s", 0),
  holdS: seconds("HOLD", "2m"),
});

export const options = test.options;
export const monitor = test.monitor;
export const handleSummary = test.handleSummary;
