// Places a workflow's nodes in columns, left to right. No DOM here.

export const NODE_WIDTH = 176;
export const NODE_HEIGHT = 56;
const COLUMN_GAP = 64;
const ROW_GAP = 18;
const MARGIN = 16;
// Room beside and between wrapped rows, for the edges that go from one to the next.
const TURN = 28;
const SWEEPS = 4;
// An edge that skips columns reserves a lane in each. Past this many lanes, the longest edges pass behind nodes.
const MAX_LANES = 5000;

/**
 * `{width, height, places, routes}`: the middle of each node's left side by id, and the points of each edge. Columns past
 * `maxWidth` wrap into rows. A point that is reached from another row has `turn`, the way round to it.
 */
export function layOut(ids, edges, maxWidth = Infinity) {
  const places = new Map(ids.map((id) => [id, place(0, NODE_HEIGHT)]));
  assignColumns(places, edges);
  const chains = reserveLanes(places, edges);
  const all = [...new Set([...places.values(), ...chains.flat()])];
  const columns = [];
  for (const one of all) (columns[one.column] ??= []).push(one);

  columns.forEach(stack);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    columns.toReversed().forEach((column) => align(column, "after"));
    columns.forEach((column) => align(column, "before"));
  }

  const wraps = span(columns.length) + 2 * MARGIN > maxWidth;
  const side = wraps ? MARGIN + TURN : MARGIN;
  const perRow = wraps ? Math.max(1, Math.floor((maxWidth - 2 * side + COLUMN_GAP) / (NODE_WIDTH + COLUMN_GAP))) : columns.length;
  const rowOf = (one) => Math.floor(one.column / perRow);
  const bottoms = [];
  for (let first = 0; first < columns.length; first += perRow) {
    const row = columns.slice(first, first + perRow).flat();
    const top = first ? bottoms.at(-1) + TURN + ROW_GAP : MARGIN;
    const shift = top - Math.min(...row.map((one) => one.y - one.height / 2));
    for (const one of row) {
      one.x = side + (one.column - first) * (NODE_WIDTH + COLUMN_GAP);
      one.y += shift;
    }
    bottoms.push(Math.max(...row.map((one) => one.y + one.height / 2)));
  }

  const width = 2 * side + span(perRow);
  const routes = chains.map((chain) => chain.map(({ x, y }) => ({ x, y })));
  const steps = chains.flatMap((chain, index) => chain.slice(1).map((to, step) => ({ from: chain[step], to, point: routes[index][step + 1] })));
  const crossings = steps.filter(({ from, to }) => rowOf(from) !== rowOf(to)).sort((a, b) => b.from.y - a.from.y);
  for (const [row, group] of Map.groupBy(crossings, ({ from }) => rowOf(from))) {
    group.forEach(({ point }, index) => {
      const offset = ROW_GAP / 2 + (TURN * (index + 1)) / (group.length + 1);
      point.turn = { right: width - side + offset, y: bottoms[row] + offset, left: offset };
    });
  }
  return { width, height: bottoms.at(-1) + MARGIN, places, routes };
}

const span = (columns) => columns * (NODE_WIDTH + COLUMN_GAP) - COLUMN_GAP;

function place(column, height) {
  return { column, height, x: 0, y: 0, before: [], after: [] };
}

// A node stands one column behind its furthest parent. The server has refused cycles.
function assignColumns(places, edges) {
  const parents = Map.groupBy(edges, (edge) => edge.target);
  const settled = new Set();
  const settle = (id) => {
    const one = places.get(id);
    if (!settled.has(id)) {
      settled.add(id);
      one.column = Math.max(0, ...(parents.get(id) ?? []).map((edge) => settle(edge.source) + 1));
    }
    return one.column;
  };
  for (const id of places.keys()) settle(id);
}

function reserveLanes(places, edges) {
  const chains = edges.map((edge) => [places.get(edge.source), places.get(edge.target)]);
  const skipped = ([source, target]) => target.column - source.column - 1;
  let spare = MAX_LANES;
  for (const chain of chains.toSorted((a, b) => skipped(a) - skipped(b))) {
    const length = skipped(chain);
    if (length > spare) break;
    spare -= length;
    chain.splice(1, 0, ...Array.from({ length }, (_, step) => place(chain[0].column + step + 1, 0)));
    for (let step = 1; step < chain.length; step++) {
      chain[step - 1].after.push(chain[step]);
      chain[step].before.push(chain[step - 1]);
    }
  }
  return chains;
}

// Each place moves level with its neighbours on one side, which also untangles edges.
function align(column, side) {
  for (const one of column) {
    if (one[side].length) one.y = mean(one[side]);
  }
  stack(column.sort((a, b) => a.y - b.y));
}

// Pushes overlapping places apart, around the same centre.
function stack(column) {
  const centre = mean(column);
  let floor = -Infinity;
  for (const one of column) {
    one.y = Math.max(one.y, floor + one.height / 2);
    floor = one.y + one.height / 2 + ROW_GAP;
  }
  const drift = mean(column) - centre;
  for (const one of column) one.y -= drift;
}

function mean(places) {
  return places.reduce((sum, one) => sum + one.y, 0) / places.length;
}
