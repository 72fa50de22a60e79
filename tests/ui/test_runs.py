"""The pages of runs and sessions, in Chromium."""

import json
import random
from itertools import combinations
from urllib.parse import quote

from playwright.async_api import expect

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.ui.support import SAY, TALKING_NODES, button, confirmed, node, shows_status, sign_in

MARKUP = "<img src=x onerror=alert(1)> ?#%&"
RED = "\x1b[31m"


async def follows_new_run(page, api, earlier):
    """The id of the run that the page has gone on to, which must stem from `earlier`."""
    await expect(page.locator(".run-facts").get_by_role("link", name=earlier)).to_be_visible()
    run_id = page.url.rpartition("/")[2]
    assert (await api.run(run_id))["restartOf"] == earlier
    return run_id


async def test_a_run_is_followed_from_the_queue_to_its_results(serve, ledger, browser_page):
    page, server = browser_page, await serve({"yukta.execution.max-concurrent": 1}, nodes=[NODES, TALKING_NODES])
    await server.api.apply(session("shop", work=chain(SAY, ledger.gate())))
    holder = await server.api.started("shop", "work", {"lines": []})
    await sign_in(page, server, fragment="#/sessions")
    await page.get_by_role("link", name="shop", exact=True).click()

    await page.get_by_label("Payload").fill('{"lines": ')
    await button(page, "Start").click()
    await expect(page.get_by_role("alert")).to_contain_text("The payload is not JSON")
    await page.get_by_label("Payload").fill('{"lines": ["packing", "sent"], "order": 9007199254740993}')
    await button(page, "Start").dblclick()

    await shows_status(page, "QUEUED")
    await expect(page.locator(".run-waiting")).to_contain_text("maxConcurrent")
    await expect(page.locator(".run-waiting").get_by_role("link")).to_have_text(holder)
    await node(page, "in").click()
    await page.keyboard.press("ArrowRight")
    ledger.release(await ledger.visit(0))

    await expect(node(page, "step2")).to_have_attribute("data-status", "RUNNING")
    await expect(page.locator(".log-line")).to_contain_text(["packing", "sent"])
    await expect(page.locator(".run-waiting")).to_have_count(0)
    await page.get_by_label("Filter the log").fill("PACK")
    await expect(page.locator(".log-line:visible")).to_have_count(1)
    await node(page, "step1").focus()
    ledger.release(await ledger.visit(1))

    await shows_status(page, "SUCCESS")
    await expect(page.locator(".result")).to_contain_text('"order": 9007199254740993')
    await expect(page.locator(".node-detail h3")).to_have_text("step1")
    await expect(node(page, "step1")).to_be_focused()
    assert len((await server.api.get("/api/executions")).data) == 2


async def test_a_run_is_steered_and_recovered(serve, ledger, browser_page):
    page, server = browser_page, await serve(nodes=[NODES])
    api = server.api
    await api.apply(session("shop", work=chain(ledger.gate(), ledger.gate())))
    first = await api.started("shop", "work")
    await sign_in(page, server, fragment=f"#/runs/{first}")

    await button(page, "Pause").click()
    await shows_status(page, "RUNNING", "PAUSED")
    await expect(button(page, "Resume")).to_be_focused()
    await page.keyboard.press("Enter")
    await shows_status(page, "RUNNING")

    ledger.release(await ledger.visit(0))
    ledger.release(await ledger.visit(1), error="out of stock")
    await expect(node(page, "out")).to_have_attribute("data-status", "UPSTREAM_FAILED")
    await node(page, "step2").click()
    await expect(page.locator(".node-detail")).to_contain_text("out of stock")
    await confirmed(page, "Restart from here")
    second = await follows_new_run(page, api, first)
    assert (await ledger.visit(2)).node_id == "step2"
    await expect(node(page, "step1").locator(".node-status")).to_have_text("success · replayed")

    await server.restart()
    await shows_status(page, "ABORTED")
    await button(page, "Recover").click()
    third = await follows_new_run(page, api, second)
    await confirmed(page, "Cancel run")
    await shows_status(page, "CANCELLED")

    await confirmed(page, "Restart")
    fourth = await follows_new_run(page, api, third)
    await ledger.holding(1, fourth)
    await confirmed(page, "Stop")
    await expect(page.get_by_text("Stop: accepted")).to_be_visible()
    ledger.open()
    await shows_status(page, "STOPPED")


