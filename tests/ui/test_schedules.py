from playwright.async_api import expect

from tests.engine.test_schedules import scheduled
from tests.support.server import chain, session
from tests.ui.support import button, shows_status, sign_in


async def test_schedules_are_seen_paused_and_resumed(serve, browser_page):
    server, page = await serve(), browser_page
    api, name = server.api, "<b>report?"
    await sign_in(page, server)
    await page.get_by_role("link", name="Schedules").click()
    await expect(page.locator("main")).to_contain_text("No schedules yet")
    await api.set_limits(maxStartsPerMinute=1)
    workflows = {name: scheduled(cron="@yearly", zone="Europe/London"), "poll": scheduled(intervalMs=1000)}
    await api.apply(session("shop", **workflows))
    yearly, often = page.locator("tbody tr").first, page.locator("tbody tr").last
    await expect(yearly).to_contain_text(f"{name}shop · tick@yearlyEurope/London")
    await expect(often).to_contain_text("rate_limit")

    for action, paused in {"Pause": True, "Resume": False}.items():
        await button(page, f"{action} shop / {name} / tick").click()
        await expect(yearly.get_by_text("PAUSED")).to_have_count(int(paused))
        assert [each["paused"] for each in (await api.get("/api/schedules")).data] == [paused, False]

    await page.set_viewport_size({"width": 360, "height": 700})
    await expect(button(page, "Pause shop / poll / tick")).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360
    await button(page, "Pause shop / poll / tick").click()
    await expect(button(page, "Resume shop / poll / tick")).to_be_focused()
    await api.set_limits(maxStartsPerMinute=0)
    await api.post("/api/schedules/shop/poll/backfill", {"from": "2020-01-01", "to": "2020-01-01T00:00:01Z"})
    await often.locator("li", has_text="backfill").get_by_role("link").click()
    await shows_status(page, "SUCCESS")


async def test_a_run_is_started_for_later_and_says_why_it_waits(serve, browser_page):
    server, page = await serve(), browser_page
    await server.api.apply(session("shop", work=chain()))
    await sign_in(page, server)
    await page.goto(f"{server.url}/ui/#/sessions/shop")
    await page.get_by_label("Not before").fill("2900-01-01T09:30")
    await button(page, "Start").click()
    await expect(page.locator(".run-waiting")).to_contain_text("its startAt holds it until")
    await expect(page.locator(".run-waiting")).to_contain_text("joins the queue when it is due")
