// What a preview says.

import { duration, h, table } from "../dom.js";
import { reported, shown } from "./changes.js";
import { more } from "./panels.js";

const MAX_LINES = 20;

export const changeList = (changes, remark = () => false) => [
  h("ul", {}, changes.slice(0, MAX_LINES).map((each) => h("li", {}, `${each.label}: ${shown(each.before)} → ${shown(each.after)}`, remark(each)))),
  more(MAX_LINES, changes.length),
];

export function forecast({ wouldStartNow, wouldExpireNow, window, current, proposed, warnings, changes }) {
  const wait = (ms) => (ms === null ? "none start" : duration(ms));
  const refused = (replay) => Object.values(replay.refusals).reduce((sum, count) => sum + count, 0);
  const row = (label, read) => [label, String(read(current)), String(read(proposed))];
  const reasons = Object.keys(current.refusals).filter((reason) => current.refusals[reason] || proposed.refusals[reason]);
  const covered = duration(Date.parse(window.until) - Date.parse(window.since));
  const losses = [
    wouldExpireNow.count > 0 && `${wouldExpireNow.count} waiting would time out now.`,
    proposed.timedOut > current.timedOut && `${proposed.timedOut} of ${proposed.started} would reach the run timeout.`,
    proposed.neverStarted > current.neverStarted && `${proposed.neverStarted} would not start while on hold.`,
    refused(proposed) > refused(current) && `${refused(proposed)} would be refused, or time out in the queue.`,
  ].filter(Boolean);
  return [
    changeList(reported(changes)),
    h("p", {}, h("strong", {}, `${wouldStartNow.count} would start now`)),
    losses.length > 0 && h("p", { class: "problem" }, losses.join(" ")),
    table(
      ["Recent starts, replayed", "Today", "Proposed"],
      [
        row("Started", (replay) => replay.started),
        row("Timed out while running", (replay) => replay.timedOut),
        row("Never started (on hold)", (replay) => replay.neverStarted),
        ...reasons.map((reason) => row(`Refused: ${reason}`, (replay) => replay.refusals[reason])),
        row("Peak running", (replay) => replay.peakRunning),
        row("Wait, median", (replay) => wait(replay.queueWaitP50Ms)),
        row("Wait, p95", (replay) => wait(replay.queueWaitP95Ms)),
      ],
    ),
    h(
      "p",
      { class: "muted" },
      `From ${window.arrivals} starts in the last ${covered}, if runs take as long as they did and no override lapses.`,
      window.assumedDurations > 0 && ` The durations of ${window.assumedDurations} are guessed.`,
      Object.keys(changes).some((name) => name.startsWith("throttles[")) && " Throttles are not replayed.",
      window.leftOut > 0 && ` The newest ${window.leftOut} waiting runs are left out.`,
    ),
    warnings.slice(0, 5).map((warning) => h("p", { class: "notice" }, warning.message)),
  ];
}
