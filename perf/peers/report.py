"""Medians over the repetitions, and Yukta's targets against the best peer of the same run."""

import statistics
from collections import defaultdict

from perf.harness import verdict

LOCAL, REMOTE, RELEASE = "yukta:local", "yukta:remote", "yukta:release"
COLUMNS = {
    "W1 runs/s": ("w1", "rate"),
    "W10 runs/s": ("w10", "rate"),
    "Hand-offs/s": ("handoff", "rate"),
    "W1 p50 ms": ("lat1", "p50_ms"),
    "Sleep p50 ms": ("sleep", "p50_ms"),
    "Signal p50 ms": ("signal", "p50_ms"),
    "W1 CPU ms": ("w1", "cpu_ms"),
    "W10 CPU ms": ("w10", "cpu_ms"),
    "Idle RSS MiB": ("idle", "rss_mib"),
}
RATE_TARGETS = [
    (LOCAL, "W1 runs/s", 4),
    (LOCAL, "W10 runs/s", 4),
    (LOCAL, "Hand-offs/s", 4),
    (REMOTE, "W1 runs/s", 2.5),
    (REMOTE, "W10 runs/s", 2),
]


def report(rows):
    """Prints a Markdown table. True if every target that these rows can show is met."""
    samples = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for column, (phase, figure) in COLUMNS.items():
            if figure in row.get(phase, {}):
                samples[row["name"]][column].append(row[phase][figure])
    print(f"| System | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, columns in samples.items():
        print(f"| {name} | {' | '.join(_cell(column, columns.get(column)) for column in COLUMNS)} |")

    medians = {name: {c: statistics.median(v) for c, v in columns.items()} for name, columns in samples.items()}
    return all(list(_verdicts(medians)))


def _cell(column, values):
    if not values:
        return ""
    median = statistics.median(values)
    if column.endswith("/s") and len(values) > 1:
        return f"{median:,.0f} ({min(values):,.0f} to {max(values):,.0f})"
    return f"{median:,.0f}" if median >= 100 else f"{median:.1f}"


def _verdicts(medians):
    def of_peers(column):
        peers = (figures for name, figures in medians.items() if not name.startswith(("yukta", "wrk")))
        return [figures[column] for figures in peers if column in figures]

    for name, column, factor in RATE_TARGETS:
        if column in medians.get(name, {}) and of_peers(column):
            ratio = medians[name][column] / max(of_peers(column))
            yield verdict(ratio >= factor, f"{name}, {column}: {ratio:.2f} times the best peer's (target: {factor})")
    if "W1 p50 ms" in medians.get(LOCAL, {}) and of_peers("W1 p50 ms"):
        ratio = medians[LOCAL]["W1 p50 ms"] / min(of_peers("W1 p50 ms"))
        yield verdict(ratio <= 0.4, f"{LOCAL}, W1 p50: {ratio:.2f} of the best peer's (target: 0.4)")
    for column in ("W1 runs/s", "W10 runs/s") if {LOCAL, RELEASE} <= medians.keys() else ():
        ratio = medians[LOCAL][column] / medians[RELEASE][column]
        yield verdict(ratio >= 1, f"{column}: {ratio:.2f} times the release's (target: no slower)")
    if {"wrk:yukta", "wrk:floor"} <= medians.keys():
        ratio = medians["wrk:yukta"]["W1 runs/s"] / medians["wrk:floor"]["W1 runs/s"]
        yield verdict(ratio >= 1 / 5, f"under wrk, completed runs are {ratio:.2f} of the floor (target: a fifth)")
