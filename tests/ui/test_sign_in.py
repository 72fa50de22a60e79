"""Signing in at an OpenID Connect provider."""

import base64
import hashlib

from playwright.async_api import expect

from tests.support.issuers import provider
from tests.support.server import chain, session
from tests.ui.support import button


async def test_a_person_signs_in_and_approves_a_run_and_the_audit_names_them(
    serve, browser_page, tmp_path, monkeypatch
):
    page = browser_page
    with provider(tmp_path, monkeypatch) as (settings, seen):
        server = await serve(settings | {"yukta.api-key": "admin"})
        await server.api.apply(session("ml.a", work=chain({"type": "WAIT_FOR_SIGNAL"})))
        run_id = await server.api.started("ml.a", "work")
        await page.route("https://**", lambda route: route.fulfill(body=""))  # The provider's page names a CDN.

        await page.goto(f"{server.url}/ui/?code=planted&state=planted#/inbox")
        await expect(page.get_by_text("That sign-in was not begun in this tab.")).to_be_visible()
        await page.goto(f"{server.url}/ui/#/inbox")
        await page.get_by_role("button", name="Sign in with localhost").click()
        await button(page, "ada").click()
        await expect(page.locator("#caller")).to_have_text("ada@example.com · OPERATOR")
        assert page.url == f"{server.url}/ui/#/inbox"
        challenge = base64.urlsafe_b64encode(hashlib.sha256(seen["code_verifier"].encode()).digest())
        assert seen["code_challenge"] + "=" == challenge.decode()

    await button(page, "Approve").click()
    await button(page.get_by_role("dialog"), "Approve").click()
    assert (await server.api.finished(run_id))["status"] == "SUCCESS"
    [latest] = (await server.api.get("/api/control/audit?limit=1")).data
    assert (latest["actor"], latest["action"]) == ("ada@example.com", "run.signal")
