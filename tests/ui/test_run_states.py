"""The pages of runs say what is so, in the states where that is hardest."""

import json
import re
from itertools import combinations, pairwise

import pytest
from playwright.async_api import expect

from tests.support.ledger import NODES
from tests.support.server import chain, session
from tests.ui.support import SAY, TALKING_NODES, button, confirmed, node, shows_status, sign_in

BOXES = "all => all.map(one => one.getBoundingClientRect().toJSON())"
PASS = {"type": "FILTER", "config": {"condition": "true"}}
# It fails on a payload with no list.
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.absent"}}


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def calling(node_id, workflow_id):
    return {"nodeId": node_id, "type": "SUB_WORKFLOW", "config": {"workflowId": workflow_id}}


def long_id(number):
    return f"reconcile-customer-invoices-{number:02}-with-the-general-ledger"


def long_workflow(fatal):
    """40 nodes. The first step fails and the third tolerates it; with `fatal`, a late one fails too."""
    steps = [PASS | {"nodeId": long_id(number)} for number in range(38)]
    steps[0] |= SPLIT
    steps[2] |= {"config": PASS["config"] | {"engine": {"trigger": "ALL_DONE"}}}
    if fatal:
        steps[33] |= SPLIT
    workflow = chain(*steps)
    workflow["edges"].append({"source": "in", "target": long_id(2)})
    return workflow


async def open_run(page, run_id):
    await page.evaluate("id => location.hash = `#/runs/${id}`", run_id)
    await expect(page.locator(".run-id code")).to_have_text(run_id)


async def offers(page, *names):
    await expect(page.locator("main > .page-head button")).to_have_text(list(names))


async def test_children_stops_and_waits(serve, ledger, browser_page):
    page, server = browser_page, await serve({"yukta.execution.max-concurrent": 1}, nodes=[NODES, TALKING_NODES])
    api = server.api
    family = chain(calling("first", "plain"), calling("second", "work"))
    await api.apply(session("shop", plain=chain(), work=chain(ledger.gate()), family=family, say=chain(SAY)))
    parent = await api.started("shop", "family")
    child = (await ledger.visit(0)).run_id
    queued = await api.started("shop", "say", {"lines": []})
    await api.post(f"/api/executions/{queued}/pause")
    await sign_in(page, server, fragment=f"#/runs/{parent}")

    await node(page, "second").click()
    await expect(page.locator(".children li")).to_have_text([f"RUNNING{child}"])
    await page.locator(".children").get_by_role("link", name=child).click()
    await expect(page.locator(".run-id code")).to_have_text(child)
    for action, warning in [
        ("Restart", "is cancelled. That fails its parent too, unless the node second there retries"),
        ("Restart", "The new run will have no parent"),
        ("Kill", "That fails its parent too"),
    ]:
        await button(page, action).click()
        await expect(page.get_by_role("dialog")).to_contain_text(warning)
        await page.keyboard.press("Escape")
        await expect(page.locator("dialog")).to_have_count(0)
    await page.get_by_role("link", name=parent).click()
    await expect(page.locator(".node-detail h3")).to_have_text("second")

    await confirmed(page, "Stop")
    await shows_status(page, "RUNNING", "STOPPING")
    await page.reload()
    await shows_status(page, "RUNNING", "STOPPING")
    await offers(page, "Restart", "Cancel run", "Kill")

    await page.get_by_role("link", name="List them").click()
    await expect(page.locator(".run-parent")).to_have_text([f"Child of {parent} at {at}" for at in ("second", "first")])
    await page.get_by_label("Child of").clear()
    await page.get_by_label("Child runs").select_option("Hidden")
    await button(page, "Search").click()
    await expect(page.locator("tbody .mono")).to_have_text([queued, parent])
    await expect(page.locator("tbody .badge")).to_have_text(["QUEUED", "PAUSED", "RUNNING", "STOPPING"])

    await open_run(page, queued)
    await shows_status(page, "QUEUED", "PAUSED")
    await server.kill()
    await expect(page.get_by_role("alert").first).to_contain_text("This is the run as it was at")
    await expect(page.get_by_text("Lines may be missing")).to_be_visible()
    await button(page, "Resume").click()
    await expect(page.get_by_text("Resume may or may not have taken effect")).to_be_visible()

    server.nodes = [NODES]
    await server.start()
    await shows_status(page, "QUEUED", "PAUSED", "WAITING")
    await expect(page.locator(".run-waiting")).to_contain_text("SAY")
    await expect(page.locator(".run-waiting")).to_contain_text("check the server's --nodes")
    await expect(page.get_by_text("This is the run as it was at")).to_have_count(0)


