from playwright.async_api import expect

from tests.support.hooks import SIGNED, hooked
from tests.support.server import session


async def test_a_workflow_shows_its_hook_s_url_and_what_is_wrong_with_it(serve, browser_page):
    server, page = await serve(), browser_page
    await server.api.apply(session("shop", push=hooked(**SIGNED, path="a-path-that-is-longer-than-a-phone-is-wide")))
    await page.goto(f"{server.url}/ui/#/sessions/shop")
    await expect(page.locator(".hook")).to_contain_text(f"{server.url}/hooks/shop/a-path-that")
    await expect(page.locator(".hook")).to_contain_text("define YUKTA_SECRET_HOOK")
    await page.set_viewport_size({"width": 360, "height": 800})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360
