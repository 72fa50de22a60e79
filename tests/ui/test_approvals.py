"""The inbox, answering on a run's page, and a run that is undone."""

from playwright.async_api import expect

from tests.support.server import eventually, session
from tests.support.term import graph, wait_for_signal
from tests.ui.support import button, shows_status, sign_in

ASK = wait_for_signal(message="Pay <b>${payload}</b>?", key="payload", timeoutSeconds=86_400)
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload"}}
TOLD = {"type": "MAPPER", "config": {"mapping": {"to": "payload", "data": "metadata.signal.data"}}}
PAY = graph("in>each>ask>told>out", each=SPLIT, ask=ASK, told=TOLD)
KEYS = {"yukta.api-key": "admin-key", "yukta.api-keys": [{"name": "eve", "role": "VIEWER", "key": "viewer-key"}]}


def row(page, name):
    return page.locator(".approvals li").filter(has_text=f"Pay <b>{name}</b>?")


async def asked(api, names):
    await api.apply(session("shop", pay=PAY))
    run_id = await api.started("shop", "pay", names)

    async def all_wait():
        return len((await api.run(run_id))["approvals"]) == len(names)

    await eventually(all_wait)
    return run_id


async def test_an_approval_is_found_in_the_inbox_and_answered(serve, browser_page):
    server, page = await serve(KEYS), browser_page
    run_id, dialog = await asked(server.api, ["Ada", "Grace"]), page.get_by_role("dialog")
    await sign_in(page, server, "viewer-key", "#/inbox")
    await expect(row(page, "Grace")).to_contain_text("shop / pay")
    await expect(button(page, "Approve")).to_have_count(0)
    await button(page, "Sign out").click()

    await sign_in(page, server)
    await page.get_by_role("link", name="Inbox").click()
    await button(row(page, "Grace"), "Approve").click()
    await page.get_by_label("Data").fill("{")
    await button(dialog, "Approve").click()
    await expect(dialog).to_contain_text("The data is not JSON")
    await page.get_by_label("Data").fill(str(10**30 + 1))
    await button(dialog, "Approve").click()
    await expect(page.locator(".toast")).to_have_text("Your approval is stored")
    await expect(row(page, "Grace")).to_have_count(0)

    await row(page, "Ada").get_by_role("link", name=run_id).click()
    await expect(page.locator(".run-facts").first).to_contain_text("in (API_TRIGGER)")
    await button(row(page, "Ada"), "Approve").click()
    await button(dialog, "Approve").click()
    await shows_status(page, "SUCCESS")
    assert await server.api.results("shop", run_id) == [
        {"to": "Ada", "data": None},
        {"to": "Grace", "data": 10**30 + 1},
    ]
    await page.get_by_role("link", name="Inbox").click()
    await expect(page.locator(".empty")).to_contain_text("Nothing waits")


async def test_an_answer_that_comes_second_or_is_lost_is_reported_as_it_is(serve, browser_page):
    server, page = await serve(), browser_page
    run_id, dialog = await asked(server.api, ["Ada", "Grace"]), page.get_by_role("dialog")
    await sign_in(page, server, fragment="#/inbox?sessionId=shop")
    await button(row(page, "Ada"), "Reject").click()
    await server.api.post(f"/api/executions/{run_id}/signals/ask")
    await button(dialog, "Reject").click()
    await expect(dialog).to_contain_text("no longer waits")
    await expect(dialog).to_contain_text("This rejection was not stored.")
    await button(dialog, "Close").click()
    assert [each["key"] for each in (await server.api.run(run_id))["approvals"]] == ["Grace"]

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/signals/ask", lose_the_answer, times=1)
    await button(row(page, "Grace"), "Reject").click()
    await button(dialog, "Reject").click()
    await expect(dialog).to_contain_text("may or may not have been stored")
    assert "rejected" in (await server.api.finished(run_id))["error"]
    await button(dialog, "Reject").click()
    await expect(page.locator(".toast")).to_have_text("Your rejection is stored")


async def test_the_inbox_has_pages_and_fits_a_phone(serve, browser_page):
    server, page = await serve(), browser_page
    await asked(server.api, ["x" * 200] * 51)
    await page.set_viewport_size({"width": 360, "height": 740})
    await sign_in(page, server, fragment="#/inbox")
    await expect(page.locator(".approvals li")).to_have_count(50)
    await page.get_by_role("link", name="Next").click()
    await expect(page.locator(".approval-question")).to_have_text([f"Pay <b>{'x' * 200}</b>?"])
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360


async def test_a_run_shows_how_it_is_undone_and_by_which_runs(serve, browser_page):
    server, page = await serve(), browser_page
    book = {"type": "MAPPER", "config": {"mapping": {"seat": "1"}, "engine": {"compensate": "release"}}}
    work = graph("in>book>no", book=book, no={"type": "FAIL"})
    await server.api.apply(session("shop", work=work, release=graph("in>ask>out", ask=wait_for_signal())))
    run_id = await server.api.started("shop", "work")
    await sign_in(page, server, fragment=f"#/runs/{run_id}")
    await shows_status(page, "RUNNING", "PARKED", "CLEANING UP")
    await expect(page.locator(".page-head .danger")).to_have_text(["Kill"])
    await page.locator(".run-undoing li").filter(has_text="release").get_by_role("link").click()
    await expect(page.locator(".run-facts").first).to_contain_text(f"Cleans up after{run_id}")
    await button(page, "Reject").click()
    await button(page.get_by_role("dialog"), "Reject").click()
    await shows_status(page, "FAILURE")
    await page.get_by_role("link", name=run_id).click()
    await shows_status(page, "FAILURE", "CLEAN-UP FAILED")
    await expect(page.locator(".run-undoing")).to_contain_text("may not be undone")
    await page.get_by_role("link", name="Runs", exact=True).click()
    await expect(page.locator(".run-parent")).to_have_text(f"Cleans up after {run_id}")
