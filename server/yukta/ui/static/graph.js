// A workflow, drawn. It is one tab stop; the arrow keys move between its nodes.

import { empty, h, svg } from "./dom.js";
import { labelsFor } from "./labels.js";
import { NODE_HEIGHT, NODE_WIDTH, layOut } from "./layout.js";

const MIN_SCALE = 0.05;
const MAX_SCALE = 2;
const READABLE_SCALE = 0.75;
const ZOOM_STEP = 1.3;
const PADDING = 12;
// A graph with more nodes also has a list of them.
const FEW_NODES = 8;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** `nodes` are `{nodeId, type}`. Gives the `element`, `show(states)`, and `select(nodeId)`, which scrolls to the node. */
export function drawGraph(nodes, allEdges, onSelect) {
  if (!nodes.length) return { element: empty("Its nodes are not known"), show() {}, select() {} };
  const ids = nodes.map((node) => node.nodeId);
  const names = labelsFor(ids, 20);
  const types = labelsFor(nodes.map((node) => node.type), 24);
  const edges = allEdges.filter((edge) => names.has(edge.source) && names.has(edge.target));
  const ports = labelsFor(edges.map((edge) => edge.sourcePort ?? "*"), 9);
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  const boxes = new Map(nodes.map((node) => [node.nodeId, drawNode(node, names.get(node.nodeId), types.get(node.type))]));
  const lines = svg("g", {});
  const picture = svg("svg", { role: "group", "aria-label": "Workflow graph" }, lines, ...boxes.values());
  const viewport = h("div", { class: "graph-viewport" }, picture);
  const finder = h(
    "select",
    { "aria-label": "Go to a node", hidden: ids.length <= FEW_NODES, onchange: () => select(finder.value) },
    h("option", { value: "", disabled: true, selected: true }, "Go to a node"),
    ids.map((id) => h("option", { value: id }, id)),
  );
  const fitButton = h("button", { type: "button", "aria-pressed": "false", onclick: toggleFit }, "Fit");
  let layout, selected;

  // Until someone zooms, the picture shrinks to its card, but not so far that it cannot be read.
  function arrange(maxWidth) {
    layout = layOut(ids, edges, maxWidth);
    const { width, height, places, routes } = layout;
    picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
    Object.assign(picture.style, { width: "100%", minWidth: `${width * READABLE_SCALE}px`, maxWidth: `${width}px` });
    for (const [id, { x, y }] of places) boxes.get(id).setAttribute("transform", `translate(${x} ${y - NODE_HEIGHT / 2})`);
    lines.replaceChildren(...edges.map((edge, index) => drawEdge(edge, routes[index], ports)));
  }

  // A long graph is wrapped into rows, since shrinking it to the card would leave nothing to read.
  function toggleFit() {
    const fitted = viewport.classList.toggle("fitted");
    fitButton.ariaPressed = fitted;
    arrange(fitted ? viewport.clientWidth / READABLE_SCALE : Infinity);
    if (selected !== undefined) mark();
  }

  function zoom(factor) {
    const scale = () => picture.getBoundingClientRect().width / layout.width;
    const before = scale();
    const pixels = `${layout.width * Math.min(MAX_SCALE, Math.max(MIN_SCALE, before * factor))}px`;
    const [x, y] = [viewport.clientWidth / 2, viewport.clientHeight / 2];
    const [left, top] = [viewport.scrollLeft + x, viewport.scrollTop + y];
    Object.assign(picture.style, { minWidth: pixels, maxWidth: pixels });
    viewport.scrollTo((left * scale()) / before - x, (top * scale()) / before - y);
  }

  function mark() {
    for (const [id, box] of boxes) {
      box.setAttribute("aria-pressed", id === selected);
      box.setAttribute("tabindex", id === selected ? 0 : -1);
    }
    edges.forEach((edge, index) => lines.children[index].classList.toggle("near", [edge.source, edge.target].includes(selected)));
    reveal(boxes.get(selected), viewport);
  }

  function select(nodeId) {
    selected = finder.value = nodeId;
    mark();
    onSelect(nodeId);
  }

  for (const [id, box] of boxes) {
    box.addEventListener("click", () => select(id));
    box.addEventListener("keydown", (event) => {
      const next = ["Enter", " "].includes(event.key) ? id : neighbour(layout.places, id, event.key);
      if (next === undefined) return;
      event.preventDefault();
      select(next);
      boxes.get(next).focus();
    });
  }
  boxes.get(ids[0]).setAttribute("tabindex", 0);
  arrange(Infinity);

  /** A state is `{nodeId, module, status, remark, skipped}`. */
  function show(states) {
    for (const { nodeId, module, status, remark, skipped } of states) {
      const box = boxes.get(nodeId);
      const label = [nodeId, module, status, remark].filter(Boolean).join(", ");
      if (box.getAttribute("aria-label") === label) continue;
      box.dataset.status = status;
      box.toggleAttribute("data-skipped", Boolean(skipped));
      box.setAttribute("aria-label", label);
      box.querySelector(".node-status").textContent = [status.replace("_", " ").toLowerCase(), remark].filter(Boolean).join(" · ");
    }
  }

  const tools = h(
    "div",
    { class: "graph-zoom" },
    finder,
    h("button", { type: "button", "aria-label": "Zoom out", onclick: () => zoom(1 / ZOOM_STEP) }, "−"),
    h("button", { type: "button", "aria-label": "Zoom in", onclick: () => zoom(ZOOM_STEP) }, "+"),
    fitButton,
  );
  return { element: h("div", { class: "graph" }, tools, viewport), show, select };
}

