from playwright.async_api import expect

from tests.api.test_throttles import calling, in_force
from tests.support.server import session
from tests.ui.support import button, sign_in


async def test_a_throttle_is_added_watched_and_held_and_a_run_names_it(serve, browser_page):
    server, page = await serve(), browser_page
    api, name = server.api, "<b>vendor"
    await api.apply(session("shop", work=calling(name)))
    await sign_in(page, server)
    await expect(page.locator(".limits .notice")).to_contain_text("no limits define the throttle '<b>vendor'")
    await expect(page.locator(".throttles")).to_be_hidden()

    async def save(change):
        await button(page, "Preview").click()
        await expect(page.locator(".outcome li")).to_have_text(change)
        await button(page, "Save").click()
        await expect(page.locator("dialog")).to_have_count(0)

    await button(page, "Edit").click()
    await button(page, "Add").last.click()
    await page.get_by_label("Throttle", exact=True).fill(name)
    await save(["New throttle: none → <b>vendor"])
    await expect(page.locator(".throttles small")).to_have_text("no limits")

    await button(page, "Edit").click()
    await page.get_by_label("In flight").fill("1")
    await page.get_by_label("Only for").fill("shop, lab")
    await save([f"throttle {name}, In flight: 0 → 1", f"throttle {name}, Only for: all sessions → shop, lab"])
    assert await in_force(api) == [{"name": name, "maxConcurrent": 1, "sessions": ["shop", "lab"]}]
    runs = [await api.started("shop", "work") for _ in range(3)]

    await button(page, "Edit").click()
    await page.get_by_label("Hold").check()
    await page.get_by_label("Lasts").select_option("15m")
    await save([f"throttle {name}, Hold: off → on"])
    cells = [f"{name}in flight up to 1, for shop, lab", "", "1 of 1", "2", "on hold"]
    await expect(page.locator(".throttles td")).to_have_text(cells)
    await expect(page.locator("#overrides dd")).to_have_text("on hold")

    await page.goto(f"{server.url}/ui/#/runs/{runs[2]}")
    await expect(page.locator(".run-waiting li")).to_contain_text(f"throttle '{name}' is on hold")
