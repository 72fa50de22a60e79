"""A k6 test's summary as one HTML page that needs no other file."""

import math
from html import escape

_PLOTS = {
    "endedPerSecond": "Runs ended a second",
    "rssMiB": "Resident memory, MiB",
    "cpuCores": "CPU, cores",
    "threads": "Threads",
    "running": "Running runs",
    "queued": "Queued runs",
}
_PERCENTILES = ("p50", "p95", "p99", "max")
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 420, 10, 150
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #1c2430 }
table { border-collapse: collapse }
th, td { padding: .2rem 1.5rem .2rem 0; text-align: left; border-bottom: 1px solid #dde2e8; white-space: pre-wrap }
th { font-weight: 600 }
.figures td, .figures thead th + th { text-align: right; font-variant-numeric: tabular-nums }
.PASS, .PASSED { color: #116932 } .FAIL, .FAILED { color: #b3261e } .UNKNOWN { color: #7a5900 }
.advice { background: #fff4d6; padding: .5rem 1rem }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); gap: 1rem }
figure { margin: 0 } figcaption { font-weight: 600 }
svg text { font-size: 11px; fill: #566070 } svg line { stroke: #dde2e8 }
svg polyline { fill: none; stroke: #1f5fbf; stroke-width: 1.5; stroke-linejoin: round }
"""


def _ticks(largest):
    """Round numbers from 0 to at least `largest`."""
    largest = largest or 1
    magnitude = 10 ** math.floor(math.log10(largest / 5))
    step = next(factor * magnitude for factor in (1, 2, 5, 10, 20) if factor * magnitude * 5 >= largest)
    return [step * index for index in range(math.ceil(largest / step) + 1)]


def _plot(samples, name, title):
    unit, unit_s = ("min", 60) if samples[-1]["seconds"] > 300 else ("s", 1)
    points = [(sample["seconds"] / unit_s, sample[name]) for sample in samples]
    times, levels = _ticks(points[-1][0]), _ticks(max(level for _, level in points))

    def x(time):
        return round(_LEFT + (_RIGHT - _LEFT) * time / times[-1], 1)

    def y(level):
        return round(_BOTTOM - (_BOTTOM - _TOP) * level / levels[-1], 1)

    grid = "".join(
        f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y(level)}" y2="{y(level)}"/>'
        f'<text x="{_LEFT - 6}" y="{y(level) + 4}" text-anchor="end">{level:g}</text>'
        for level in levels
    )
    axis = "".join(f'<text x="{x(at)}" y="{_BOTTOM + 18}" text-anchor="middle">{at:g} {unit}</text>' for at in times)
    line = " ".join(f"{x(time)},{y(level)}" for time, level in points)
    return (
        f'<figure><figcaption>{title}</figcaption><svg viewBox="0 0 450 175" role="img" aria-label="{title}">'
        f'{grid}{axis}<polyline points="{line}"/></svg></figure>'
    )


def _row(label, *cells, style=""):
    return f'<tr><th class="{style}">{escape(label)}</th>{"".join(f"<td>{escape(cell)}</td>" for cell in cells)}</tr>'


def page(summary):
    verdict = "PASSED" if summary["passed"] else "FAILED"
    latencies = "".join(
        _row(each["of"], *(f"{each[name]:,.1f}" if name in each else "-" for name in _PERCENTILES))
        for each in summary["latencyMs"]
    )
    samples = summary["samples"]
    plots = "".join(_plot(samples, *plot) for plot in _PLOTS.items()) if samples else "No samples were taken."
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Yukta {summary["test"]} test</title><style>{_STYLE}</style>
<h1>Yukta {summary["test"]} test: <span class="{verdict}">{verdict}</span></h1>
<p>{escape(summary["shape"])}, against {escape(summary["server"])}.<br>{escape(summary["url"])}, {summary["began"]}</p>
{"".join(f'<p class="advice">{escape(line)}</p>' for line in summary["advice"])}
<table>{"".join(_row(*headline) for headline in summary["headlines"])}</table>
<h2>Latency in ms</h2>
<table class="figures"><thead><tr><th></th>{"".join(f"<th>{name}</th>" for name in _PERCENTILES)}</tr></thead>
{latencies}</table>
<h2>The server</h2>
<div class="plots">{plots}</div>
<h2>Checks</h2>
<table>{"".join(_row(check["verdict"], check["text"], style=check["verdict"]) for check in summary["checks"])}</table>
</html>
"""
