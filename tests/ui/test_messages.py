"""What went through a run, on its page."""

import json

from playwright.async_api import expect

from tests.support.parcels import HEAVY, NODES, PARCELS, weighing
from tests.support.server import chain, session
from tests.ui.support import button, confirmed, node, shows_status, sign_in


async def test_the_input_that_failed_among_a_thousand_is_found_and_run_again(serve, browser_page):
    server, page = await serve(nodes=[NODES]), browser_page
    api = server.api
    await api.apply(session("shop", weigh=weighing()))
    run_id = (await api.finished(await api.started("shop", "weigh", PARCELS)))["executionId"]

    await sign_in(page, server, fragment=f"#/runs/{run_id}")
    await expect(page.locator(".message")).to_have_count(1)
    assert json.loads(await page.locator(".message-received .json").first.inner_text()) == HEAVY
    await expect(page.locator(".attempt-error")).to_contain_text(["parcel 731 is too heavy"] * 2)
    await button(page, "Later attempts").click()
    await expect(page.locator(".timeline [data-kind=FAILED]")).to_have_count(2)

    await page.get_by_label("Only failed").uncheck()
    await expect(page.locator(".message")).to_have_count(20)
    await button(page, "Later").click()
    await expect(page.locator(".message").first).to_contain_text('"id":20,')
    await page.get_by_label("Only failed").check()

    await api.apply(session("shop", weigh=weighing(most=100)))
    await confirmed(page, "Run it again")
    await shows_status(page, "SUCCESS")
    assert (await api.run(page.url.rpartition("/")[2]))["restartOf"] == run_id


async def test_a_payload_is_shown_on_request_and_run_again_and_a_skipped_node_is_drawn_so(serve, browser_page):
    server, page = await serve(), browser_page
    api = server.api
    workflow = chain({"type": "FILTER", "config": {"condition": "payload.n > 1"}})
    await api.apply(session("shop", sift=workflow))
    payload = {"n": 1, "big": 10**30 + 1, "note": "<img src=x>"}
    options = {"concurrencyKey": "k", "labels": {"team": "a&b"}}
    run_id = (await api.finished(await api.started("shop", "sift", payload, **options)))["executionId"]

    await sign_in(page, server, fragment=f"#/runs/{run_id}")
    await expect(node(page, "out").locator(".node-status")).to_have_text("success · skipped")
    await expect(page.locator(".node[data-skipped]")).to_have_count(1)
    await page.get_by_text("Payload", exact=True).click()
    await expect(page.locator(".run-payload .json")).to_contain_text("<img src=x>")
    await button(page, "Run again with this payload").click()
    field = page.get_by_label("Payload (JSON)")
    await field.fill((await field.input_value()).replace('"n": 1', '"n": 2'))
    await button(page, "Start").click()
    await expect(page.locator(".result")).to_have_count(1)
    await expect(page.locator("dialog")).to_have_count(0)
    again = page.url.rpartition("/")[2]
    assert await api.results("shop", again) == [payload | {"n": 2}]
    assert {name: value for name, value in (await api.run(again)).items() if name in options} == options
    await expect(page.get_by_role("link", name="team=a&b")).to_have_attribute("href", "#/runs?label=team%3Da%26b")
