// One run, followed live.

import { get, path, poll, stream } from "../api.js";
import { badge, h, problem, time } from "../dom.js";
import { drawGraph } from "../graph.js";
import { controls } from "./controls.js";
import { logCard } from "./log.js";
import { elapsed, facts, failure, isUnfinished, refill, runLink, whileShown, workflowLink } from "./parts.js";
import { resultsCard } from "./results.js";

const TICK_MS = 2000;

export default async function (main, { id, me, signal }) {
  let { data: run } = await get(path`/api/executions/${id}`, { signal });
  const { edges, caveat } = await edgesOf(run, signal);
  let selected;

  const [status, actions, trouble, summary, waiting, detail] = Array.from({ length: 6 }, () => h("div", {}));
  const fail = (error) => signal.aborted || refill(trouble, problem(error));
  const steer = controls(me, signal);
  const results = resultsCard(run, signal);
  const nodes = run.tasks.map((task) => ({ nodeId: task.nodeId, type: task.module }));
  const graph = drawGraph(nodes, edges, (nodeId) => {
    selected = nodeId;
    render();
  });
  status.setAttribute("role", "status");
  main.append(
    h(
      "div",
      { class: "page-head" },
      h("div", { class: "page-title" }, h("h1", {}, workflowLink(run.sessionId, run.workflowId)), status),
      actions,
    ),
    trouble,
    h("section", { class: "card page-card" }, h("h2", { class: "run-id" }, "Run ", h("code", {}, id)), summary),
    waiting,
    h(
      "section",
      { class: "card page-card" },
      h("h2", {}, "Graph"),
      caveat && h("p", { class: "muted" }, caveat),
      graph.element,
      detail,
    ),
    h("div", { class: "page-columns" }, logCard(run, signal), results.element),
  );

  function render() {
    const task = run.tasks.find((one) => one.nodeId === selected);
    refill(status, badge(run.status), isUnfinished(run) && run.controlState === "PAUSED" && badge("PAUSED"));
    refill(actions, steer.forRun(run));
    refill(summary, runFacts(run), run.error && failure(run.error));
    refill(waiting, run.waiting && whyItWaits(run.waiting));
    refill(
      detail,
      task ? taskDetail(task, steer.forNode(run, task.nodeId)) : h("p", { class: "muted" }, "Select a node for its details."),
    );
    graph.show(run.tasks);
  }

  render();
  const failed = run.tasks.find((task) => task.metadata.error);
  if (failed) graph.select(failed.nodeId);

  function onEvent(name, data) {
    if (name !== "status") return;
    run = data;
    render();
    if (!isUnfinished(run)) results.load();
  }
  whileShown(signal, (shown) => {
    if (!isUnfinished(run)) return;
    stream(path`/api/executions/${id}/status/stream`, onEvent, shown).catch((error) => shown.aborted || fail(error));
  });

  // Clocks, results and a place in the queue all move without an event.
  async function tick() {
    if (run.status === "QUEUED") {
      const { data } = await get(path`/api/executions/${id}`, { signal });
      if (run.status === "QUEUED") run = { ...run, waiting: data.waiting };
    } else {
      await results.load();
    }
    refill(trouble);
    render();
  }
  poll(() => isUnfinished(run) && tick(), TICK_MS, signal, fail);
  if (!isUnfinished(run)) results.load();
}

// A run names its nodes but not its edges, and the server shows only a session's current definition.
async function edgesOf({ sessionId, workflowId, definitionVersion }, signal) {
  const gone = { edges: [], caveat: "This workflow has been deleted, so its edges are not known." };
  try {
    const [{ data: session }, { data: config }] = await Promise.all([
      get(path`/api/sessions/${sessionId}`, { signal }),
      get(path`/api/sessions/${sessionId}/config`, { signal }),
    ]);
    if (!Object.hasOwn(config.workflows, workflowId)) return gone;
    const changed = session.definitionVersion !== definitionVersion;
    return {
      edges: config.workflows[workflowId].edges ?? [],
      caveat: changed && "The session has changed since this run. The nodes are the run's own; the edges are today's.",
    };
  } catch (error) {
    if (error.status === 404) return gone;
    throw error;
  }
}

function runFacts(run) {
  return facts([
    ["Submitted", time(run.submitTime)],
    ["Waited", elapsed(run.submitTime, run.startTime ?? run.endTime)],
    ["Ran", elapsed(run.startTime, run.endTime)],
    ["Priority", run.priority],
    ["Attempt", run.attempt],
    ["Restart of", run.restartOf && runLink(run.restartOf)],
    ["Child of", run.parentExecutionId && runLink(run.parentExecutionId)],
  ]);
}

function whyItWaits({ position, blockedBy, estimatedStartTime }) {
  const blocker = ({ message, holders }) =>
    h("li", {}, message, holders.length > 0 && h("div", { class: "holders muted" }, "Held by", ...holders.map(runLink)));
  return h(
    "section",
    { class: "card page-card run-waiting" },
    h("h2", {}, "Why it waits"),
    h("ul", {}, ...blockedBy.map(blocker)),
    facts([
      ["Place in the queue", position],
      ["Estimated start", estimatedStartTime && time(estimatedStartTime)],
    ]),
  );
}

function taskDetail({ nodeId, module, status, startTime, endTime, metadata }, restart) {
  const { error, ...counts } = metadata;
  const label = (name) => name[0].toUpperCase() + name.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return h(
    "div",
    { class: "node-detail" },
    h("div", { class: "page-head" }, h("div", { class: "page-title" }, h("h3", {}, nodeId), badge(status)), restart),
    facts([
      ["Type", module],
      ["Ran", elapsed(startTime, endTime)],
      ...Object.entries(counts).map(([name, value]) => [label(name), value]),
    ]),
    error && failure(error),
  );
}
