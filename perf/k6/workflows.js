// The workflows that WORKFLOWS names, each with the session document that holds it.

import { SharedArray } from "k6/data";
import { refuse } from "./settings.js";

const MAX_WORKFLOWS = 100;

const mapper = (mapping) => ({ type: "MAPPER", config: { mapping, dropOriginal: false } });

function graph(steps, paths) {
  const nodes = { in: { type: "API_TRIGGER" }, ...steps, out: { type: "CONSOLE_TERMINAL" } };
  return {
    nodes: Object.entries(nodes).map(([nodeId, node]) => ({ nodeId, ...node })),
    edges: paths.flatMap((path) => path.slice(1).map((target, index) => ({ source: path[index], target }))),
  };
}

function chain(...nodes) {
  const steps = Object.fromEntries(nodes.map((node, index) => [`step${index + 1}`, node]));
  return graph(steps, [["in", ...Object.keys(steps), "out"]]);
}

const BUILT_IN = {
  passthrough: () => chain(),
  mapper: () => chain(mapper({ greeting: "'Hello, ' + payload.name" })),
  filter: () => chain({ type: "FILTER", config: { condition: "payload.total > 100" } }),
  chain: () => chain(...Array(10).fill(mapper({ total: "payload.total + 1" }))),
  diamond: () =>
    graph({ left: mapper({ side: "'left'" }), right: mapper({ side: "'right'" }), join: mapper({ joined: "true" }) }, [
      ["in", "left", "join", "out"],
      ["in", "right", "join"],
    ]),
};

function fromFile(entry) {
  const [, path, only] = entry.match(/^(.*?)(?:#([^/]*))?$/);
  if (/\.ya?ml$/i.test(path)) refuse("WORKFLOWS", entry, "k6 cannot read YAML; use perf/run.sh, which converts it");
  if (!/\.json$/i.test(path)) {
    refuse("WORKFLOWS", entry, `expected a session file or one of ${Object.keys(BUILT_IN).join(", ")}`);
  }
  let document;
  try {
    // Left alone, k6 would look for a relative path beside this script.
    document = JSON.parse(open(path.startsWith("/") || !__ENV.PWD ? path : `${__ENV.PWD}/${path}`));
  } catch (error) {
    refuse("WORKFLOWS", entry, `cannot read it as JSON (${error.message})`);
  }
  const ids = Object.keys(document?.workflows ?? {});
  if (!ids.length) refuse("WORKFLOWS", entry, "expected a session with at least one workflow under 'workflows'");
  if (only && !ids.includes(only)) refuse("WORKFLOWS", entry, `the file's workflows are ${ids.join(", ")}`);
  // Every copy keeps the whole document, since a workflow may call the others.
  return (only ? [only] : ids).map((id) => ({ id, document: JSON.stringify(document) }));
}

function named(entry) {
  if (!Object.keys(BUILT_IN).includes(entry)) return fromFile(entry);
  return [{ id: entry, document: JSON.stringify({ workflows: { [entry]: BUILT_IN[entry]() } }) }];
}

export const WORKFLOWS = new SharedArray("workflows", () => {
  const entries = __ENV.WORKFLOWS ? __ENV.WORKFLOWS.split(",") : Object.keys(BUILT_IN);
  const found = entries.flatMap((entry) => named(entry.trim()));
  if (found.length > MAX_WORKFLOWS) {
    refuse("WORKFLOWS", __ENV.WORKFLOWS, `that is ${found.length} workflows; expected at most ${MAX_WORKFLOWS}`);
  }
  return found;
});