async def test_markup_and_terminal_escapes_show_as_text(serve, browser_page):
    page, server = browser_page, await serve(nodes=[TALKING_NODES])
    workflows = {MARKUP: chain(SAY | {"nodeId": MARKUP})}
    await server.api.apply(session(MARKUP, **workflows) | {"description": MARKUP, "tags": {MARKUP: MARKUP}})
    await sign_in(page, server, fragment="#/sessions")
    markup = page.locator("main img")

    await page.get_by_role("link", name=MARKUP, exact=True).click()
    await expect(page.get_by_role("heading", level=2, name=MARKUP)).to_be_visible()
    await expect(markup).to_have_count(0)
    await page.get_by_label("Payload").fill(json.dumps({"lines": [RED + MARKUP]}))
    await button(page, "Start").click()

    await expect(page.locator(".log-line")).to_contain_text(rf"{MARKUP} \x1b[31m{MARKUP}")
    await expect(page.locator(".result")).to_contain_text(rf"\u001b[31m{MARKUP}")
    await page.get_by_role("button", name=f"{MARKUP}, SAY, SUCCESS").click()
    await expect(markup).to_have_count(0)
    first = page.url.rpartition("/")[2]
    await confirmed(page, "Restart from here")
    await follows_new_run(page, server.api, first)

    await page.goto(f"{server.url}/ui/#/runs?sessionId={quote(MARKUP)}")
    await expect(page.locator("tbody").get_by_role("link", name=f"{MARKUP} / {MARKUP}")).to_have_count(2)
    await expect(markup).to_have_count(0)


async def test_a_viewer_searches_and_pages_but_cannot_steer(serve, browser_page):
    viewer = {"name": "eve", "key": "a-key-that-only-reads", "role": "VIEWER"}
    page, server = browser_page, await serve({"yukta.api-key": "a-key-that-does-all", "yukta.api-keys": [viewer]})
    api = server.api
    await api.apply(
        session("shop", plain=chain(), split=chain({"type": "SPLITTER", "config": {"itemsPath": "payload.n"}}))
    )
    await sign_in(page, server, viewer["key"], "#/runs")
    await expect(page.get_by_text("No runs yet")).to_be_visible()

    long = await api.started("shop", "split", {"n": [{"item": number} for number in range(60)]})
    failed = (await api.finished(await api.started("shop", "split")))["executionId"]
    for _ in range(50):
        await api.started("shop", "plain")
    rows = page.locator("tbody tr")
    await expect(rows).to_have_count(50)
    await page.get_by_role("link", name="Older").click()
    await expect(rows).to_contain_text([failed, long])
    await page.get_by_label("Status").select_option("FAILURE")
    await button(page, "Search").click()
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text(failed)
    await page.get_by_label("Workflow").fill("plain")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("No run matches")).to_be_visible()

    await page.get_by_label("Run id").fill(long)
    await page.keyboard.press("Enter")
    await expect(page.locator(".result")).to_have_count(50)
    await button(page, "Next").click()
    await expect(page.locator(".result pre")).to_contain_text([f'"item": {number}' for number in range(50, 60)])
    await button(page, "Previous").click()
    await expect(page.locator(".result")).to_have_count(50)
    await expect(button(page, "Restart")).to_have_count(0)
    await page.get_by_role("link", name="shop / split").click()
    await expect(page.get_by_text("needs the role OPERATOR")).to_be_visible()

    await eventually(lambda: deleted(api, "shop"))
    await page.go_back()
    await expect(page.get_by_text("has been deleted")).to_be_visible()
    await expect(page.locator(".node")).to_have_count(3)
    await page.goto(f"{server.url}/ui/#/runs/nothing")
    await expect(page.get_by_role("alert")).to_contain_text("nothing")


async def deleted(api, session_id):
    return (await api.delete(f"/api/sessions/{session_id}")).status == 200


async def test_the_largest_graphs_run_left_to_right_without_overlap(serve, browser_page):
    page, server = browser_page, await serve()
    chance = random.Random(7)
    deep = chain(*[{"type": "FILTER", "config": {"condition": "true"}}] * 498)
    ids = [one["nodeId"] for one in deep["nodes"]]
    pairs = list(combinations(ids, 2))
    shapes = {
        "deep": {(edge["source"], edge["target"]) for edge in deep["edges"]} | set(chance.sample(pairs, 1500)),
        "tangled": {pair for one in ids[1:-1] for pair in [("in", one), (one, "out")]}
        | set(chance.sample(pairs, 1000)),
    }
    workflows = {
        name: deep | {"edges": [{"source": a, "target": b} for a, b in sorted(edges)]} for name, edges in shapes.items()
    }
    await server.api.apply(session("big", **workflows))
    await sign_in(page, server, fragment="#/sessions/big")

    for name, edges in shapes.items():
        await page.locator(".workflow-tabs").get_by_text(name).click()
        await expect(page.locator("h2", has_text=name)).to_be_visible()
        await expect(page.locator(".edge")).to_have_count(len(edges))
        measure = "rects => rects.map(rect => rect.getBoundingClientRect().toJSON())"
        boxes = dict(zip(ids, await page.locator(".node rect").evaluate_all(measure), strict=True))
        assert all(boxes[source]["right"] < boxes[target]["left"] for source, target in edges)
        for a, b in combinations(boxes.values(), 2):
            assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
