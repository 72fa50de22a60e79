// Who uses what. The server sends the heaviest first.

import { empty, h, size, table } from "../dom.js";
import { heading, more } from "./panels.js";

export const SESSIONS_READ = 100;
const SESSION_ROWS = 12;
const KEY_ROWS = 5;
const HEAVY = 0.25;
const ORDERS = { load: "Load", cpu: "CPU", memory: "Memory", stored: "Stored" };
const COLUMNS = ["Slots", "Running", "Queued", "Parked", "CPU", "Memory", "Stored", "Attempts"];

export function usagePanel({ sessions, keys, sort, serverCap }, { sortUsage }) {
  const orders = Object.entries(ORDERS).map(([order, label]) =>
    h("button", { id: `sort-${order}`, "aria-pressed": String(order === sort), onclick: () => sortUsage(order) }, label),
  );
  const rows = sessions.slice(0, SESSION_ROWS).map((row) => sessionRow(row, serverCap));
  const keyRows = keys.filter((row) => row.load).slice(0, KEY_ROWS).map((row) => line(row, row.key, ["CPU"], [cpu(row)]));
  return [
    heading("Usage by session", h("div", { class: "orders", role: "group", "aria-label": "Sort by" }, orders)),
    rows.length ? table(["Session", ...COLUMNS], rows) : empty("Idle", "No session that this key sees has used anything."),
    more(rows.length, sessions.length, sessions.length === SESSIONS_READ),
    keyRows.length > 0 && table(["Reads by API key", "CPU"], keyRows),
  ];
}

/** A bar is full only when the cap that holds the session is. */
function sessionRow(row, serverCap) {
  const cap = Math.min(row.cap || Infinity, serverCap || Infinity);
  const runs = (text, filters) => h("a", { href: `#/runs?${new URLSearchParams({ sessionId: row.sessionId, ...filters })}` }, text);
  return line(row, runs(row.sessionId), COLUMNS, [
    row.held || cap === Infinity
      ? h("span", { class: row.held ? "held" : "muted" }, row.held ? "on hold" : "no cap")
      : h("progress", { value: row.running, max: cap, "aria-label": "Slots in use" }),
    [row.cap ? `${row.running} of ${row.cap}` : String(row.running), row.children > 0 && small(`children: ${row.children.toLocaleString()}`)],
    row.queued.toLocaleString(),
    row.parked ? runs(row.parked.toLocaleString(), { parked: true, child: false }) : "0",
    cpu(row),
    bytes(row.memoryBytes, row.maxMemoryBytes),
    bytes(row.storedBytes, row.maxStoredBytes),
    row.attempts.toLocaleString(),
  ]);
}

function line({ load, loadOf, resources }, name, labels, cells) {
  const notes = [
    loadOf && h("small", { class: "load" }, `${Math.round(load * 100)}% of ${loadOf}`),
    resources.map((each) => each.held > 0 && each.name !== "memory" && small(`holds ${each.held.toLocaleString()} ${each.name}`)),
    resources.map((each) => each.waiting > 0 && h("small", { class: "held" }, `waits for ${each.name} (${each.waiting.toLocaleString()})`)),
  ];
  return h("tr", { class: load >= HEAVY && "heavy" }, h("td", {}, name, notes), cells.map((cell, index) => h("td", { "data-label": labels[index] }, cell)));
}

const small = (text) => h("small", { class: "muted" }, text);
const cpu = ({ cpuCores, cpuSeconds }) => [`${cpuCores.toFixed(2)} cores`, small(`${cpuSeconds.toFixed(1)} s in all`)];
const bytes = (used, most) => [size(used), most > 0 && small(`of ${size(most)}`)];