// Unlike scrollIntoView, this leaves the page where it is.
function reveal(box, viewport) {
  const [node, room] = [box, viewport].map((element) => element.getBoundingClientRect());
  const shift = (from, to) => (node[from] < room[from] || node[to] > room[to] ? (node[from] + node[to] - room[from] - room[to]) / 2 : 0);
  viewport.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

function drawNode({ nodeId, type }, name, typeName) {
  const room = NODE_WIDTH - 2 * PADDING;
  const squeezed = ruler.measureText(name).width > room && { textLength: room, lengthAdjust: "spacingAndGlyphs" };
  return svg(
    "g",
    { class: "node", role: "button", tabindex: -1, "aria-label": `${nodeId}, ${type}`, "aria-pressed": "false" },
    svg("title", {}, `${nodeId} (${type})`),
    svg("rect", { width: NODE_WIDTH, height: NODE_HEIGHT, rx: 8 }),
    svg("text", { class: "node-id", x: PADDING, y: 20, ...squeezed }, name),
    svg("text", { class: "node-type", x: PADDING, y: 34 }, typeName),
    svg("text", { class: "node-status", x: PADDING, y: 48 }),
  );
}

function drawEdge({ sourcePort }, [source, ...rest], ports) {
  const target = rest.at(-1);
  let [x, y] = [source.x + NODE_WIDTH, source.y];
  let course = `M${x} ${y}`;
  for (const next of rest) {
    const middle = (x + next.x) / 2;
    if (next.turn) course += `H${next.turn.right}V${next.turn.y}H${next.turn.left}V${next.y}H${next.x}`;
    else course += `C${middle} ${y} ${middle} ${next.y} ${next.x} ${next.y}`;
    [x, y] = [next.x + NODE_WIDTH, next.y];
    if (next !== target) course += `H${x}`;
  }
  const port = sourcePort && sourcePort !== "*" ? sourcePort : null;
  const [first] = rest;
  const label = first.turn
    ? { x: first.x + NODE_WIDTH / 2, y: first.turn.y - 3 }
    : { x: (source.x + NODE_WIDTH + first.x) / 2, y: (source.y + first.y) / 2 - 5 };
  return svg(
    "g",
    { class: port === "error" ? "edge error-port" : "edge" },
    svg("path", { d: course }),
    svg("path", { class: "arrow", d: `M${target.x} ${target.y}l-7 -4v8z` }),
    port && svg("text", label, ports.get(port), svg("title", {}, port)),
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
