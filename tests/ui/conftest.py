import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.ports import free_port
from tests.support.server import PATIENCE_S
from tests.ui.support import chromium_program

# A first run installs Chromium inside the first test's set-up.
_TIMEOUT_SECONDS = 600

expect.set_options(timeout=PATIENCE_S * 1000)


def pytest_itemcollected(item):
    if "browser_page" in item.fixturenames:
        item.add_marker(pytest.mark.timeout(_TIMEOUT_SECONDS))
        item.add_marker(pytest.mark.xdist_group("browser"))


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium_url():
    """The Chromium that this process's tests share. Each has its own event loop, and so its own connection."""
    program, port = chromium_program(), free_port()
    arguments = ["--disable-gpu", "--disable-quic", f"--remote-debugging-port={port}"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=arguments)
        yield f"http://127.0.0.1:{port}"
        await browser.close()


@pytest.fixture
async def browser_page(chromium_url):
    """A page in a fresh context. An uncaught exception or a console error fails the test; a failed request does not."""
    errors = []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium_url)
        page = await browser.new_page(viewport={"width": 1280, "height": 900}, locale="en-GB")
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        yield page
        await page.context.close()
    assert errors == []
