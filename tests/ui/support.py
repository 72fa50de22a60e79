"""A real Chromium, and the way into the web UI."""

import os
import shutil

from playwright.async_api import expect

from tests.support.tools import CannotHost, locked, run

TALKING_NODES = "tests.ui.talking_nodes"
SAY = {"type": "SAY"}


def chromium_program():
    """The machine's own Chromium. Under root on Debian, a missing one is installed."""
    with locked("chromium"):
        for name in (os.environ.get("YUKTA_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"):
            if name and (program := shutil.which(name)):
                return program
        if os.geteuid() != 0 or not shutil.which("apt-get"):
            raise CannotHost("the web UI's tests need chromium on PATH, or its path in YUKTA_TEST_CHROMIUM")
        apt = ("apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=300")
        unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run(*apt, "update")
        run(*apt, "install", "--no-install-recommends", "chromium", "fonts-dejavu-core", env=unattended)
        return shutil.which("chromium")


async def submit_key(page, key):
    await page.get_by_label("API key").fill(key)
    await page.keyboard.press("Enter")


async def sign_in(page, server, key=None, fragment=""):
    """Open the UI at `fragment`, such as "#/runs". The key defaults to the server's `yukta.api-key`, if it has one."""
    await page.goto(f"{server.url}/ui/#{fragment.removeprefix('#')}")
    if key := key or server.api.key:
        await submit_key(page, key)
    await page.get_by_role("navigation", name="Pages").wait_for()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def node(page, node_id):
    return page.locator(".node").filter(has=page.get_by_text(node_id, exact=True))


async def shows_status(page, *words):
    await expect(page.locator("main").get_by_role("status").locator(".badge")).to_have_text(list(words))


async def confirmed(page, name):
    await button(page, name).click()
    await button(page, "Confirm").click()
