// Samples the server beside the load, and judges whether its use of anything keeps growing.

import { sleep } from "k6";
import { meter, residentMiB } from "./api.js";
import { RESOURCES, fullLengths, rssMiB, trends, trendsJudged } from "./metrics.js";

const MAX_SAMPLES = 120;
const SHORTEST_PERIOD_S = 0.25;
const WARM_UP = 1 / 3;

// The rise that is still noise, given the level after the warm-up.
const TOLERANCE = {
  rssMiB: (level) => 0.05 * level,
  threads: () => 2,
  cpuCores: (level) => Math.max(0.05, 0.25 * level),
};

const now = () => Date.now() / 1000;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function read() {
  return {
    cpuS: meter("process.cpu"),
    atS: now(),
    ended: meter("yukta.execution.duration"),
    rssMiB: residentMiB(),
    threads: meter("process.threads"),
    running: meter("yukta.executions.running"),
    queued: meter("yukta.executions.queued"),
  };
}

function sampleOf(last, next, beganS) {
  const { atS, cpuS, ended, ...levels } = next;
  const perSecond = (name) => Math.max(0, next[name] - last[name]) / (atS - last.atS);
  return { seconds: atS - beganS, ...levels, cpuCores: perSecond("cpuS"), endedPerSecond: perSecond("ended") };
}

// Growth is steady if both steps between three equal windows share in it. One jump to a new level is not.
function judge(samples) {
  const size = Math.floor(samples.length / 3);
  if (size < 2) return;
  const windows = [samples.slice(0, size), samples.slice(size, -size), samples.slice(-size)];
  for (const name of RESOURCES) {
    const levels = windows.map((window) => window.map((sample) => sample[name]));
    // CPU time comes in ticks, so only its mean says anything. A median keeps a jump from looking like two steps.
    const level = name === "cpuCores" ? mean : (values) => values.sort((a, b) => a - b)[values.length >> 1];
    const [early, middle, late] = levels.map(level);
    const rise = late - early;
    trends[name].early.add(early);
    trends[name].late.add(late);
    trends[name].growing.add(rise > TOLERANCE[name](early) && Math.min(middle - early, late - middle) > rise / 5);
  }
  trendsJudged.add(1);
}

export function watch(durationS, judgesGrowth) {
  const periodS = Math.max(SHORTEST_PERIOD_S, durationS / MAX_SAMPLES);
  // Memory is read at least every second, for its peak.
  const ticksPerSample = Math.ceil(periodS);
  const beganS = now();
  const samples = [];
  let last;
  let isFailing = false;
  for (let tick = 0; now() < beganS + durationS; tick++) {
    try {
      const next = tick % ticksPerSample ? null : read();
      rssMiB.add(next ? next.rssMiB : residentMiB());
      if (next && last) {
        const sample = sampleOf(last, next, beganS);
        samples.push(sample);
        console.log(`sample ${JSON.stringify(sample, (_, value) => (value.toFixed ? +value.toFixed(3) : value))}`);
      }
      last = next ?? last;
      isFailing = false;
    } catch (error) {
      if (!isFailing) console.warn(`Samples are left out until the server answers: ${error.message}`);
      isFailing = true;
    }
    sleep(periodS / ticksPerSample);
  }
  fullLengths.add(1);
  if (judgesGrowth) judge(samples.filter((sample) => sample.seconds >= WARM_UP * durationS));
}
