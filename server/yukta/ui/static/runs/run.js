// One run, followed live.

import { get, may, now, path, poll, stream } from "../api.js";
import { approvalList } from "../approvals/list.js";
import { h, problem, time } from "../dom.js";
import { drawGraph } from "../graph.js";
import { childList, startsChildren } from "./children.js";
import { controls } from "./controls.js";
import { compensationNote, isParked, remarkOn, runFacts, taskDetail, whyItWaits } from "./details.js";
import { logCard } from "./log.js";
import { messageList } from "./messages.js";
import { UNDOING, failure, isUnfinished, refill, statusBadges, whileShown, workflowLink } from "./parts.js";
import { payloadBox } from "./payload.js";
import { resultsCard } from "./results.js";
import { timelineCard } from "./timeline.js";

const TICK_MS = 2000;

export default async function (main, { id, query, me, signal }) {
  const read = async () => (await get(path`/api/executions/${id}`, { signal })).data;
  let run = await read();
  const { edges, caveat } = await edgesOf(run, signal);
  let selected, children, messages;
  // While the stream is broken the run is polled. `lostAt` is when the page stopped being live, if that fails too.
  let [brokenAt, lostAt] = [null, null];

  const [status, actions, trouble, summary, waiting, detail, offspring] = Array.from({ length: 7 }, () => h("div", {}));
  const approvals = approvalList(me, (rows) => rows && h("section", { class: "card page-card" }, h("h2", {}, "Waits for an answer"), rows));
  const [undoNote, undoers] = [h("div", {}), childList(run, UNDOING, signal)];
  const undoing = h("section", { class: "card page-card run-undoing" }, h("h2", {}, "Compensation"), undoNote, undoers.element);
  const steer = controls(() => run, me, signal);
  const seesData = may(me, "OPERATOR");
  const timeline = timelineCard(id, (nodeId) => graph.select(nodeId), signal);
  const results = resultsCard(run, signal);
  const taskOf = (nodeId) => run.tasks.find((task) => task.nodeId === nodeId);
  const nodes = run.tasks.map((task) => ({ nodeId: task.nodeId, type: task.module }));
  const graph = drawGraph(nodes, edges, (nodeId) => {
    if (nodeId === selected) return;
    selected = nodeId;
    children = startsChildren(taskOf(nodeId)) ? childList(run, nodeId, signal) : null;
    children?.load(taskOf(nodeId));
    messages = seesData ? messageList(() => run, taskOf(nodeId), steer, me, signal) : null;
    offspring.replaceChildren(children?.element ?? "", messages?.element ?? "");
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
    h("section", { class: "card page-card" }, h("h2", { class: "run-id" }, "Run ", h("code", {}, id)), summary, seesData && payloadBox(() => run, me, signal)),
    approvals.element,
    waiting,
    undoing,
    h(
      "section",
      { class: "card page-card" },
      h("h2", {}, "Graph"),
      caveat && h("p", { class: "muted" }, caveat),
      graph.element,
      detail,
      offspring,
    ),
    timeline.element,
    h("div", { class: "page-columns" }, logCard(run, signal), results.element),
  );

  function render() {
    const task = taskOf(selected);
    refill(status, statusBadges(run));
    refill(actions, steer.forRun());
    refill(summary, runFacts(run, lostAt), run.error && failure(run.error));
    approvals.show(run.approvals);
    undoing.hidden = !run.compensation;
    refill(undoNote, run.compensation && compensationNote(run));
    refill(waiting, run.waiting && whyItWaits(run));
    refill(
      detail,
      task ? taskDetail(task, run, lostAt, steer.forNode(selected)) : h("p", { class: "muted" }, "Select a node for its details."),
    );
    messages?.follow(task);
    timeline.load(run);
    graph.show(run.tasks.map((one) => ({ ...one, status: isParked(one, run) ? "PARKED" : one.status, remark: remarkOn(one, run), skipped: one.metadata.skipped })));
  }

  function show(latest) {
    [run, lostAt] = [latest, null];
    refill(trouble);
    render();
    if (selected === undefined && run.failedNodeId) graph.select(run.failedNodeId);
    if (!isUnfinished(run)) results.load();
    if (run.compensation && !isUnfinished(run)) undoers.load(run);
  }

  const moment = () => new Date(now()).toISOString();

  function onEvent(name, data) {
    // The stream may be behind a poll that has already seen the end.
    if (name !== "status" || !isUnfinished(run)) return;
    brokenAt = null;
    show(data);
  }

  function onTrouble(error) {
    if (error) brokenAt ??= moment();
  }

  // Clocks, results and children all move without an event.
  async function tick() {
    if (isUnfinished(run) && brokenAt) {
      const latest = await read();
      if (brokenAt) {
        brokenAt = moment();
        show(latest);
      }
    }
    render();
    await Promise.all([isUnfinished(run) && results.load(), children?.load(taskOf(selected)), run.compensation && undoers.load(run)]);
  }

  function onLost(error) {
    if (!brokenAt) return;
    lostAt = brokenAt;
    refill(trouble, problem({ ...error, message: `This is the run as it was at about ${time(lostAt).textContent}. ${error.message}` }));
    render();
  }

  if (taskOf(query.get("node"))) graph.select(query.get("node"));
  show(run);
  whileShown(signal, (shown) => {
    if (isUnfinished(run)) stream(path`/api/executions/${id}/status/stream`, onEvent, shown, onTrouble).catch(onTrouble);
  });
  poll(tick, TICK_MS, signal, onLost);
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
