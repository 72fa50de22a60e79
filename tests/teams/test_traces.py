"""Traces, as Jaeger shows them and as they arrive over OTLP."""

import json
import subprocess
from collections import Counter

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.ledger import NODES
from tests.support.ports import free_port
from tests.support.server import chain, delay, eventually, session
from tests.support.tools import CACHE, conda_programs
from tests.support.worker import placed

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
QUICKLY = {"OTEL_BSP_SCHEDULE_DELAY": "20"}


@pytest.fixture
async def jaeger(tmp_path):
    """Its build is older than OTLP, and takes the spans in Zipkin's form."""
    program = conda_programs(CACHE / "jaeger", "jaeger-all-in-one") / "jaeger-all-in-one"
    listeners = ["admin.http", "collector.zipkin", "collector.grpc-server", "collector.http-server", "http-server"]
    listeners += ["query.http-server", "query.grpc-server"]
    at = {name: f"127.0.0.1:{free_port()}" for name in listeners}
    flags = [f"--{name}.host-port={address}" for name, address in at.items()]
    for name in ("jaeger-binary", "jaeger-compact", "zipkin-compact"):
        flags.append(f"--processor.{name}.server-host-port=127.0.0.1:0")
    with open(tmp_path / "jaeger.log", "w") as log, subprocess.Popen([program, *flags], stderr=log) as process:
        zipkin = f"http://{at['collector.zipkin']}/api/v2/spans"
        await eventually(lambda: '"status":"ready"' in (tmp_path / "jaeger.log").read_text())
        yield (
            QUICKLY | {"OTEL_TRACES_EXPORTER": "zipkin", "OTEL_EXPORTER_ZIPKIN_ENDPOINT": zipkin},
            at["query.http-server"],
        )
        process.kill()


async def start(api, workflow_id, payload=None, flags="01"):
    body = {"sessionId": "shop", "workflowId": workflow_id, "payload": payload}
    return (await api.post("/api/workflow/start", body, headers={"traceparent": f"00-{TRACE}-{CALLER}-{flags}"})).data


async def test_one_trace_goes_from_the_caller_through_the_queue_a_worker_a_child_and_a_takeover(
    serve, worker, jaeger, ledger, service, postgres_url
):
    env, query = jaeger
    options = {"nodes": [NODES], "database_url": postgres_url, "env": env}
    first = await serve({"yukta.restart.auto-resume": True}, **options)
    second = await serve({"yukta.restart.auto-resume": True}, until="ready", **options)
    await worker(first, second, env=env)
    call = {"type": "HTTP_REQUEST", "config": {"url": service.url}}
    nap, child = (
        {"type": "SLEEP", "config": {"duration": "700ms"}},
        {"type": "SUB_WORKFLOW", "config": {"workflowId": "inner"}},
    )
    await first.api.apply(session("shop", outer=chain(nap, child), inner=chain(placed(call), ledger.gate("gate"))))
    await first.api.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    run_id = (await start(first.api, "outer"))["executionId"]
    await first.api.set_limits(sessions=[])

    async def spans(*wanted):
        async with aiohttp.ClientSession() as http, http.get(f"http://{query}/api/traces/{TRACE}") as answer:
            [trace] = json.loads(await answer.text()).get("data") or [{"spans": []}]
        return set(wanted) <= {span["operationName"] for span in trace["spans"]} and trace

    await ledger.holding(1)
    await eventually(lambda: spans("step1", "HTTP_REQUEST"))
    await first.kill()
    ledger.passes = lambda visit: True
    await second.leading()
    assert (await second.api.finished(run_id))["traceId"] == TRACE

    trace = await eventually(lambda: spans("run outer"))
    names = {span["spanID"]: span["operationName"] for span in trace["spans"]} | {CALLER: "caller"}
    tree = {(names[span["references"][0]["spanID"]], span["operationName"]) for span in trace["spans"]}
    assert tree >= {
        ("caller", "run outer"),
        *(("run outer", name) for name in ("queue", "wait for sleep", "parked", "step2", "takeover")),
        ("step2", "run inner"),
        *(("run inner", name) for name in ("step1", "gate", "takeover")),
        ("step1", "HTTP_REQUEST"),
    }
    by_name = {span["operationName"]: span for span in trace["spans"]}
    assert {tag["key"]: tag["value"] for tag in by_name["queue"]["tags"]}["yukta.limit"] == "sessions[].hold"
    assert by_name["wait for sleep"]["duration"] >= 690_000
    assert trace["processes"][by_name["HTTP_REQUEST"]["processID"]]["serviceName"] == "yukta-worker"
    assert service.requests[0]["traceparent"] == f"00-{TRACE}-{by_name['HTTP_REQUEST']['spanID']}-01"


async def test_over_otlp_a_fan_out_is_bounded_and_the_callers_sampling_is_kept(serve):
    seen = Counter()

    async def receive(request):
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            seen.update(span.name for scope in resource.scope_spans for span in scope.spans)
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", receive)
    async with TestServer(app) as collector:
        api = (await serve(env=QUICKLY | {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.port}"})).api
        fan = chain(
            {"type": "SPLITTER", "config": {"itemsPath": "payload"}},
            {"type": "MAPPER", "config": {"mapping": {"a": "1"}}},
        )
        await api.apply(session("shop", fan=fan, quiet=chain(delay(1))))
        await api.finished((await start(api, "quiet", flags="00"))["executionId"])
        await start(api, "fan", list(range(1000)))
        await eventually(lambda: seen["run fan"])
    assert seen == {"run fan": 1, "step1": 1, "step2": 64}


async def test_a_collector_that_is_down_holds_up_nothing_and_off_there_is_no_trace(serve):
    down = await serve(env=QUICKLY | {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"})
    for server, trace_id in ((down, TRACE), (await serve(), None)):
        await server.api.apply(session("shop", work=chain(delay(1))))
        run = await server.api.finished((await start(server.api, "work"))["executionId"])
        assert (run["status"], run["traceId"]) == ("SUCCESS", trace_id)
    assert await down.terminate() == 0
