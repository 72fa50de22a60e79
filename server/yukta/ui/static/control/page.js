// Control: what runs, what waits and why, and the levers. It makes 100 counted requests a minute.

import { get, may, poll } from "../api.js";
import { h, problem } from "../dom.js";
import { Charts } from "./charts.js";
import { limitsPanel } from "./limits.js";
import { auditPanel, queuePanel, serverPanel, usagePanel, workersPanel } from "./panels.js";

const QUICK_MS = 1500;
const SLOW_MS = 6000;
const ROWS = 15;

export default async function (main, { me, signal }) {
  const charts = new Charts();
  const trouble = h("div", { class: "trouble" });
  const slots = Object.fromEntries(
    ["limits", "server", "queue", "usage", "workers", "audit"].map((name) => [name, h("section", { class: `card ${name}` })]),
  );
  const shown = {};
  const context = {
    isAdmin: may(me, "ADMIN") && !me.sessions,
    isOperator: may(me, "OPERATOR"),
    mayPreview: !me.sessions,
    refresh: () => Promise.all([readQuick(), readSlow()]),
  };

  // Redrawn only when its data has changed, and never under someone's typing.
  function show(name, panel, data) {
    const slot = slots[name];
    const text = JSON.stringify(data);
    const focused = slot.contains(document.activeElement) ? document.activeElement : null;
    if (shown[name] === text || focused?.matches("input")) return;
    shown[name] = text;
    slot.replaceChildren(...panel(data, context).filter(Boolean));
    if (focused?.id) document.getElementById(focused.id)?.focus();
  }

  const read = async (path, limit) => (await get(path, { params: { limit }, signal })).data;

  async function readQuick() {
    const [{ running, queued, ...limits }, metrics] = await Promise.all([
      read("/api/scheduler/limits"),
      get("/metrics", { signal }),
    ]);
    charts.add(running, queued, limits.maxConcurrent, metrics.text);
    show("limits", limitsPanel, limits);
    trouble.replaceChildren();
  }

  async function readSlow() {
    const [queue, usage, workers, audit, drain, leader] = await Promise.all([
      read("/api/scheduler/queue", ROWS),
      read("/api/scheduler/usage", 1000),
      read("/api/workers", 1000),
      read("/api/control/audit", ROWS),
      read("/api/admin/drain"),
      read("/api/control/leader"),
    ]);
    show("queue", queuePanel, { queue, total: drain.queued });
    show("usage", usagePanel, usage);
    show("workers", workersPanel, workers);
    show("audit", auditPanel, audit);
    show("server", serverPanel, { drain, leader });
  }

  const column = (...names) => h("div", { class: "column" }, ...names.map((name) => slots[name]));
  main.append(
    h("h1", {}, "Control"),
    trouble,
    charts.element,
    h("div", { class: "control" }, column("usage", "queue", "audit"), column("limits", "server", "workers")),
  );
  const report = (error) => trouble.replaceChildren(problem(error));
  poll(readQuick, QUICK_MS, signal, report);
  poll(readSlow, SLOW_MS, signal, report);
}
