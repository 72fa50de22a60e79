import asyncio
import logging
import os
import threading
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import BaseModel

from tests.support.term import graph, sleep, wait_for_signal
from tests.support.tools import REPOSITORY
from yukta.contracts.errors import BadInput, Conflict, NotFound
from yukta.testing import Harness, Stuck, make_context

BEGAN = datetime(2030, 1, 1, tzinfo=UTC)
EACH = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}


def harness(work, others=None, **options):
    return Harness({"sessionId": "shop", "workflows": {"work": work, **(others or {})}}, now=BEGAN, **options)


def call(url="http://127.0.0.1:1/", **engine):
    return {"type": "HTTP_REQUEST", "config": {"url": url, "engine": engine}}


def one(node):
    return graph("in>a>out", a=node)


def elapsed_s(yukta):
    return (yukta.now - BEGAN).total_seconds()


def fail(payload, ctx):
    raise ValueError("no luck")


@pytest.fixture(autouse=True)
def no_faults(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.mark.parametrize(
    ("node", "seconds"),
    [
        (sleep("3d"), 3 * 86_400),
        ({"type": "DELAY", "config": {"delayMs": 90_000}}, 90),
        ({"type": "DELAY", "config": {"delayMs": 90_000, "engine": {"placement": {}}}}, 90),
        ({"type": "DELAY", "config": {"delayMs": 90_000, "engine": {"throttle": "any"}}}, 90),
    ],
)
def test_a_wait_ends_at_its_millisecond(node, seconds):
    with harness(one(node)) as yukta:
        run = yukta.start("work", {"n": 1})
        yukta.advance(timedelta(seconds=seconds, milliseconds=-1))
        assert (run.status, run.results()) == ("RUNNING", [])
        yukta.advance("1ms")
        assert (run.status, run.results(), run.outputs("out")) == ("SUCCESS", [{"n": 1}], [{"n": 1}])


def test_retries_back_off_by_the_clock_and_a_dead_letter_is_an_output():
    times = []
    retry = {"maxAttempts": 3, "backoffMs": 600_000, "maxBackoffMs": 3_600_000}
    with harness(graph("in>a>out", "a:error>dead", a=call(retry=retry, onError="ROUTE"))) as yukta:
        yukta.replace("a", lambda payload, ctx: fail(times.append(elapsed_s(yukta)), ctx))
        run = yukta.start("work").wait()
        assert len(times) == 3 and times[0] == 0 and 600 <= times[2] == elapsed_s(yukta) <= 3600
        assert (run.outputs("a"), len(run.outputs("a", port="error"))) == ([], 1)
        assert any("no luck" in line for line in run.log())


def test_a_node_that_sleeps_times_out_by_the_clock():
    with harness(one(call(elementTimeoutMs=3_600_000))) as yukta:

        async def slow(payload, ctx):
            await asyncio.sleep(payload)
            return "late"

        yukta.replace("a", slow)
        assert (yukta.start("work", 3599).wait().results(), elapsed_s(yukta)) == (["late"], 3599)
        assert (yukta.start("work", 3601).wait().status, elapsed_s(yukta)) == ("FAILURE", 3599 + 3600)


def test_a_thread_that_blocks_times_out_or_is_named():
    release = threading.Event()
    with harness(one(call(elementTimeoutMs=50)), {"endless": one(call())}, timeout_s=2) as yukta:
        yukta.replace("a", lambda payload, ctx: release.wait())
        assert yukta.start("work").status == "FAILURE"
        with pytest.raises(Stuck, match="node 'a' is still at work"):
            yukta.start("endless")
        release.set()


async def test_an_async_test_s_service_is_called_in_no_time_and_with_a_secret():
    seen = []

    async def answer(request):
        seen.append(request.query["key"])
        await asyncio.sleep(0.1)
        return web.json_response(request.query["key"])

    app = web.Application()
    app.router.add_get("/", answer)
    async with TestServer(app, host="127.0.0.1") as site:
        node = call(f"http://127.0.0.1:{site.port}/?key=${{secret.bank.key}}", elementTimeoutMs=20_000)
        with harness(one(node), secrets={"bank.key": "hunter2"}) as yukta:
            run = await asyncio.to_thread(yukta.start, "work")
            assert (run.results()[0]["body"], seen, elapsed_s(yukta)) == ("[secret]", ["hunter2"], 0)
    assert "YUKTA_SECRET_BANK_KEY" not in os.environ


def test_a_schedule_ticks_for_each_night():
    with Harness(REPOSITORY / "examples/sessions/nightly.yaml", now="2030-01-01T00:00Z") as yukta:
        yukta.advance("3d")
        reports = [run.results() for run in yukta.runs("report")]
        assert reports == [[{"report": f"leeds/2030-01-0{day}T01:30:00.000Z"}] for day in (1, 2, 3)]


def test_caps_queue_timeouts_and_throttles_follow_the_clock():
    delay = one({"type": "DELAY", "config": {"delayMs": 600_000}})
    with harness(delay, limits={"maxConcurrent": 1, "queueTimeout": "15m"}) as yukta:
        *_, last = runs = [yukta.start("work") for _ in range(3)]
        assert (last.status, last.wait().status, elapsed_s(yukta)) == ("QUEUED", "TIMED_OUT", 900)
        assert [run.status for run in runs] == ["SUCCESS", "RUNNING", "TIMED_OUT"]
    work = graph("in>each>a>out", each=EACH, a=call(throttle="bank"))
    with harness(work, limits={"throttles": [{"name": "bank", "maxPerMinute": 1}]}) as yukta:
        yukta.replace("a", lambda payload, ctx: elapsed_s(yukta) // 60)
        assert yukta.start("work", {"items": [1, 2, 3]}).wait().results() == [0, 1, 2]


def test_a_producer_that_waits_for_a_sleeping_consumer_does_not_hold_the_clock():
    with harness(graph("in>a>nap>out", a=call(), nap={"type": "DELAY", "config": {"delayMs": 60_000}})) as yukta:

        def numbers(payload, ctx):
            yield from range(100)

        yukta.replace("a", numbers)
        assert (yukta.start("work").wait().results(), elapsed_s(yukta)) == ([*range(100)], 6000)


def test_wait_says_what_a_child_waits_for_though_a_schedule_keeps_ticking():
    parent = one({"type": "SUB_WORKFLOW", "config": {"workflowId": "ask"}})
    ticking = graph(
        "tick>nap>out", tick={"type": "SCHEDULE_TRIGGER", "config": {"intervalMs": 60_000}}, nap=sleep("1h")
    )
    with harness(parent, {"ask": graph("in>boss>out", boss=wait_for_signal()), "ticking": ticking}) as yukta:
        run = yukta.start("work")
        yukta.advance("2m")
        with pytest.raises(Stuck, match=r"cannot end by itself: .*'boss'.*signal"):
            run.wait()
        assert elapsed_s(yukta) == 120
        yukta.runs("ask")[0].signal("boss")
        assert run.status == "SUCCESS"


def test_wait_names_a_hold():
    with harness(one(sleep("1s")), limits={"sessions": [{"sessionId": "shop", "hold": True}]}) as yukta:
        run = yukta.start("work")
        with pytest.raises(Stuck, match=r"hold|held"):
            run.wait()
        run.stop()
        assert run.status == "CANCELLED"


@pytest.mark.parametrize(
    "node",
    [
        call(),
        sleep("1d"),
        wait_for_signal(),
        {"type": "MAPPER", "config": {"mapping": {"a": "1"}}},
        {"type": "SUB_WORKFLOW", "config": {"workflowId": "other"}},
        {"type": "ONLY_ON_A_WORKER", "config": {"engine": {"placement": {"pool": "gpu"}}}},
    ],
    ids=lambda node: node["type"],
)
def test_any_node_is_replaced_and_stays_so_after_a_crash(node):
    with harness(graph("in>nap>a>out", nap=sleep("1h"), a=node), {"other": one(call())}) as yukta:
        yukta.replace("a", lambda payload, ctx: payload + 1, workflow="work")
        yukta.replace("out", lambda payload, ctx: payload * 10)
        run = yukta.start("work", 1)
        yukta.crash()
        assert (run.wait().outputs("a"), run.results(), elapsed_s(yukta)) == ([2], [20], 3600)


def test_a_run_under_way_gets_a_later_replacement():
    with harness(graph("in>ask>a>out", ask=wait_for_signal(), a=call())) as yukta:
        run = yukta.start("work")
        yukta.replace("a", lambda payload, ctx: ctx.config["url"])
        with pytest.raises(Conflict, match="no run is under way"):
            yukta.replace("ask", fail)
        run.signal("ask")
        assert run.results() == ["http://127.0.0.1:1/"]


def test_a_replacement_sees_earlier_nodes_and_its_config_filled_in():
    node = call("http://127.0.0.1:1/${start.shop}/${payload}?${secret.unset}")
    with harness(graph("in>each>double>a>out", each=EACH, double=call(), a=node)) as yukta:
        yukta.replace("double", lambda payload, ctx: payload * 2)
        yukta.replace("a", lambda payload, ctx: [ctx.nodes["each"], ctx.start["more"], ctx.config["url"]])
        with pytest.raises(BadInput, match="'out' is not before this node"):
            yukta.replace("a", lambda payload, ctx: ctx.nodes["out"])
        run = yukta.start("work", {"items": [1, 2], "shop": "leeds", "more": 7})
        assert run.results() == [[n, 7, f"http://127.0.0.1:1/leeds/{2 * n}?${{secret.unset}}"] for n in (1, 2)]


def test_a_join_is_real_or_replaced():
    work = graph("in>a>both>out", "in>b>both", a=sleep("1h"), b=sleep("2h"), both={"type": "JOIN"})
    with harness(work) as yukta:
        assert yukta.start("work", 1).wait().results() == [{"a": 1, "b": 1}]
        yukta.replace("both", lambda payload, ctx: ctx.metadata["sourceNodeId"])
        assert yukta.start("work", 1).wait().results() == ["a", "b"]


def test_a_lone_context_serves_one_function():
    class Options(BaseModel):
        limit: int

    def check(payload, ctx):
        ctx.log(f"attempt {ctx.attempt} of {ctx.metadata['messageId']} in {ctx.run['workflowId']}")
        ctx.progress += 1
        return ctx.output([ctx.config.limit, ctx.start, ctx.nodes["before"]], port="big")

    log, options = [], Options(limit=5)
    ctx = make_context(config=options, start=1, nodes={"before": options}, message_id="m", progress=2, log=log)
    assert check(None, ctx) == ctx.output([5, 1, {"limit": 5}], port="big")
    assert (log, ctx.progress) == (["attempt 1 of m in test"], 3)
    assert (make_context().config, make_context().progress) == ({}, None)


def test_a_placed_node_runs_here():
    work = one({"type": "COUNT_WORDS", "config": {"engine": {"placement": {}}}})
    with harness(work, nodes=["examples.nodes"]) as yukta:
        assert yukta.start("work", {"text": "so it goes"}).status == "SUCCESS"
    with harness(work) as yukta:
        assert "name its module" in yukta.start("work").error


@pytest.mark.parametrize(
    ("resumes", "crashes", "status"), [(True, 2, "SUCCESS"), (True, 5, "ABORTED"), (False, 1, "ABORTED")]
)
def test_crashes_end_as_on_a_server(resumes, crashes, status):
    async def slow(payload, ctx):
        await asyncio.sleep(60)

    with harness(one(call()), settings={"yukta.restart.auto-resume": resumes}) as yukta:
        yukta.replace("a", slow)
        runs = [yukta.start("work") for _ in range(2)]
        for _ in range(crashes):
            yukta.crash()
        assert runs[0].wait().status == status


def test_logging_reaches_the_log_which_outlasts_a_year():
    level = logging.getLogger().level
    with harness(one(call())) as yukta:
        yukta.replace("a", lambda payload, ctx: logging.info("charged %d", 5))
        run = yukta.start("work")
        yukta.advance("365d")
        yukta.advance("1d")
        assert run.log() == ["charged 5"]
    assert logging.getLogger().level == level


def test_mistakes_are_named(tmp_path):
    (file := tmp_path / "shop.yaml").write_text(
        "sessionId: shop\nworkflows:\n  a:\n    nodes: [{nodeId: x, type: MAPER}]"
    )
    with pytest.raises(BadInput, match=r"shop.yaml:4:\d+: .*did you mean 'MAPPER'"):
        Harness(file)
    with pytest.raises(BadInput, match="unknown node type"), harness(one({"type": "NONE"})):
        pass
    with harness(graph("in>charge>out", charge=call())) as yukta:
        yukta.replace("charge", fail)
        run = yukta.start("work")
        for error, text, mistake in [
            (NotFound, "did you mean 'charge'", lambda: yukta.replace("chrage", fail)),
            (BadInput, r"\(payload, ctx\)", lambda: yukta.replace("charge", lambda payload: 1)),
            (BadInput, r"give that to start", lambda: yukta.replace("in", fail)),
            (NotFound, "did you mean 'work'", lambda: yukta.start("wrok")),
            (BadInput, "payload: it is not JSON", lambda: yukta.start("work", object())),
            (ValueError, "not a duration", lambda: yukta.advance("soon")),
            (ValueError, "cannot go back", lambda: yukta.advance(timedelta(-1))),
            (NotFound, "did you mean 'charge'", lambda: run.outputs("chrage")),
            (Conflict, "not stored", lambda: run.outputs("in")),
            (NotFound, "waits for a signal", lambda: run.signal("go")),
        ]:
            with pytest.raises(error, match=text):
                mistake()
    with pytest.raises(RuntimeError, match="inside its `with`"):
        run.wait()
    assert not [thread for thread in threading.enumerate() if thread.name == "yukta-harness"]
