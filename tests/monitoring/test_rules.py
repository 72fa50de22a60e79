"""The alert rules under `promtool test rules`, and their links to the runbook."""

import re
from dataclasses import dataclass, field

import pytest
import yaml

from tests.support.prometheus import RULES, alerts, prometheus_program
from tests.support.tools import REPOSITORY, run
from yukta.contracts.statuses import RefusalReason

RISING, FLAT, ONE = "0+5x80", "0x80", "1x80"
LONG_AGO = "-86400x80"
RESTARTED = "-86400x50 1500x29"
"""At minute 25. Prometheus sees the new process half a minute later."""


def series(name, values, /, server="a/main", pod=0, **labels):
    """Samples are 30 s apart."""
    namespace, server = server.split("/")
    labels |= {"namespace": namespace, "yukta_server": server, "instance": f"{server}-{pod}"}
    pairs = ",".join(f'{label}="{value}"' for label, value in labels.items())
    return {"series": f"{name}{{{pairs}}}", "values": values}


def refusals(reason, values, **where):
    return series("yukta_executions_rejected_total", values, reason=reason, **where)


def started(values, **where):
    return series("process_start_time_seconds", values, **where)


def aborts(values, **where):
    return series("yukta_executions_crash_aborted_total", values, **where)


def not_undone(values):
    return series("yukta_session_compensations_failed_total", values, session="shop")


def healthy(server):
    return [
        *(series("up", ONE, server, pod) for pod in (0, 1)),
        series("yukta_leader", ONE, server),
        series("yukta_leader", FLAT, server, 1),
        series("yukta_operator_watched", ONE, server, kind="YuktaServer"),
        series("yukta_operator_limits_unapplied", FLAT, server),
        series("yukta_executions_queued", "5000x80", server),
        series("yukta_limit", FLAT, server, name="queueCapacity"),
        series("yukta_queue_oldest_seconds", "60x80", server),
        series("yukta_worker_backlog", "9x80", server, pool="gpu"),
        series("yukta_pool_workers", ONE, server, pool="gpu"),
        started(LONG_AGO, server=server),
        aborts(FLAT, server=server),
        *(refusals(reason, "7x80", server=server) for reason in RefusalReason),
    ]


# They share a name or a namespace with the server under test, and must neither hide its alerts nor get them.
NEIGHBOURS = healthy("a/other") + healthy("b/main")


@dataclass
class Case:
    """With these series nothing fires at the minute `quiet`, and this alert alone at the minute `firing`."""

    alert: str
    quiet: int
    firing: int
    inputs: list
    labels: dict = field(default_factory=dict)


def refused(alert, reason, minutes):
    """The refusals begin after minute 1."""
    return Case(alert, max(minutes, 1), minutes + 2, [refusals(reason, f"0 0 {RISING}")], {"reason": reason})


def refused_to_shop(alert, reason, minutes, values=f"0 0 {RISING}"):
    """Another session has a series too, and is not named."""
    inputs = [
        series("yukta_session_rejected_total", values, reason=reason, session="shop"),
        series("yukta_session_rejected_total", FLAT, reason=reason, session="calm"),
    ]
    return Case(alert, max(minutes, 1), minutes + 2, inputs, {"reason": reason, "session": "shop"})


def queue(queued, capacity):
    return [series("yukta_executions_queued", queued), series("yukta_limit", capacity, name="queueCapacity")]


BACKLOG = series("yukta_worker_backlog", "3x80", pool="gpu")
THROTTLED = series("yukta_requests_throttled_total", RISING)
QUEUED = [series("yukta_session_queued", ONE, session="calm"), series("yukta_session_queued", "9x80", session="shop")]
SHOP = {"session": "shop"}
LATE = SHOP | {"reason": "queue_timeout"}
HOG = SHOP | {"module": "X"}
VENDOR = {"throttle": "vendor"}


def throttle(name, attempts, push_backs=FLAT):
    figures = {"waiting": "9x80", "attempts_total": attempts, "push_backs_total": push_backs}
    return [series(f"yukta_throttle_{metric}", values, throttle=name) for metric, values in figures.items()]


