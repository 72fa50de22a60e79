"""Every metric that the server exports."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from yukta.contracts.hooks import DeliveryOutcome
from yukta.contracts.schedules import TickOutcome
from yukta.contracts.statuses import UNFINISHED, Compensation, RefusalReason, Status
from yukta.metrics.readings import (
    MAX_LABEL_VALUES,
    Amounts,
    AmountsByKind,
    Ceilings,
    Durations,
    Histogram,
    Reading,
    RecentRates,
    Totals,
)
from yukta.metrics.readings import OTHER as OTHER

log = logging.getLogger(__name__)

_RUN_BUCKETS_S = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400)
_QUICK_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_LAG_PERIOD_S = 0.5
_SESSION = "session"
_KEY = "key"
_THROTTLE = "throttle"

M = TypeVar("M", Counter, Gauge)
R = TypeVar("R", Amounts, Totals, AmountsByKind)


class Series(dict[tuple[str, ...], M], Generic[M]):
    """A metric's children by label values. Past a bound, new values of the first label fold into one."""

    def __init__(self, metric: M) -> None:
        self._metric: M = metric
        self._known: set[str] = set()

    def __missing__(self, labels: tuple[str, ...]) -> M:
        if labels[0] not in self._known and len(self._known) >= MAX_LABEL_VALUES:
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


