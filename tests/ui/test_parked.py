"""A parked run, on every page that shows it."""

import re

from playwright.async_api import expect

from tests.support.server import chain, session
from tests.ui.support import button, node, shows_status, sign_in

NAP = chain({"type": "SLEEP", "config": {"duration": "${payload}"}})
CALL = chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "nap"}})


async def test_a_parked_run_is_shown_with_its_wait_and_without_a_slot(serve, browser_page):
    server, page = await serve(), browser_page
    api = server.api
    await api.apply(session("shop", nap=NAP, call=CALL, quick=chain()))
    sleeper = await api.started("shop", "nap", "400d30m")
    parent = await api.started("shop", "call", "3d30m")
    await api.finished(await api.started("shop", "quick"))

    await sign_in(page, server)
    await expect(page.locator(".chart .figure").nth(2)).to_have_text("2 with no slot")
    cells = page.locator(".usage table").first.locator("td:nth-child(-n+5)")
    await expect(cells).to_have_text([re.compile("^shop"), "no cap", "0", "0", "2"])
    await button(page, "Edit").click()
    await page.get_by_label("Parked, each session").fill("9")
    await button(page, "Add").first.click()
    await page.get_by_label("Session", exact=True).fill("shop")
    await page.get_by_label("Parked", exact=True).fill("2")
    await button(page, "Preview").click()
    await button(page, "Save").click()
    await expect(page.locator("#exceptions dd")).to_have_text("parked up to 2")
    limits = (await api.get("/api/scheduler/limits")).data
    assert (limits["maxParkedPerSession"], limits["sessions"][0]["maxParked"]) == (9, 2)

    await page.locator(".usage").get_by_role("link", name="2").click()
    await expect(page.get_by_label("Parked runs")).to_have_value("true")
    await expect(page.locator(".run-list .badge")).to_have_text(["RUNNING", "PARKED"] * 2)
    child_wait = re.compile(r"^its child run \S+ is parked until .+ \(in 3 d 0 h\)$")
    own_wait = re.compile(r"^node 'step1' holds a message until \d+ \w+ \d{4}, [\d:]+ \(in 400 d 0 h\)$")
    await expect(page.locator(".run-wait")).to_have_text([child_wait, own_wait])

    await page.get_by_role("link", name=sleeper).click()
    await shows_status(page, "RUNNING", "PARKED")
    until = (await api.get(f"/api/executions/{sleeper}")).data["waiting"]["until"]
    await expect(page.locator(".run-waiting li time")).to_have_attribute("datetime", until)
    await expect(page.locator(".run-waiting")).to_contain_text("holds no slot")
    await expect(node(page, "step1").locator(".node-status")).to_have_text("parked · 400 d 0 h left")
    await node(page, "step1").click()
    await expect(page.locator(".node-detail dd").last).to_have_text(own_wait)
    await button(page, "Kill").click()
    await expect(page.get_by_role("dialog")).to_contain_text("End this parked run now")
    await button(page, "Cancel").click()

    # The session is at its bound, so a third run waits on its slot until the parent makes room.
    third = await api.started("shop", "nap", "1h")
    await page.goto(f"{server.url}/ui/#/runs/{third}")
    await expect(page.locator(".run-waiting")).to_contain_text("it keeps its slot")
    await shows_status(page, "RUNNING")
    await api.post(f"/api/executions/{parent}/stop?mode=CANCEL")
    await shows_status(page, "RUNNING", "PARKED")
