// One session: the graph of each of its workflows, and a form to start it.

import { get, may, path } from "../api.js";
import { empty, h } from "../dom.js";
import { drawGraph } from "../graph.js";
import { textAt } from "../json.js";
import { facts, refill, showJson } from "../runs/parts.js";
import { startForm } from "./start.js";

export default async function (main, { id, query, me, signal }) {
  const [{ data: session }, { data: config, text }, { data: hooks }] = await Promise.all([
    get(path`/api/sessions/${id}`, { signal }),
    get(path`/api/sessions/${id}/config`, { signal }),
    get(path`/api/sessions/${id}/hooks`, { signal }),
  ]);
  const chosen = query.get("workflow") ?? session.workflowIds[0];
  const tags = Object.entries(session.tags ?? {});
  const tab = (workflowId) =>
    h("a", { href: path`#/sessions/${id}?workflow=${workflowId}`, "aria-current": workflowId === chosen ? "page" : null }, workflowId);
  main.append(
    h("div", { class: "page-head" }, h("h1", {}, id), h("a", { href: path`#/runs?sessionId=${id}` }, "All its runs")),
    h(
      "section",
      { class: "card page-card" },
      session.description && h("p", { class: "page-description" }, session.description),
      facts([
        ["Name", session.name],
        ["Workflows", session.workflowIds.length],
        ["Version", session.definitionVersion],
        ["Initiator", session.initiator],
        ["Project", session.projectPath],
        ["File", session.file],
        ["Belongs to", session.managed && "A YuktaSession"],
        ...Object.entries(session.granted ?? {}).map(([kind, names]) => [`Granted ${kind.replace(/[A-Z]/, " $&").toLowerCase()}`, names.join(", ")]),
        ["Tags", tags.length > 0 && h("div", { class: "tags" }, tags.map(([name, value]) => h("code", {}, `${name}=${value}`)))],
      ]),
    ),
    h("nav", { class: "workflow-tabs", "aria-label": "Workflows" }, ...session.workflowIds.map(tab)),
  );
  if (!Object.hasOwn(config.workflows, chosen)) {
    main.append(empty("No such workflow", `This session has no workflow ${chosen}.`));
    return;
  }
  const input = textAt(text, "data", "workflows", chosen, "input");
  main.append(
    workflowCard(id, chosen, config.workflows[chosen], textAt(text, "data", "workflows", chosen, "nodes")),
    ...hooks.filter(({ workflowId }) => workflowId === chosen).map(hookCard),
    may(me, "OPERATOR") ? startForm(id, chosen, input, me, signal) : h("p", { class: "muted" }, "Starting a run needs the role OPERATOR."),
  );
}

function workflowCard(sessionId, workflowId, { description, nodes, edges }, nodesText) {
  const detail = h("div", {}, h("p", { class: "muted" }, "Select a node for its options."));
  const graph = drawGraph(nodes, edges ?? [], (nodeId) => {
    const index = nodes.findIndex((node) => node.nodeId === nodeId);
    refill(detail, nodeDetail(nodes[index], textAt(nodesText, index, "config")));
  });
  return h(
    "section",
    { class: "card page-card" },
    h(
      "div",
      { class: "page-head" },
      h("h2", {}, workflowId),
      h("a", { href: path`#/runs?sessionId=${sessionId}&workflowId=${workflowId}` }, "Its runs"),
    ),
    description && h("p", { class: "page-description muted" }, description),
    graph.element,
    detail,
  );
}

function hookCard({ nodeId, url, scheme, problem }) {
  return h(
    "section",
    { class: "card page-card hook" },
    h("h2", {}, `Webhook ${nodeId}`),
    facts([
      ["POST to", h("code", {}, url)],
      ["Needs", scheme ? `Its secret (${scheme})` : !problem && "An OPERATOR key"],
      ["Problem", problem],
    ]),
  );
}

function nodeDetail({ nodeId, type, group, config }, configText) {
  return h(
    "div",
    { class: "node-detail" },
    h("h3", {}, nodeId),
    facts([
      ["Type", type],
      ["Group", group],
    ]),
    Object.keys(config ?? {}).length ? showJson(configText) : h("p", { class: "muted" }, "It has no options."),
  );
}
