"""The metrics in the form of Spring Boot's actuator, which clients of the Java Yukta read."""

import os
import threading
import time
from typing import Annotated

from prometheus_client.core import GaugeMetricFamily, Metric
from pydantic import Field
from starlette.responses import Response

from yukta.api.answers import plain
from yukta.api.call import Call
from yukta.api.routing import Routes
from yukta.contracts.base import Model
from yukta.contracts.errors import NotFound
from yukta.contracts.settings import Role
from yukta.contracts.wire import Meter, MeterNames

routes = Routes("monitoring")

_RENAMED = {"process_resident_memory_bytes": "process.memory.rss"}
_STATISTIC_OF_SUFFIX = {"": "VALUE", "_total": "COUNT", "_count": "COUNT", "_sum": "TOTAL_TIME"}


class MeterQuery(Model):
    tag: tuple[Annotated[str, Field(pattern="^[^:]+:")], ...] = ()
    """NAME:VALUE. Only the series that have all of these are summed."""


class _CpuUsage:
    """The share of all cores that the process used between two readings at least a second apart."""

    def __init__(self) -> None:
        self._wall_s, self._cpu_s = time.monotonic(), time.process_time()
        self._share = 0.0

    def read(self) -> float:
        wall_s, cpu_s = time.monotonic(), time.process_time()
        if wall_s - self._wall_s >= 1:
            self._share = (cpu_s - self._cpu_s) / (wall_s - self._wall_s) / (os.cpu_count() or 1)
            self._wall_s, self._cpu_s = wall_s, cpu_s
        return self._share


_cpu_usage = _CpuUsage()


def _meters(call: Call) -> dict[str, Metric]:
    families = [
        *call.services.metrics.seen_by(call.visible, call.pools).collect(),
        GaugeMetricFamily("process_threads", "", threading.active_count()),
        GaugeMetricFamily("process_cpu_usage", "", _cpu_usage.read()),
    ]
    return {_RENAMED.get(f.name) or f.name.removesuffix("_seconds").replace("_", "."): f for f in families}


@routes.add("GET", "/actuator/metrics", Role.ADMIN, gives=MeterNames)
async def list_meters(call: Call) -> Response:
    """The dotted names of all metrics."""
    return plain({"names": sorted(_meters(call))})


@routes.add("GET", "/actuator/metrics/{name}", Role.ADMIN, gives=Meter)
async def get_meter(call: Call, name: str, query: MeterQuery) -> Response:
    """One metric, summed over the series that match."""
    family = _meters(call).get(name)
    if family is None:
        raise NotFound(f"there is no metric {name!r}; /actuator/metrics lists them")
    wanted = [tag.split(":", 1) for tag in query.tag]
    totals: dict[str, float] = {}
    tags: dict[str, set[str]] = {}
    for sample in family.samples:
        statistic = _STATISTIC_OF_SUFFIX.get(sample.name.removeprefix(family.name))
        if statistic and all(sample.labels.get(label) == value for label, value in wanted):
            totals[statistic] = totals.get(statistic, 0.0) + sample.value
            for label in sample.labels.keys() - {label for label, _ in wanted}:
                tags.setdefault(label, set()).add(sample.labels[label])
    if wanted and not totals:
        raise NotFound(f"the metric {name!r} has no series with {', '.join(query.tag)}")
    return plain(
        {
            "name": name,
            "measurements": [{"statistic": statistic, "value": value} for statistic, value in totals.items()],
            "availableTags": [{"tag": label, "values": sorted(values)} for label, values in sorted(tags.items())],
        }
    )
