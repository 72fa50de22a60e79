// Control: what runs, what waits and why, and the levers. It makes 115 counted requests a minute.

import { get, may, poll } from "../api.js";
import { h, problem } from "../dom.js";
import { Charts } from "./charts.js";
import { limitsPanel } from "./limits.js";
import { auditPanel, serverPanel, workersPanel } from "./panels.js";
import { Queue } from "./queue.js";
import { throttlesPanel } from "./throttles.js";
import { SESSIONS_READ, usagePanel } from "./usage.js";

const QUICK_MS = 1500;
const SLOW_MS = 6400;
const AUDIT_ROWS = 15;

export default async function (main, { me, signal }) {
  const charts = new Charts();
  const trouble = h("div", { class: "trouble" });
  const slots = Object.fromEntries(
    ["limits", "server", "queue", "usage", "throttles", "workers", "audit"].map((name) => [name, h("section", { class: `card ${name}` })]),
  );
  const shown = {};
  const context = {
    isAdmin: may(me, "ADMIN") && !me.sessions,
    isOperator: may(me, "OPERATOR"),
    seesAll: !me.sessions,
    refresh: () => Promise.allSettled([readQuick(), readSlow()]),
    sortUsage(order) {
      sort = order;
      return context.refresh();
    },
  };
  const queue = new Queue(slots.queue, context, signal);
  const failures = new Map();
  let serverCap = 0;
  let usage = null;
  let sort = "load";
  const throttling = { throttles: [], defined: [] };

  // Redrawn only when its data has changed.
  function show(name, panel, data) {
    const slot = slots[name];
    const text = JSON.stringify(data);
    if (shown[name] === text) return;
    shown[name] = text;
    const focused = slot.contains(document.activeElement) ? document.activeElement : null;
    const scrolled = [...slot.querySelectorAll(".scrolls")].map(({ id, scrollTop }) => [id, scrollTop]);
    slot.replaceChildren(...panel(data, context).filter(Boolean));
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
    if (focused?.id) document.getElementById(focused.id)?.focus();
  }

  /** An answer never draws over a later one, and a failure shows until the same reading succeeds. */
  function reading(fetch, draw) {
    let [asked, drawn] = [0, 0];
    return async () => {
      const turn = ++asked;
      try {
        const answers = await Promise.all(fetch());
        if (turn < drawn) return;
        drawn = turn;
        draw(...answers);
        failures.delete(draw);
      } catch (error) {
        failures.set(draw, error);
        throw error;
      } finally {
        const [error] = failures.values();
        trouble.replaceChildren(...(error ? [problem(error), h("p", { class: "muted" }, "What is shown may be out of date.")] : []));
      }
    };
  }

  const read = (path, limit) => get(path, { params: { limit }, signal });

  const readQuick = reading(
    () => [read("/api/scheduler/limits"), read("/metrics")],
    ({ data: { running, queued, parked, ...limits } }, metrics) => {
      serverCap = limits.maxConcurrent;
      charts.add({ running, queued, parked, cap: serverCap }, metrics.text);
      show("limits", limitsPanel, limits);
      showUsage();
      showThrottles({ defined: limits.throttles });
    },
  );

  const readSlow = reading(
    () => [
      get("/api/scheduler/usage", { params: { sort, limit: SESSIONS_READ }, signal }),
      read("/api/scheduler/usage/keys"),
      read("/api/scheduler/throttles"),
      read("/api/workers", 1000),
      read("/api/control/audit", AUDIT_ROWS),
      read("/api/admin/drain"),
      read("/api/control/leader"),
      queue.refresh(),
    ],
    (used, keys, throttles, workers, audit, drain, leader) => {
      usage = { sessions: used.data, keys: keys.data, sort };
      showUsage();
      showThrottles({ throttles: throttles.data });
      show("workers", workersPanel, workers.data);
      show("audit", auditPanel, audit.data);
      show("server", serverPanel, { drain: drain.data, leader: leader.data });
    },
  );

  const showUsage = () => usage && show("usage", usagePanel, { ...usage, serverCap });
  const showThrottles = (news) => show("throttles", throttlesPanel, Object.assign(throttling, news));

  const column = (...names) => h("div", { class: "column" }, ...names.map((name) => slots[name]));
  main.append(
    h("h1", {}, "Control"),
    trouble,
    charts.element,
    h("div", { class: "control" }, column("usage", "throttles", "queue", "audit"), column("limits", "server", "workers")),
  );
  const alreadyShown = () => {};
  poll(readQuick, QUICK_MS, signal, alreadyShown);
  poll(readSlow, SLOW_MS, signal, alreadyShown);
}
