// The last two minutes, as this page has seen them.

import { h, svg } from "../dom.js";

const SAMPLES = 80;
const WIDTH = 320;
const HEIGHT = 84;
const REFUSALS = /^yukta_executions_rejected_total\{reason="(\w+)"\} (\S+)$/gm;
const COLOURS = ["var(--bad)", "var(--warn)", "var(--accent)", "var(--good)", "var(--muted)"];

export class Charts {
  element = h("div", { class: "charts" });
  #samples = [];
  #last = null;

  add(counts, metrics) {
    const totals = Object.fromEntries([...metrics.matchAll(REFUSALS)].map(([, reason, n]) => [reason, Number(n)]));
    const now = performance.now();
    const last = this.#last ?? { totals, at: now };
    const rates = {};
    for (const [reason, total] of Object.entries(totals)) {
      // A new leader counts from zero.
      rates[reason] = (Math.max(0, total - (last.totals[reason] ?? 0)) * 1000) / Math.max(now - last.at, 1000);
    }
    this.#last = { totals, at: now };
    this.#samples = [...this.#samples.slice(1 - SAMPLES), { ...counts, rates }];
    this.#draw();
  }

  #draw() {
    const samples = this.#samples;
    const { running, queued, parked, cap, rates } = samples.at(-1);
    const series = (read, colour, name) => ({ values: samples.map(read), colour, name });
    const reasons = Object.keys(rates).filter((reason) => samples.some((sample) => sample.rates[reason]));
    const refused = Object.values(rates).reduce((sum, rate) => sum + rate, 0);
    this.element.replaceChildren(
      chart("Running", running.toLocaleString(), cap ? `of ${cap.toLocaleString()}` : "no cap", [
        series((sample) => sample.running, "var(--accent)"),
        ...(cap ? [{ ...series((sample) => sample.cap, "var(--muted)"), dashed: true }] : []),
      ]),
      chart("Queued", queued.toLocaleString(), "waiting", [series((sample) => sample.queued, "var(--warn)")]),
      chart("Parked", parked.toLocaleString(), "with no slot", [series((sample) => sample.parked, "var(--parked)")]),
      chart(
        "Refused",
        refused.toFixed(refused && refused < 10 ? 1 : 0),
        "a second",
        reasons.map((reason, n) => series((sample) => sample.rates[reason] ?? 0, COLOURS[n % COLOURS.length], reason)),
      ),
    );
  }
}

function chart(title, figure, unit, series) {
  const top = 1.15 * Math.max(1, ...series.flatMap(({ values }) => values));
  const shapes = series.flatMap(({ values, colour, dashed }) => {
    const step = WIDTH / Math.max(values.length - 1, 20);
    const points = values.map((value, n) => [WIDTH - (values.length - 1 - n) * step, HEIGHT - 1 - (value / top) * HEIGHT]);
    const area = [[points[0][0], HEIGHT], ...points, [WIDTH, HEIGHT]];
    return [
      !dashed && svg("polygon", { points: area.join(" "), fill: colour }),
      svg("polyline", { points: points.join(" "), stroke: colour, class: dashed ? "cap" : "" }),
    ];
  });
  const legend = series
    .filter(({ name }) => name)
    .map(({ name, colour }) =>
      h("span", {}, svg("svg", { viewBox: "0 0 2 2" }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colour })), name),
    );
  return h(
    "section",
    { class: "card chart" },
    h("h2", {}, title),
    h("p", { class: "figure" }, h("strong", {}, figure), " ", h("span", { class: "muted" }, unit)),
    svg("svg", { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...shapes),
    h("p", { class: "legend muted mono" }, ...legend),
  );
}
