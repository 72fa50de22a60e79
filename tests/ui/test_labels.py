"""The list of runs: labels, keys, and acting on all that match."""

from playwright.async_api import expect

from tests.support.server import chain, session
from tests.ui.support import button, confirmed, sign_in

ODD = "<b>a & b=c</b>"


async def test_runs_are_found_by_label_and_stopped_and_restarted_together(serve, browser_page):
    server, page = await serve(), browser_page
    api = server.api
    await api.apply(session("shop", nap=chain({"type": "SLEEP", "config": {"duration": "1h"}})))
    other = await api.started("shop", "nap", concurrencyKey="bed", idempotency_key="once")
    for size in ("small", "large", "large"):
        await api.started("shop", "nap", labels={"team": ODD, "size": size})
    rows, report = page.locator(".run-list tbody tr"), page.locator(".run-bulk-report")

    await sign_in(page, server, fragment="#/runs")
    await expect(rows).to_have_count(4)
    await expect(button(page, "Stop all")).to_have_count(0)
    await page.get_by_role("link", name="key: bed").click()
    await expect(page.get_by_label("Concurrency key")).to_have_value("bed")
    await page.get_by_label("Concurrency key").fill("")
    await page.get_by_label("Idempotency key").fill("once")
    await button(page, "Search").click()
    await page.wait_for_url("**/runs?idempotencyKey=once")
    await expect(rows).to_contain_text([other])
    await expect(rows).to_have_count(1)
    await page.get_by_role("link", name="Clear").click()
    await page.get_by_role("link", name=f"team={ODD}").first.click()
    await expect(rows).to_have_count(3)
    await page.get_by_label("Label").nth(1).fill("size=large")
    await button(page, "Search").click()
    await expect(rows).to_have_count(2)

    await button(page, "Stop all").click()
    await expect(page.get_by_role("dialog")).to_contain_text("Stop 2 runs?")
    await button(page, "Cancel").click()
    await confirmed(page, "Cancel all")
    await expect(report).to_have_text("2 accepted, 0 refused")
    await expect(rows.locator(".badge")).to_have_text(["CANCELLED"] * 2)
    assert len((await api.get("/api/executions?status=RUNNING")).data) == 2

    await api.post("/api/admin/drain")
    await confirmed(page, "Restart all")
    await expect(report.get_by_role("cell", name="draining", exact=True)).to_have_count(2)
    await api.delete("/api/admin/drain")
    await confirmed(page, "Restart all")
    await expect(rows).to_have_count(4)
    await button(page, "Restart all").click()
    await expect(report).to_have_text("No run to restart, 2 done already")