class _OwnSessions(Collector):
    def __init__(
        self,
        registry: CollectorRegistry,
        session_ids: Collection[str],
        pools: Container[str],
        readings: Iterable[Reading[Any]],
    ) -> None:
        self._registry = registry
        self._session_ids, self._pools = session_ids, pools
        self._by_session = {reading.name: reading for reading in readings if reading.labels[0] == _SESSION}

    def collect(self) -> Iterator[Metric]:
        for family in self._registry.collect():
            if reading := self._by_session.get(family.name):  # Read again, since its own may have been folded.
                yield reading.only(self._session_ids)
            else:
                family.samples = [sample for sample in family.samples if self._may_see(sample.labels)]
                yield family

    def _may_see(self, labels: Mapping[str, str]) -> bool:
        if _KEY in labels or _THROTTLE in labels or ("pool" in labels and labels["pool"] not in self._pools):
            return False
        return _SESSION not in labels or labels[_SESSION] in self._session_ids


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._readings: list[Reading[Any]] = []

        self.leader = self.gauge("leader", "1 on the leader, 0 on a standby")
        self.blob_bytes = self.gauge("blob_bytes", "The size of all blobs that are kept")
        self.running = self.gauge("executions_running", "Runs that hold a slot")
        self.queued = self.gauge("executions_queued", "Runs that wait for a slot")
        self.parked = self.gauge("executions_parked", "Runs that only wait, and so hold no slot")
        self.due = self.gauge("executions_due", "Parked runs that are due, and wait for a slot")
        self.memory_short = self.gauge("memory_short", "1 while the process is near its container's memory limit")
        self.bad_session_files = self.gauge("session_files_bad", "Session files that could not be applied")
        self.unrunnable = self.gauge("executions_unrunnable", "Runs that wait for a server that has their node types")
        self.queue_oldest = self.gauge("queue_oldest_seconds", "How long the oldest queued run has waited")
        self.limit = self.gauge("limit", "The limits in force; 0 is no limit, and durations are in seconds", "name")
        self.accepted = self.counter("executions_accepted", "Starts that were accepted")
        self.start_conflicts = self.counter(
            "start_conflicts", "Starts that were skipped or debounced, or that replaced a run", "outcome"
        )
        for outcome in ("skipped", "debounced", "replaced"):
            self.start_conflicts.labels(outcome)
        rejected = self.counter("executions_rejected", "Starts that were refused or timed out in the queue", "reason")
        self.rejected = {reason: rejected.labels(reason) for reason in RefusalReason}
        self.session_running = self._reading(Amounts, "session_running", "Runs that hold a slot, by session")
        self.session_queued = self._reading(Amounts, "session_queued", "Runs that wait, by session")
        self.session_parked = self._reading(Amounts, "session_parked", "Parked runs, by session")
        self._session_rejected = Series(self.counter("session_rejected", "Refusals, by session", _SESSION, "reason"))
        self.crash_aborted = self.counter("executions_crash_aborted", "Runs that were aborted for killing their server")
        self.signals = self.counter("signals", "Signals that a run was given, or that were kept", "decision")
        undone = self.counter("compensations", "Runs whose compensate and finally workflows have ended", "outcome")
        self._compensations = {outcome: undone.labels(outcome) for outcome in (Compensation.DONE, Compensation.FAILED)}
        self._session_not_undone = Series(
            self.counter("session_compensations_failed", "Those in which one failed", _SESSION)
        )
        self.schedules = self.gauge("schedules", "Schedules, paused ones too")
        self.schedules_paused = self.gauge("schedules_paused", "Schedules that are paused")
        ticks = self.counter("ticks", "Ticks of schedules; a stretch of missed ones counts once", "outcome")
        self._ticks = {outcome: ticks.labels(outcome) for outcome in TickOutcome}
        self._session_ticks_refused = Series(self.counter("session_ticks_refused", "Those refused", _SESSION))
        self.tick_lateness = self._histogram(
            "tick_lateness_seconds", "From a tick's due time until its run is accepted", _RUN_BUCKETS_S
        )
        self.throttled = self.counter("requests_throttled", "Requests refused by the request rate limit")
        self.key_throttled = Series(self.counter("key_throttled", "Requests refused by that limit, by key", "key"))
        keys_refused = self.counter("keys_refused", "Requests and workers refused for their key or token", "reason")
        self.wrong_keys = keys_refused.labels("wrong_key")
        self.throttled_keys = keys_refused.labels("too_many_wrong_keys")
        deliveries = self.counter("hook_deliveries", "Requests to webhooks", "outcome")
        self._deliveries = {outcome: deliveries.labels(outcome) for outcome in DeliveryOutcome}
        self._session_deliveries = Series(
            self.counter("session_hook_deliveries", "Requests to webhooks, by session", _SESSION, "outcome")
        )
        self.queue_wait = self._histogram("execution_queue_wait_seconds", "From acceptance to start", _RUN_BUCKETS_S)
        self.timer_lateness = self._histogram(
            "timer_lateness_seconds", "From a parked run's due time until it runs", _RUN_BUCKETS_S
        )
        duration = Histogram("execution_duration_seconds", "From start to end", self.registry, _RUN_BUCKETS_S, "status")
        run_ends = [status for status in Status if status not in UNFINISHED and status is not Status.UPSTREAM_FAILED]
        self.duration: dict[Status, Durations] = {status: duration.series(status.value) for status in run_ends}

        self.recent_cpu = RecentRates()
        self.session_cpu = self._reading(Totals, "session_cpu_seconds", "CPU time, by session")
        self.session_cores = self._reading(Amounts, "session_cpu_cores", "Cores used in the last 10 s, by session")
        self.key_cpu = self._reading(Totals, "key_cpu_seconds", "CPU time of reads, by API key", (_KEY,))
        self.session_memory = self._reading(Amounts, "session_memory_bytes", "What runs hold in memory, by session")
        self.session_memory_limit = Ceilings(
            "session_memory_limit_bytes", "The most that they may hold", self.registry, self.session_memory
        )
        self._readings.append(self.session_memory_limit)
        self.session_stored = self._reading(Amounts, "session_stored_bytes", "What runs take in the store, by session")
        self.session_attempts = self._reading(Totals, "session_attempts", "Attempts of nodes, by session")
        self.session_children = self._reading(Amounts, "session_children", "Unfinished child runs, by session")
        labels = _SESSION, "resource"
        self.session_held = self._reading(AmountsByKind, "session_resource_held", "What it holds of a resource", labels)
        self.session_waiting = self._reading(
            AmountsByKind, "session_resource_waiting", "Its waits for a resource", labels
        )

        self.node_ends = Tally(self.registry)
        self.node_ends.series = Series(self.counter("node_executions", "Nodes that ended", "module", "status"))
        self.node_retries = Series(self.counter("node_retries", "Attempts after the first", "module"))
        self.edge_dropped = Series(self.counter("edge_dropped", "Messages that an edgeBuffer dropped", "type"))
        dropped = self.counter("tracker_dropped", "Log lines past a cap, and state that could not be stored", "type")
        self.dropped_log_lines = dropped.labels("log")
        self.dropped_state = dropped.labels("state")
        self.abandoned_threads = self.gauge("node_threads_abandoned", "Threads still in a node that was given up")
        hogging = "Times that a Python node kept the leader from other work"
        self._hogged = Series(self.counter("node_hogging", hogging, "module"))
        self._session_hogged = Series(self.counter("session_hogging", f"{hogging}, by session", _SESSION, "module"))
        self._hogs_named: dict[str, float] = {}

        by_throttle = (_THROTTLE,)
        self.throttle_in_flight = self._reading(Amounts, "throttle_in_flight", "Attempts with a permit", by_throttle)
        self.throttle_waiting = self._reading(Amounts, "throttle_waiting", "Attempts that wait for one", by_throttle)
        self.throttle_limit = Ceilings(
            "throttle_limit",
            "Permits allowed now (for each key); 0 is no limit",
            self.registry,
            self.throttle_in_flight,
        )
        self._readings.append(self.throttle_limit)
        self.throttle_attempts = self._reading(Totals, "throttle_attempts", "Attempts that it let begin", by_throttle)
        self.throttle_push_backs = Series(self.counter("throttle_push_backs", "Attempts pushed back", _THROTTLE))

        self.workers = self.gauge("workers", "Workers that the leader has")
        self.worker_slots = self.gauge("worker_slots", "Their free slots")
        self.worker_backlog = self._reading(Amounts, "worker_backlog", "Attempts that wait for a worker", ("pool",))
        self.pool_workers = self._reading(Amounts, "pool_workers", "Workers, by pool", ("pool",))

        self.container_jobs = self._reading(Amounts, "container_jobs", "Jobs of container steps, by state", ("state",))

        self.commit_latency = self._histogram("store_commit_seconds", "One group commit", _QUICK_BUCKETS_S)
        self.loop_lag = self._histogram("event_loop_lag_seconds", "How late a timer fires", _QUICK_BUCKETS_S)

    def gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"yukta_{name}", description, labels, registry=self.registry)

    def counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"yukta_{name}", description, labels, registry=self.registry)

    def _reading(self, kind: type[R], name: str, description: str, labels: tuple[str, ...] = (_SESSION,)) -> R:
        self._readings.append(reading := kind(name, description, self.registry, *labels))
        return reading

    def _histogram(self, name: str, description: str, bounds_s: tuple[float, ...]) -> Durations:
        return Histogram(name, description, self.registry, bounds_s).series()

    def count_delivery(self, session_id: str, outcome: DeliveryOutcome) -> None:
        self._deliveries[outcome].inc()
        self._session_deliveries[session_id, outcome].inc()

    def count_refusal(self, reason: RefusalReason, session_id: str) -> None:
        self.rejected[reason].inc()
        self._session_rejected[session_id, reason].inc()

    def count_compensation(self, session_id: str, outcome: Compensation) -> None:
        self._compensations[outcome].inc()
        if outcome is Compensation.FAILED:
            self._session_not_undone[session_id,].inc()

    def count_tick(self, session_id: str, outcome: TickOutcome) -> None:
        self._ticks[outcome].inc()
        if outcome is TickOutcome.REFUSED:
            self._session_ticks_refused[session_id,].inc()

    def name_hog(self, node_type: str, session_id: str, what: str) -> None:
        """Each type is logged at most once a minute."""
        self._hogged[node_type,].inc()
        self._session_hogged[session_id, node_type].inc()
        if time.monotonic() >= self._hogs_named.get(node_type, 0):
            self._hogs_named[node_type] = time.monotonic() + 60
            advice = "No limit can hold Python code back: run it on a worker, with engine.placement"
            log.warning("A %s node of session %r %s. %s", node_type, session_id, what, advice)

    def seen_by(self, session_ids: Collection[str] | None, pools: Container[str]) -> Collector:
        """Without the series of other sessions, or those of keys and throttles. None sees them all."""
        if session_ids is None:
            return self.registry
        return _OwnSessions(self.registry, session_ids, pools, self._readings)

    def show_no_usage(self) -> None:
        """A standby reports zeros and no limits, so that sums over all pods are the leader's figures."""
        for gauge in (self.running, self.queued, self.parked, self.due, self.queue_oldest, self.unrunnable):
            gauge.set_function(float)
        self.memory_short.set_function(float)
        self.bad_session_files.set_function(float)
        self.schedules.set_function(float)
        self.schedules_paused.set_function(float)
        self.limit.clear()
        self.workers.set_function(float)
        self.worker_slots.set_function(float)
        self.recent_cpu.follow({})
        for reading in self._readings:
            reading.read = dict

    async def watch_event_loop(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + _LAG_PERIOD_S
            await asyncio.sleep(_LAG_PERIOD_S)
            self.node_ends.flush()
            self.recent_cpu.sample()
            self.loop_lag.observe(max(0.0, loop.time() - due))
