from playwright.async_api import expect

from tests.support.server import chain, session
from tests.ui.support import sign_in

KEYS = {"yukta.api-key": "admin", "yukta.api-keys": [{"name": "guest", "role": "VIEWER", "key": "guest"}]}
MARKUP = '<img src=x onerror="window.hacked=1">'


async def edit(page, running):
    await page.get_by_role("button", name="Edit").click()
    await page.get_by_label("Running, in all").fill(running)
    await expect(page.get_by_role("button", name="Save")).to_be_disabled()
    await page.get_by_role("button", name="Preview").click()


async def test_raising_a_priority_and_then_a_limit_starts_queued_runs(browser_page, gated, ledger):
    page, server = browser_page, await gated(KEYS, maxConcurrent=1)
    await server.api.apply(session(MARKUP, work=chain(ledger.gate())))
    *_, last = [await server.api.started(MARKUP, "work") for _ in range(4)]
    await sign_in(page, server, "admin")
    queue = page.locator(".queue tbody tr")
    await expect(queue).to_have_count(3)
    await expect(queue.first).to_contain_text(f"{MARKUP} / work")
    await expect(queue.first).to_contain_text("maxConcurrent is 1")

    await page.get_by_label(f"Priority of {last}").fill("9")
    await page.keyboard.press("Enter")
    await expect(queue.first.get_by_label(f"Priority of {last}")).to_have_value("9")
    await edit(page, "2")
    await expect(page.get_by_text("1 would start now")).to_be_visible()
    await page.get_by_role("button", name="Save").click()

    await expect(queue).to_have_count(2)
    assert (await ledger.visit(1)).run_id == last
    await expect(page.locator(".audit")).to_contain_text("maxConcurrent: 1 → 2")
    assert await page.evaluate("window.hacked") is None


async def test_under_kubernetes_an_edit_is_an_override_and_a_viewer_has_no_levers(browser_page, gated):
    page, server = browser_page, await gated(KEYS)
    await server.api.put("/api/scheduler/limits?managedBy=team/main", {"maxConcurrent": 1})
    await sign_in(page, server, "admin")
    await edit(page, "5")
    await page.get_by_role("button", name="Save").click()

    await expect(page.locator(".limits")).to_contain_text("overrides maxConcurrent until")
    assert (await server.api.limits())["override"]["fields"] == {"maxConcurrent": 5}
    await page.get_by_role("button", name="End now").click()
    await expect(page.locator(".limits")).not_to_contain_text("overrides")
    assert (await server.api.limits())["maxConcurrent"] == 1

    await page.get_by_role("button", name="Sign out").click()
    await sign_in(page, server, "guest")
    await expect(page.locator(".limits")).to_contain_text("Read-only")
    await expect(page.locator(".server")).to_contain_text("Accepted")
    await expect(page.locator(".control button")).to_have_count(0)