BUSY = throttle("busy", "0+100x80", "0+5x80")
CASES = [
    Case("YuktaThrottleStalled", 9, 12, [*throttle("vendor", "7x80"), *BUSY], VENDOR),
    Case("YuktaThrottlePushedBack", 9, 12, [*throttle("vendor", "0+10x80", "0+5x80"), *BUSY], VENDOR),
    refused("YuktaNotLeader", "not_leader", 5),
    refused("YuktaStoreUnavailable", "store_unavailable", 3),
    refused("YuktaShuttingDown", "shutdown", 5),
    refused("YuktaQueueFull", "queue_full", 0),
    refused_to_shop("YuktaSessionQueueFull", "session_queue_full", 5),
    refused_to_shop("YuktaWorkflowQueueFull", "workflow_queue_full", 5),
    refused_to_shop("YuktaQueueTimeout", "queue_timeout", 0),
    refused_to_shop("YuktaConcurrencyLimit", "limit", 10),
    refused_to_shop("YuktaStartRateLimit", "rate_limit", 10),
    refused_to_shop("YuktaQueueTimeout", "queue_timeout", 0, f"_ _ _ {ONE}"),
    refused_to_shop("YuktaMemoryShort", "memory", 2),
    refused_to_shop("YuktaSessionStorageFull", "session_storage_full", 5),
    Case("YuktaQueueFull", 1, 2, [refusals("queue_full", f"0 0 {RISING}"), *QUEUED], {"reason": "queue_full"} | SHOP),
    Case("YuktaNodeHogging", 1, 2, [series("yukta_session_hogging_total", f"_ _ _ {ONE}", **HOG)], HOG),
    Case("YuktaNodeHogging", 19, 22, [series("yukta_session_hogging_total", "1x40 2x9", **HOG)], HOG),
    Case(
        "YuktaKeysThrottled", 9, 11, [THROTTLED, series("yukta_key_throttled_total", RISING, key="ci")], {"key": "ci"}
    ),
    Case("YuktaTickRefused", 1, 2, [series("yukta_session_ticks_refused_total", f"_ _ _ {ONE}", **SHOP)], SHOP),
    Case("YuktaTickRefused", 19, 22, [series("yukta_session_ticks_refused_total", "1x40 2x9", **SHOP)], SHOP),
    Case(
        "YuktaTickRefused", 25, 26, [started(RESTARTED), series("yukta_session_ticks_refused_total", ONE, **SHOP)], SHOP
    ),
    refused("YuktaDraining", "draining", 15),
    Case("YuktaNoLeader", 1, 3, [series("up", ONE), series("yukta_leader", FLAT)]),
    Case("YuktaNoLeader", 2, 4, [series("up", f"1 1 {FLAT}"), series("yukta_leader", "1 1 stale")]),
    Case("YuktaNoLeader", 1, 3, [series("yukta_operator_watched", ONE, kind="YuktaServer")]),
    Case("YuktaTwoLeaders", 1, 3, [series("yukta_leader", ONE, pod=pod) for pod in (0, 1)]),
    Case("YuktaKeysThrottled", 9, 11, [THROTTLED]),
    Case("YuktaQueueNearlyFull", 9, 11, queue("81x80", "100x80")),
    Case("YuktaQueueNearlyFull", 9, 11, queue("900000x80", FLAT)),
    Case("YuktaQueueOld", 19, 21, [series("yukta_queue_oldest_seconds", "0+30x80")]),
    Case("YuktaLimitsNotApplied", 4, 6, [series("yukta_operator_limits_unapplied", ONE)]),
    Case("YuktaSessionsNotApplied", 9, 11, [series("yukta_session_files_bad", ONE)]),
    Case("YuktaSessionsNotApplied", 9, 11, [series("yukta_operator_sessions_broken", ONE)]),
    Case("YuktaPoolWithoutWorkers", 4, 6, [BACKLOG, series("yukta_pool_workers", FLAT, pool="gpu")], {"pool": "gpu"}),
    Case("YuktaMessagesDropped", 1, 2, [series("yukta_edge_dropped_total", "_ _ _ 4x80", type="X")], {"type": "X"}),
    Case("YuktaMessagesDropped", 9, 12, [series("yukta_edge_dropped_total", "4x20 5x9", type="X")], {"type": "X"}),
    # A session's first, a later one, and the first of a process that has restarted with the count as before.
    Case("YuktaCompensationFailed", 25, 26, [started(LONG_AGO), not_undone("_x51 1x29")], SHOP),
    Case("YuktaCompensationFailed", 19, 22, [started(LONG_AGO), not_undone("1x40 2x9")], SHOP),
    Case("YuktaCompensationFailed", 25, 26, [started(RESTARTED), not_undone(ONE)], SHOP),
    Case("YuktaRunsUnrunnable", 1, 3, [series("yukta_executions_unrunnable", ONE)]),
    # A standby takes over. A new pod is first scraped. A process restarts, with the address and the count as before.
    Case("YuktaRunCrashedServer", 25, 26, [started(LONG_AGO), aborts("0x50 1x29")]),
    Case("YuktaRunCrashedServer", 25, 26, [started("_x51 1500x29"), aborts("_x51 1x29")]),
    Case("YuktaRunCrashedServer", 25, 26, [aborts("_x51 1x29")]),
    Case("YuktaRunCrashedServer", 25, 26, [started(RESTARTED), aborts(ONE)]),
    Case("YuktaQueueFull", 25, 26, [started(RESTARTED), refusals("queue_full", ONE)], {"reason": "queue_full"}),
    Case("YuktaQueueTimeout", 25, 26, [started(RESTARTED), series("yukta_session_rejected_total", ONE, **LATE)], LATE),
    Case("YuktaStateDropped", 25, 26, [started(RESTARTED), series("yukta_tracker_dropped_total", ONE, type="state")]),
    Case("YuktaStateDropped", 1, 2, [series("yukta_tracker_dropped_total", f"0 0 0 {ONE}", type="state")]),
    Case("YuktaLogLinesDropped", 9, 11, [series("yukta_tracker_dropped_total", RISING, type="log")]),
]


