"""Every metric that the server exports."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from heapq import nlargest
from typing import Generic, TypeVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from yukta.contracts.statuses import UNFINISHED, RefusalReason, Status

log = logging.getLogger(__name__)

_RUN_BUCKETS_S = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400)
_QUICK_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_MAX_LABEL_VALUES = 200
_LAG_PERIOD_S = 0.5
OTHER = "(other)"
_SESSION = "session"

M = TypeVar("M", Counter, Gauge, Histogram)


class Series(dict[tuple[str, ...], M], Generic[M]):
    """A metric's children by label values. Past a bound, new values of the first label fold into one."""

    def __init__(self, metric: M) -> None:
        self._metric: M = metric
        self._known: set[str] = set()

    def __missing__(self, labels: tuple[str, ...]) -> M:
        if labels[0] not in self._known and len(self._known) >= _MAX_LABEL_VALUES:
            return self._metric.labels(OTHER, *labels[1:])
        self._known.add(labels[0])
        child = self[labels] = self._metric.labels(*labels)
        return child


class Tally(defaultdict[tuple[str, ...], int]):
    """Counts that are added to a series only at a scrape, which is cheaper for what is counted at every step."""

    series: Series[Counter]

    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(int)
        registry.register(_BeforeScrape(self.flush))

    def flush(self) -> None:
        while self:
            labels, count = self.popitem()
            self.series[labels].inc(count)


class _BeforeScrape(Collector):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def collect(self) -> Iterator[Metric]:
        self._action()
        return iter(())


class Reading(Collector):
    """A gauge with one label, worked out at each scrape. Past a bound, the smallest values fold into one."""

    def __init__(self, name: str, description: str, label: str, registry: CollectorRegistry) -> None:
        self.read: Callable[[], Mapping[str, float]] = dict
        self.name = f"yukta_{name}"
        self._family = partial(GaugeMetricFamily, self.name, description, labels=[label])
        registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield self._family_of(self.read())

    def only(self, labels: Collection[str]) -> GaugeMetricFamily:
        return self._family_of({label: value for label, value in self.read().items() if label in labels})

    def _family_of(self, values: Mapping[str, float]) -> GaugeMetricFamily:
        family = self._family()
        largest = nlargest(_MAX_LABEL_VALUES, values, key=values.__getitem__)
        for label in largest:
            family.add_metric([label], values[label])
        if len(values) > len(largest):
            family.add_metric([OTHER], sum(values.values()) - sum(values[label] for label in largest))
        return family


