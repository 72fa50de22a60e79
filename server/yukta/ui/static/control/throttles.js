// What is in flight and what waits at each throttle. Those that need a look come first.

import { h, table, time } from "../dom.js";
import { settingsOf } from "./changes.js";
import { more } from "./panels.js";

const ROWS = 12;
const COLUMNS = ["Permits", "In flight", "Waiting", "State"];

const isShut = ({ held, pausedUntil }) => held || pausedUntil !== null;

export function throttlesPanel({ throttles, defined }) {
  if (!throttles.length) return [];
  const settings = new Map(defined.map(({ hold, ...entry }) => [entry.name, settingsOf("throttles", entry)]));
  const first = throttles.toSorted((a, b) => isShut(b) - isShut(a) || b.waiting - a.waiting).slice(0, ROWS);
  const rows = first.map((throttle) => [
    h("td", {}, throttle.name, h("small", { class: "muted" }, settings.get(throttle.name))),
    ...cells(throttle).map((cell, index) => h("td", { "data-label": COLUMNS[index] }, cell)),
  ]);
  return [h("h2", {}, "Throttles"), table(["Throttle", ...COLUMNS], rows), more(rows.length, throttles.length)];
}

function cells({ inFlight, waiting, limit, held, pausedUntil, keys }) {
  const hasBar = limit > 0 && keys === null;
  const paused = pausedUntil && [keys === null ? "paused until " : "a key is paused until ", time(pausedUntil)];
  return [
    hasBar
      ? h("progress", { value: inFlight, max: limit, "aria-label": "Permits in use" })
      : h("span", { class: "muted" }, keys === null ? "no cap" : `keys: ${keys.toLocaleString()}`),
    hasBar ? `${inFlight} of ${limit}` : inFlight.toLocaleString(),
    waiting.toLocaleString(),
    held || paused ? h("span", { class: "held" }, held ? "on hold" : paused) : "open",
  ];
}
