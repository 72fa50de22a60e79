"""A real Prometheus, with the rules as shipped, scrapes an overloaded server."""

import re
import subprocess

import aiohttp
import pytest
import yaml
from prometheus_client import REGISTRY

import yukta_operator.main  # noqa: F401  Registers the operator's metrics.
from tests.support.ports import free_port
from tests.support.prometheus import RULES, alerts, dashboard, prometheus_program
from tests.support.server import Api, chain, delay, eventually, session
from yukta.metrics import Metrics

VARIABLES = {"$namespace": "team", "$server": "main", "$__rate_interval": "1m"}
# The scene has no operator, and no node that is retried, is pushed back or drops messages.
SILENT = re.compile("yukta_operator_|yukta_node_retries|yukta_edge_dropped|yukta_throttle_push_backs")


def panel_queries():
    return [target["expr"] for panel in dashboard()["panels"] for target in panel.get("targets", ())]


def filled(query):
    return re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], query)


@pytest.fixture
async def prometheus(tmp_path):
    """A client of a Prometheus that scrapes its `target_port`."""
    port, target_port = free_port(), free_port()
    target = {"targets": [f"127.0.0.1:{target_port}"], "labels": {"namespace": "team", "yukta_server": "main"}}
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "yukta", "static_configs": [target]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen([prometheus_program("prometheus"), *flags], cwd=tmp_path) as process:
        try:
            async with aiohttp.ClientSession() as http:
                api = Api(http, f"http://127.0.0.1:{port}")
                api.target_port = target_port
                yield api
        finally:
            process.kill()


async def test_overload_fires_queue_full_and_fills_the_dashboard(prometheus, serve):
    async def query(expression):
        return (await prometheus.get("/api/v1/query", params={"query": filled(expression)})).data["result"]

    server = await serve({"yukta.metrics.port": prometheus.target_port})
    api = server.api
    placed = {"type": "MAPPER", "config": {"mapping": {"a": "1"}, "engine": {"placement": {"pool": "gpu"}}}}
    await api.apply(session("shop", quick=chain(), slow=chain(delay(600_000)), placed=chain(placed)))
    await eventually(lambda: query("count_over_time(yukta_leader[1m]) > 1"), interval_s=0.2)
    assert await query('ALERTS{alertstate="firing"}') == []

    await api.finished(await api.started("shop", "quick"))
    await api.started("shop", "placed")
    await api.set_limits(maxConcurrent=2, queueCapacity=3, throttles=[{"name": "vendor", "maxConcurrent": 1}])
    assert [(await api.start("shop", "slow")).status for _ in range(6)] == [202] * 4 + [429] * 2

    async def firing_under_overload():
        assert (await api.start("shop", "slow")).json["reason"] == "queue_full"
        return [each for each in (await prometheus.get("/api/v1/alerts")).data["alerts"] if each["state"] == "firing"]

    (alert,) = await eventually(firing_under_overload, interval_s=0.2)
    assert alert["labels"].items() >= {"alertname": "YuktaQueueFull", "reason": "queue_full"}.items()
    assert alert["annotations"]["summary"].startswith("team/main refuses starts")

    async def every_panel_has_data():
        await api.start("shop", "slow")
        empty = [each for each in panel_queries() if not await query(each) and not SILENT.search(each)]
        assert empty == []
        return True

    await eventually(every_panel_has_data, timeout_s=20, interval_s=0.2)

    for variable in dashboard()["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            params = {"match[]": filled(selector)}
            values = (await prometheus.get(f"/api/v1/label/{label}/values", params=params)).data
            assert values == [VARIABLES[f"${variable['name']}"]]


def test_queries_name_only_metrics_that_exist():
    suffixes = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
    families = [*Metrics().registry.collect(), *REGISTRY.collect()]
    exported = {family.name + suffix for family in families for suffix in suffixes.get(family.type, [""])}
    queries = " ".join([*panel_queries(), *(rule["expr"] for rule in alerts().values())])
    assert set(re.findall(r"\b(?:yukta|process)_\w+", queries)) - exported == {"yukta_server"}  # That one is a label.