def firing(minute, *label_sets):
    samples = [
        {"labels": "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}", "value": 1}
        for labels in label_sets
    ]
    expression = 'sum without (alertstate, severity) (ALERTS{alertstate="firing"})'
    return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": samples}


@pytest.fixture
def promtool(tmp_path):
    def check(inputs, expectations):
        test = {"interval": "30s", "input_series": inputs + NEIGHBOURS, "promql_expr_test": expectations}
        file = tmp_path / "test.yaml"
        file.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "evaluation_interval": "30s", "tests": [test]}))
        run(prometheus_program("promtool"), "test", "rules", file)

    return check


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.alert)
def test_an_alert_fires_in_time_and_for_its_own_server(promtool, case):
    labels = {"alertname": case.alert, "namespace": "a", "yukta_server": "main", **case.labels}
    promtool(case.inputs, [firing(case.quiet), firing(case.firing, labels)])


def test_every_alert_and_every_refusal_reason_has_a_case():
    assert {case.alert for case in CASES} == set(alerts())
    assert {case.labels.get("reason") for case in CASES} - {None} == set(RefusalReason)


@pytest.mark.parametrize("successor", ["0x9 1x70", "0x10 1x70", "0x12 1x70"], ids=["overlap", "exact", "gap"])
def test_a_routine_handover_fires_nothing(promtool, successor):
    """Pod 0 leads for five minutes, is away for one, and returns as a standby with new counters."""
    away = "stale _"
    inputs = [
        series("up", "1x10 0 0 1x70"),
        series("up", ONE, pod=1),
        series("yukta_leader", f"1x10 {away} 0x70"),
        series("yukta_leader", successor, pod=1),
        series("yukta_operator_watched", ONE, kind="YuktaServer"),
        series("yukta_operator_limits_unapplied", "0x10 1 1 0x70"),
        started(f"-86400x10 {away} 350x70"),
        aborts(f"0x10 {away} 0x70"),
        refusals("not_leader", "0x9 20 40x70", pod=1),
        refusals("shutdown", f"0x9 3 {away} 0x70"),
        refusals("queue_full", f"50x10 {away} 0x70"),
        series("yukta_worker_backlog", "_x11 8 8 2x70", pod=1, pool="gpu"),
        series("yukta_pool_workers", "_x11 0 0 2x70", pod=1, pool="gpu"),
    ]
    promtool(inputs, [firing(minute) for minute in range(30)])


def test_the_alert_for_an_aborted_run_ends_and_a_failed_scrape_does_not_bring_it_back(promtool):
    values = "{0}x40 stale {0}x50".format
    labels = {"alertname": "YuktaRunCrashedServer", "namespace": "a", "yukta_server": "main"}
    expected = [firing(0, labels), firing(14, labels), *map(firing, range(16, 40))]
    promtool([started(values(-5)), aborts(values(1))], expected)


def test_each_alert_links_to_its_own_section_of_the_runbook():
    sections = re.findall(r"^### (.+)$", (REPOSITORY / "docs/runbook.md").read_text(), re.MULTILINE)
    assert sorted(sections) == sorted(alerts())
    for name, rule in alerts().items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"
