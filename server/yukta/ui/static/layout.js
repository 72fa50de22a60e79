// Places a workflow's nodes in columns, left to right. No DOM here.

export const NODE_WIDTH = 176;
export const NODE_HEIGHT = 56;
const COLUMN_GAP = 64;
const ROW_GAP = 18;
const MARGIN = 16;
const SWEEPS = 4;
// An edge that skips columns reserves a lane in each. Past this many lanes, the longest edges pass behind nodes.
const MAX_LANES = 5000;

/** `{width, height, places, routes}`: the middle of each node's left side by id, and the points of each edge. */
export function layOut(ids, edges) {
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

  const top = Math.min(...all.map((one) => one.y - one.height / 2));
  for (const one of all) {
    one.x = MARGIN + one.column * (NODE_WIDTH + COLUMN_GAP);
    one.y += MARGIN - top;
  }
  return {
    width: 2 * MARGIN + columns.length * (NODE_WIDTH + COLUMN_GAP) - COLUMN_GAP,
    height: MARGIN + Math.max(...all.map((one) => one.y + one.height / 2)),
    places,
    routes: chains,
  };
}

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
