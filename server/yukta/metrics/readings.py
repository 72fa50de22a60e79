"""Metrics that are worked out at each scrape, and so cost little or nothing in between."""

import time
from abc import abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from heapq import nlargest
from itertools import accumulate
from typing import Generic, TypeVar

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

MAX_LABEL_VALUES = 200
OTHER = "(other)"
_SAMPLE_PERIOD_S = 2.0
_SAMPLES = 5

Figures = Mapping[str, float]
_Rows = Iterator[tuple[list[str], float]]
_Read = TypeVar("_Read")


class Durations:
    """One series of a histogram. Only the event loop adds to it, so unlike the library's it needs no locks."""

    __slots__ = ("_bounds_s", "counts", "total_s")

    def __init__(self, bounds_s: tuple[float, ...]) -> None:
        self._bounds_s = bounds_s
        self.counts = [0] * (len(bounds_s) + 1)
        self.total_s = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(self._bounds_s, seconds)] += 1
        self.total_s += seconds


class Histogram(Collector):
    def __init__(
        self, name: str, description: str, registry: CollectorRegistry, bounds_s: tuple[float, ...], *labels: str
    ) -> None:
        self._name, self._description, self._bounds_s, self._labels = f"yukta_{name}", description, bounds_s, labels
        self._series: dict[tuple[str, ...], Durations] = {}
        registry.register(self)

    def series(self, *labels: str) -> Durations:
        return self._series.setdefault(labels, Durations(self._bounds_s))

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._description, labels=self._labels)
        bounds = [*map(floatToGoString, self._bounds_s), "+Inf"]
        for labels, series in self._series.items():
            family.add_metric(labels, list(zip(bounds, accumulate(series.counts), strict=True)), series.total_s)
        yield family


class Reading(Collector, Generic[_Read]):
    """Past a bound, the values of its first label that have the smallest figures fold into one."""

    _family: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily

    def __init__(self, name: str, description: str, registry: CollectorRegistry, *labels: str) -> None:
        self.read: Callable[[], Mapping[str, _Read]] = dict
        self.name, self.labels = f"yukta_{name}", labels
        self._description = description
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield self.only(None)

    def only(self, wanted: Collection[str] | None) -> Metric:
        """With these values of its first label. None is all."""
        family = self._family(self.name, self._description, labels=self.labels)
        for labels, value in self._rows(wanted):
            family.add_metric(labels, value)
        return family

    @abstractmethod
    def _rows(self, wanted: Collection[str] | None) -> _Rows: ...


class Amounts(Reading[float]):
    """A gauge with one label."""

    def _rows(self, wanted: Collection[str] | None) -> _Rows:
        return (([label], value) for label, value in _folded(self.read(), wanted).items())


class Totals(Amounts):
    _family = CounterMetricFamily


class Ceilings(Amounts):
    """The bounds on another reading, for the series that it has. A sum of bounds would mean nothing."""

    def __init__(self, name: str, description: str, registry: CollectorRegistry, of: Amounts) -> None:
        self._of = of
        super().__init__(name, description, registry, *of.labels)

    def _rows(self, wanted: Collection[str] | None) -> _Rows:
        bounds = self.read()
        return (([label], bounds[label]) for label in _folded(self._of.read(), wanted) if label in bounds)


class AmountsByKind(Reading[Figures]):
    """A gauge with two labels. It reads a set of figures for each value of the second."""

    def _rows(self, wanted: Collection[str] | None) -> _Rows:
        for kind, figures in self.read().items():
            yield from (([label, kind], value) for label, value in _folded(figures, wanted).items())


def _folded(figures: Figures, wanted: Collection[str] | None) -> Figures:
    if wanted is not None:
        figures = {label: figures[label] for label in wanted if label in figures}
    largest = {label: figures[label] for label in nlargest(MAX_LABEL_VALUES, figures, key=figures.__getitem__)}
    if len(figures) > len(largest):
        largest[OTHER] = sum(value for label, value in figures.items() if label not in largest)
    return largest


class RecentRates:
    """How fast some totals have grown in about the last ten seconds."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.follow({})

    def follow(self, totals: Figures) -> None:
        self._totals = totals
        self._samples = deque([(self._clock(), dict(totals))], maxlen=_SAMPLES)

    def sample(self) -> None:
        """Call it often."""
        if (now := self._clock()) - self._samples[-1][0] >= _SAMPLE_PERIOD_S:
            self._samples.append((now, dict(self._totals)))

    def rates(self) -> dict[str, float]:
        """For each second, of those that have grown."""
        since, before = self._samples[0]
        span_s = max(self._clock() - since, _SAMPLE_PERIOD_S)
        return {
            name: grown / span_s for name, total in self._totals.items() if (grown := total - before.get(name, 0)) > 0
        }