async def test_a_long_graph_a_long_log_and_exact_values(serve, ledger, browser_page):
    page, server = browser_page, await serve(nodes=[NODES, TALKING_NODES])
    api = server.api
    talk = chain(SAY, ledger.gate(), SAY)

    await api.apply(session("shop", fatal=long_workflow(True), mild=long_workflow(False), talk=talk, echo=chain()))
    await sign_in(page, server, fragment="#/sessions/shop?workflow=echo")

    typed = '{"b": 3.10, "2": 2.0, "1": [-0.0, 1e-7, 18446744073709551617], "s": "a\\\\\\",{ :", "e": [{}, []]}'
    await page.get_by_label("Payload").fill(typed)
    async with page.expect_request("**/api/workflow/start") as start:
        await button(page, "Start").click()
    assert (await start.value).post_data.endswith(f'"payload":{typed}}}')
    assert await page.locator(".result pre").text_content() == json.dumps(json.loads(typed), indent=2)

    failed, mild = [(await api.finished(await api.started("shop", name)))["executionId"] for name in ("fatal", "mild")]
    await open_run(page, mild)
    await expect(page.get_by_role("button", name=f"{long_id(0)}, SPLITTER, FAILURE, tolerated")).to_be_visible()
    await expect(page.locator(".node-detail")).to_have_count(0)
    await open_run(page, failed)
    await expect(page.locator(".node-detail h3")).to_have_text(long_id(33))
    await expect(page.locator(".node[aria-pressed=true]")).to_be_in_viewport(ratio=1)
    labels = await page.locator(".node-id").all_text_contents()
    assert labels[1:-1] == [f"…r-invoices-{number:02}-with…" for number in range(38)]
    await button(page, "Fit").click()
    room, *boxes = await page.locator(".graph-viewport, .node rect").evaluate_all(BOXES)
    assert min(box["width"] for box in boxes) >= 176 * 0.75 - 1
    assert all(room["left"] < box["left"] and box["right"] < room["right"] for box in boxes)
    assert max(box["bottom"] for box in boxes) < room["bottom"]
    assert all(a["right"] < b["left"] or a["bottom"] < b["top"] for a, b in pairwise(boxes))
    await button(page, "Fit").click()
    await page.set_viewport_size({"width": 390, "height": 900})
    await button(page, "Fit").click()
    room, chosen = await page.locator(".graph-viewport, .node[aria-pressed=true]").evaluate_all(BOXES)
    assert room["top"] < chosen["top"] and chosen["bottom"] < room["bottom"]
    alike = [f"{'x' * 20}{a}{'y' * 20}{b}{'z' * 20}{c}{'x' * 20}" for a in "12" for b in "12" for c in "12"]
    shorten = "async names => [...(await import('./labels.js')).labelsFor(names, 20).values()]"
    assert len({label for label in await page.evaluate(shorten, alike) if len(label) <= 20}) == 8

    talking = await api.started("shop", "talk", {"lines": ["word " * 40], "times": 2000})
    await open_run(page, talking)
    log, last = page.get_by_role("log"), page.locator(".log-line:last-child")

    async def shows_the_last_of(count):
        await page.wait_for_function("count => document.querySelector('.log')?.childElementCount === count", arg=count)
        await log.evaluate("log => log.scrollIntoView()")
        await expect(last).to_be_in_viewport()

    await shows_the_last_of(2000)
    await log.evaluate("log => log.scrollTop = 0")
    await button(page, "Newest ↓").click()
    await button(page, "Kill").click()
    ledger.open()
    await shows_the_last_of(4000)
    await api.finished(talking)
    await button(page, "Confirm").click()
    await expect(page.get_by_text("Kill had no effect: the run has ended SUCCESS")).to_be_visible()
    await page.reload()
    await shows_the_last_of(4000)

    await page.evaluate("location.hash = '#/runs?since=2020-01-01T10:00:30Z'")
    await expect(page.locator("tbody tr")).to_have_count(4)
    for width in (320, 360, 390, 430, 700):
        await page.set_viewport_size({"width": width, "height": 800})
        form, *parts = await page.locator(".run-filters, .run-filters :is(input, select, button)").evaluate_all(BOXES)
        assert not any(overlap(a, b) for a, b in combinations(parts, 2))
        assert max(part["right"] for part in parts) <= form["right"] + 1 < width
        since, until = await page.locator(".run-filters [type=datetime-local]").evaluate_all(BOXES)
        assert min(since["width"], until["width"]) > 200
    await page.get_by_label("Status").select_option("FAILURE")
    await button(page, "Search").click()
    await expect(page).to_have_url(f"{server.url}/ui/#/runs?status=FAILURE&since=2020-01-01T10%3A00%3A30Z")


@pytest.mark.long
async def test_a_lost_answer_a_refused_stream_and_a_wrong_clock(serve, ledger, browser_page):
    page, server = browser_page, await serve({"yukta.restart.auto-resume": True}, nodes=[NODES])
    constant = {
        "nodeId": "call",
        "type": "SUB_WORKFLOW",
        "config": {"workflowId": "plain", "payload": {"b": 2.0, "1": 0}},
    }
    await server.api.apply(session("shop", work=chain(constant, ledger.gate(onError="CONTINUE")), plain=chain()))
    await page.clock.set_system_time("2050-01-01")
    await sign_in(page, server, fragment="#/sessions/shop?workflow=work")
    await node(page, "call").click()
    await expect(page.locator(".json")).to_contain_text('"payload": { "b": 2.0, "1": 0 }')

    async def lose_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/api/workflow/start", lose_answer, times=1)
    await page.route("**/status/stream", lambda route: route.fulfill(status=429, json={"message": "Too many streams"}))
    await button(page, "Start").click()
    await expect(page.get_by_text("The run may have been accepted")).to_be_visible()
    visit = await ledger.visit(0)
    await button(page, "Start").click()
    await expect(page.locator(".run-id code")).to_have_text(visit.run_id)
    await expect(page.locator(".run-facts div", has_text="Elapsed")).to_have_text(re.compile(r"\d m?s$"))

    ledger.release(visit, error="out of stock")
    await shows_status(page, "SUCCESS")
    await expect(node(page, "step2").locator(".node-status")).to_have_text("success · 1 failed")

    stranded = await server.api.started("shop", "work")
    await ledger.visit(1)
    server.nodes = []
    await server.restart()
    await open_run(page, stranded)
    await shows_status(page, "RUNNING", "WAITING")
    await expect(page.locator(".run-waiting")).to_contain_text("GATE")
