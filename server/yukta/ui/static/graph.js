// A workflow, drawn. It is one tab stop; the arrow keys move between its nodes.

import { h, svg } from "./dom.js";
import { NODE_HEIGHT, NODE_WIDTH, layOut } from "./layout.js";

const MIN_SCALE = 0.05;
const MAX_SCALE = 2;
const READABLE_SCALE = 0.7;
const ZOOM_STEP = 1.3;

/** `nodes` are `{nodeId, type}`. Gives the `element`, `show(tasks)` for statuses, and `select(nodeId)`. */
export function drawGraph(nodes, allEdges, onSelect) {
  const ids = new Set(nodes.map((node) => node.nodeId));
  const edges = allEdges.filter((edge) => ids.has(edge.source) && ids.has(edge.target));
  const { width, height, places, routes } = layOut([...ids], edges);
  const boxes = new Map(nodes.map((node) => [node.nodeId, drawNode(node, places.get(node.nodeId))]));
  const lines = edges.map((edge, index) => drawEdge(edge, routes[index]));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Workflow graph" },
    ...lines,
    ...boxes.values(),
  );
  const viewport = h("div", { class: "graph-viewport" }, picture);

  function select(nodeId) {
    for (const [id, box] of boxes) {
      box.setAttribute("aria-pressed", id === nodeId);
      box.setAttribute("tabindex", id === nodeId ? 0 : -1);
    }
    edges.forEach((edge, index) => lines[index].classList.toggle("near", [edge.source, edge.target].includes(nodeId)));
    onSelect(nodeId);
  }

  for (const [id, box] of boxes) {
    box.addEventListener("click", () => select(id));
    box.addEventListener("keydown", (event) => {
      const next = ["Enter", " "].includes(event.key) ? id : neighbour(places, id, event.key);
      if (next === undefined) return;
      event.preventDefault();
      select(next);
      boxes.get(next).focus();
    });
  }
  boxes.get(nodes[0].nodeId).setAttribute("tabindex", 0);

  function show(tasks) {
    for (const { nodeId, module, status } of tasks) {
      const box = boxes.get(nodeId);
      if (box.dataset.status === status) continue;
      box.dataset.status = status;
      box.setAttribute("aria-label", `${nodeId}, ${module}, ${status}`);
      box.querySelector(".node-status").textContent = status.replace("_", " ").toLowerCase();
    }
  }

  return { element: h("div", { class: "graph" }, zoomControls(viewport, picture, width, height), viewport), show, select };
}

function drawNode({ nodeId, type }, { x, y }) {
  return svg(
    "g",
    {
      class: "node",
      transform: `translate(${x} ${y - NODE_HEIGHT / 2})`,
      role: "button",
      tabindex: -1,
      "aria-label": `${nodeId}, ${type}`,
      "aria-pressed": "false",
    },
    svg("title", {}, `${nodeId} (${type})`),
    svg("rect", { width: NODE_WIDTH, height: NODE_HEIGHT, rx: 8 }),
    svg("text", { class: "node-id", x: 12, y: 20 }, shorten(nodeId, 19)),
    svg("text", { class: "node-type", x: 12, y: 34 }, shorten(type, 24)),
    svg("text", { class: "node-status", x: 12, y: 48 }),
  );
}

function drawEdge({ sourcePort }, [source, ...rest]) {
  const target = rest.at(-1);
  let [x, y] = [source.x + NODE_WIDTH, source.y];
  let course = `M${x} ${y}`;
  for (const next of rest) {
    const middle = (x + next.x) / 2;
    course += `C${middle} ${y} ${middle} ${next.y} ${next.x} ${next.y}`;
    [x, y] = [next.x + NODE_WIDTH, next.y];
    if (next !== target) course += `H${x}`;
  }
  const port = sourcePort && sourcePort !== "*" ? sourcePort : null;
  const label = { x: (source.x + NODE_WIDTH + rest[0].x) / 2, y: (source.y + rest[0].y) / 2 - 5 };
  return svg(
    "g",
    { class: port === "error" ? "edge error-port" : "edge" },
    svg("path", { d: course }),
    svg("path", { class: "arrow", d: `M${target.x} ${target.y}l-7 -4v8z` }),
    port && svg("text", label, shorten(port, 9), svg("title", {}, port)),
  );
}

function neighbour(places, id, key) {
  const from = places.get(id);
  const fits = {
    ArrowLeft: (to) => to.column === from.column - 1,
    ArrowRight: (to) => to.column === from.column + 1,
    ArrowUp: (to) => to.column === from.column && to.y < from.y,
    ArrowDown: (to) => to.column === from.column && to.y > from.y,
  }[key];
  const distance = ([, to]) => Math.abs(to.y - from.y);
  return [...places].filter(([, to]) => fits?.(to)).sort((a, b) => distance(a) - distance(b))[0]?.[0];
}

function zoomControls(viewport, picture, width, height) {
  // Until someone zooms, the picture shrinks to its card, but not so far that it cannot be read.
  Object.assign(picture.style, { width: "100%", minWidth: `${width * READABLE_SCALE}px`, maxWidth: `${width}px` });
  const scale = () => picture.getBoundingClientRect().width / width;
  const zoom = (wanted) => {
    const before = scale();
    const pixels = `${width * Math.min(MAX_SCALE, Math.max(MIN_SCALE, wanted))}px`;
    const [x, y] = [viewport.clientWidth / 2, viewport.clientHeight / 2];
    const [left, top] = [viewport.scrollLeft + x, viewport.scrollTop + y];
    Object.assign(picture.style, { minWidth: pixels, maxWidth: pixels });
    viewport.scrollTo((left * scale()) / before - x, (top * scale()) / before - y);
  };
  const fit = () => {
    const room = parseFloat(getComputedStyle(viewport).maxHeight);
    zoom(Math.min(1, viewport.clientWidth / width, room / height));
  };
  return h(
    "div",
    { class: "graph-zoom" },
    h("button", { type: "button", "aria-label": "Zoom out", onclick: () => zoom(scale() / ZOOM_STEP) }, "−"),
    h("button", { type: "button", "aria-label": "Zoom in", onclick: () => zoom(scale() * ZOOM_STEP) }, "+"),
    h("button", { type: "button", onclick: fit }, "Fit"),
  );
}

function shorten(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}
