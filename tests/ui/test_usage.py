from playwright.async_api import expect

from tests.support.server import chain, delay, session
from tests.ui.support import button, sign_in


async def test_the_heaviest_session_stands_out_and_can_be_bounded(serve, browser_page):
    server, page = await serve(), browser_page
    api = server.api
    await api.set_limits(maxMemory="2Mi")
    for name, payload in (("calm", ""), ("calm", ""), ("hog", "x" * 900_000)):
        await api.apply(session(name, wait=chain(delay(600_000))))
        await api.started(name, "wait", payload)

    await sign_in(page, server)
    first = page.locator(".usage tbody tr").first
    await expect(first).to_have_class("heavy")
    await expect(first.get_by_role("link")).to_have_text("hog")
    await expect(first.locator(".load")).to_contain_text("% of memory")
    await button(page, "Memory").click()
    await expect(button(page, "Memory")).to_have_attribute("aria-pressed", "true")

    await button(page, "Edit").click()
    await page.get_by_label("Stored, each session").fill("1Gi")
    await button(page, "Add").first.click()
    await page.get_by_label("Session", exact=True).fill("hog")
    await page.get_by_label("Memory", exact=True).fill("256KB")
    await button(page, "Preview").click()
    await button(page, "Save").click()
    await expect(page.locator("#exceptions dd")).to_have_text("memory up to 256Ki")
    for text in ("of 256.0 KiB", "of 1.0 GiB", "waits for memory"):
        await expect(first).to_contain_text(text)
