// What k6 prints at the end. With SUMMARY_FILE, it also writes the same figures there as JSON.

import { REQUEST_RATE_ADVICE } from "./api.js";
import { OUTCOMES, RESOURCES, refusals } from "./metrics.js";
import { BASE_URL } from "./settings.js";
import { WORKFLOWS } from "./workflows.js";

function figures({ metrics, setup_data }, { name, shape, checks }) {
  const values = (metric) => metrics[metric]?.values ?? {};
  const count = (metric) => values(metric).count ?? 0;
  const latency = (metric) => {
    const { med, max, "p(95)": p95, "p(99)": p99 } = values(metric);
    return max ? { p50: med, p95, p99, max } : null;
  };
  const counts = (names, prefix) => names.map((each) => [each, count(prefix + each)]);

  const outcomes = Object.fromEntries(counts(OUTCOMES, "starts_"));
  const starts = Object.values(outcomes).reduce((sum, each) => sum + each);
  const checked = count("final_checks") > 0;
  const verdicts = checks.map(({ metric, threshold, text, needs }) => {
    const met = metrics[metric]?.thresholds?.[threshold]?.ok ?? false;
    return { metric, text, verdict: !met ? "FAIL" : needs && !count(needs) ? "UNKNOWN" : "PASS" };
  });
  const judged = count("trends_judged") ? RESOURCES : [];
  return {
    test: name,
    shape,
    url: BASE_URL,
    passed: verdicts.every(({ verdict }) => verdict === "PASS"),
    starts,
    outcomes,
    successPercent: starts ? (100 * outcomes.succeeded) / starts : 0,
    refusedByReason: Object.fromEntries(counts(Object.keys(refusals), "refused_").filter(([, times]) => times)),
    stuckRuns: checked ? count("stuck_runs") : null,
    droppedStatusEvents: checked ? count("dropped_status_events") : null,
    droppedIterations: count("dropped_iterations"),
    peakRssMiB: values("server_rss_mib").max ?? null,
    latencyMs: [
      { of: "Start accepted", ...latency("start_ms") },
      { of: "Run seen to succeed", ...latency("run_ms") },
      ...Array.from(WORKFLOWS, ({ id }, index) => ({ of: `  ${id}`, ...latency(`run_ms_${index}`) })),
    ],
    trends: Object.fromEntries(
      judged.map((each) => [each, { early: values(`early_${each}`).value, late: values(`late_${each}`).value }]),
    ),
    checks: verdicts,
    sessions: setup_data.targets.map(({ sessionId }) => sessionId),
  };
}

function headlines(it) {
  const listed = (counts) =>
    Object.entries(counts)
      .filter(([, times]) => times)
      .map(([what, times]) => `${what} ${times}`)
      .join(", ") || "none";
  return [
    // Rounded down, so that 100% means all of them.
    ["Success", `${(Math.floor(it.successPercent * 100) / 100).toFixed(2)}% of ${it.starts} starts`],
    ["Outcomes", listed(it.outcomes)],
    ["429s by reason", listed(it.refusedByReason)],
    ["Stuck runs", `${it.stuckRuns ?? "unknown"}`],
    ["Dropped status events", `${it.droppedStatusEvents ?? "unknown"}`],
    ["Dropped iterations", `${it.droppedIterations}`],
    ["Peak RSS", it.peakRssMiB ? `${it.peakRssMiB.toFixed(1)} MiB` : "unknown"],
    ...Object.entries(it.trends).map(([name, { early, late }]) => [
      `Trend of ${name}`,
      `${+early.toFixed(2)} after the warm-up, ${+late.toFixed(2)} at the end`,
    ]),
  ];
}

function advice(it) {
  return [
    it.refusedByReason.request_rate && REQUEST_RATE_ADVICE,
    it.droppedIterations &&
      `k6 left out ${it.droppedIterations} starts because every virtual user was busy, so the load was below RATE. ` +
        "Either the server or k6 fell behind, or the runs are long and need more VUS.",
  ].filter(Boolean);
}

function text(it) {
  const columns = ["p50", "p95", "p99", "max"];
  const row = (label, cells) => label.padEnd(24) + cells.map((cell) => cell.padStart(10)).join("");
  return [
    `\n${it.test}: ${it.shape}, against ${it.url}\n`,
    ...it.headlines.map(([label, value]) => label.padEnd(24) + value),
    `\n${row("Latency in ms", columns)}`,
    ...it.latencyMs.map((each) => row(each.of, columns.map((column) => each[column]?.toFixed(1) ?? "-"))),
    "",
    ...it.checks.map((check) => check.verdict.padEnd(9) + check.text),
    ...it.advice.map((line) => `\n${line}`),
    `\n${it.passed ? "PASSED" : "FAILED"}\n`,
  ].join("\n");
}

export function summarize(data, test) {
  if (!data.setup_data) return { stdout: "The test did not begin.\n" };
  const found = figures(data, test);
  const summary = { ...found, headlines: headlines(found), advice: advice(found) };
  return { stdout: text(summary), ...(__ENV.SUMMARY_FILE && { [__ENV.SUMMARY_FILE]: JSON.stringify(summary) }) };
}