class _OwnSessions(Collector):
    def __init__(self, registry: CollectorRegistry, session_ids: Collection[str], *by_session: Reading) -> None:
        self._registry = registry
        self._session_ids = session_ids
        self._by_session = {reading.name: reading for reading in by_session}

    def collect(self) -> Iterator[Metric]:
        for family in self._registry.collect():
            if reading := self._by_session.get(family.name):  # Read again, since its own may have been folded.
                yield reading.only(self._session_ids)
            else:
                family.samples = [
                    sample
                    for sample in family.samples
                    if _SESSION not in sample.labels or sample.labels[_SESSION] in self._session_ids
                ]
                yield family


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.leader = self.gauge("leader", "1 on the leader, 0 on a standby")
        self.running = self.gauge("executions_running", "Runs that hold a slot")
        self.queued = self.gauge("executions_queued", "Runs that wait for a slot")
        self.parked = self.gauge("executions_parked", "Runs that only wait, and so hold no slot")
        self.unrunnable = self.gauge("executions_unrunnable", "Runs that wait for a server that has their node types")
        self.queue_oldest = self.gauge("queue_oldest_seconds", "How long the oldest queued run has waited")
        self.limit = self.gauge("limit", "The limits in force; 0 is no limit, and durations are in seconds", "name")
        self.accepted = self.counter("executions_accepted", "Starts that were accepted")
        rejected = self.counter("executions_rejected", "Starts that were refused or timed out in the queue", "reason")
        self.rejected = {reason: rejected.labels(reason) for reason in RefusalReason}
        self.session_running = Reading("session_running", "Runs that hold a slot, by session", _SESSION, self.registry)
        self.session_queued = Reading("session_queued", "Runs that wait, by session", _SESSION, self.registry)
        self.session_parked = Reading("session_parked", "Parked runs, by session", _SESSION, self.registry)
        self._session_rejected = Series(self.counter("session_rejected", "Refusals, by session", _SESSION, "reason"))
        self.crash_aborted = self.counter("executions_crash_aborted", "Runs that were aborted for killing their server")
        self.throttled = self.counter("requests_throttled", "Requests refused by the request rate limit")
        self.key_throttled = Series(self.counter("key_throttled", "Requests refused by that limit, by key", "key"))
        keys_refused = self.counter("keys_refused", "Requests and workers refused for their key or token", "reason")
        self.wrong_keys = keys_refused.labels("wrong_key")
        self.throttled_keys = keys_refused.labels("too_many_wrong_keys")
        self.queue_wait = self._histogram("execution_queue_wait_seconds", "From acceptance to start", _RUN_BUCKETS_S)
        self.timer_lateness = self._histogram(
            "timer_lateness_seconds", "From a parked run's due time until it runs", _RUN_BUCKETS_S
        )
        duration = self._histogram("execution_duration_seconds", "From start to end", _RUN_BUCKETS_S, "status")
        run_ends = [status for status in Status if status not in UNFINISHED and status is not Status.UPSTREAM_FAILED]
        self.duration: dict[Status, Histogram] = {status: duration.labels(status) for status in run_ends}

        self.node_ends = Tally(self.registry)
        self.node_ends.series = Series(self.counter("node_executions", "Nodes that ended", "module", "status"))
        self.node_retries = Series(self.counter("node_retries", "Attempts after the first", "module"))
        self.edge_dropped = Series(self.counter("edge_dropped", "Messages that an edgeBuffer dropped", "type"))
        dropped = self.counter("tracker_dropped", "Log lines past a cap, and state that could not be stored", "type")
        self.dropped_log_lines = dropped.labels("log")
        self.dropped_state = dropped.labels("state")
        self.abandoned_threads = self.gauge("node_threads_abandoned", "Threads still in a node that was given up")
        hogged = self.counter("node_hogging", "Times that a Python node kept the leader from other work", "module")
        self._hogged, self._hogs_named = Series(hogged), dict[Counter, float]()

        self.workers = self.gauge("workers", "Workers that the leader has")
        self.worker_slots = self.gauge("worker_slots", "Their free slots")
        self.worker_backlog = Reading("worker_backlog", "Attempts that wait for a worker", "pool", self.registry)
        self.pool_workers = Reading("pool_workers", "Workers, by pool", "pool", self.registry)

        self.commit_latency = self._histogram("store_commit_seconds", "One group commit", _QUICK_BUCKETS_S)
        self.loop_lag = self._histogram("event_loop_lag_seconds", "How late a timer fires", _QUICK_BUCKETS_S)

    def gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"yukta_{name}", description, labels, registry=self.registry)

    def counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"yukta_{name}", description, labels, registry=self.registry)

    def _histogram(self, name: str, description: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"yukta_{name}", description, labels, registry=self.registry, buckets=buckets)

    def count_refusal(self, reason: RefusalReason, session_id: str) -> None:
        self.rejected[reason].inc()
        self._session_rejected[session_id, reason].inc()

    def name_hog(self, node_type: str, session_id: str, what: str) -> None:
        """Each type is logged at most once a minute."""
        (counter := self._hogged[node_type,]).inc()
        if time.monotonic() >= self._hogs_named.get(counter, 0):
            self._hogs_named[counter] = time.monotonic() + 60
            advice = "No limit can hold Python code back: run it on a worker, with engine.placement"
            log.warning("A %s node of session %r %s. %s", node_type, session_id, what, advice)

    def seen_by(self, session_ids: Collection[str] | None) -> Collector:
        """Without the series of other sessions. None sees them all."""
        if session_ids is None:
            return self.registry
        return _OwnSessions(self.registry, session_ids, self.session_running, self.session_queued, self.session_parked)

    def show_no_usage(self) -> None:
        """A standby reports zeros and no limits, so that sums over all pods are the leader's figures."""
        for gauge in (self.running, self.queued, self.parked, self.queue_oldest, self.unrunnable):
            gauge.set_function(float)
        self.limit.clear()
        self.workers.set_function(float)
        self.worker_slots.set_function(float)
        self.worker_backlog.read = self.pool_workers.read = dict
        self.session_running.read = self.session_queued.read = self.session_parked.read = dict

    async def watch_event_loop(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + _LAG_PERIOD_S
            await asyncio.sleep(_LAG_PERIOD_S)
            self.node_ends.flush()
            self.loop_lag.observe(max(0.0, loop.time() - due))
