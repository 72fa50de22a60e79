// Whether the server stays level: a long even load, under which memory, threads and CPU must not keep growing.

import { plan } from "./plan.js";
import { rate, seconds } from "./settings.js";

export { default } from "./runs.js";
export { setup, teardown } from "./sessions.js";

const test = plan({
  name: "soak",
  rate: rate(50),
  holdS: seconds("DURATION", "1h"),
  judgesGrowth: true,
});

export const options = test.options;
export const monitor = test.monitor;
export const handleSummary = test.handleSummary;
