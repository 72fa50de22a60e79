import pytest
from playwright.async_api import expect

from tests.support.server import chain, delay, eventually, session
from tests.ui.support import sign_in, submit_key

KEYS = {"yukta.api-key": "admin-secret"}
HOSTILE = '<img src=x onerror="document.title=1">\x1b[31m'


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


async def test_the_files_need_no_key_and_nothing_else_is_served(serve):
    api = (await serve(KEYS)).api.with_key(None)
    for path in ("/", "/ui", "/ui/"):
        page = await api.get(path)
        assert "<title>Yukta</title>" in page.text
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none';")
    module = await api.get("/ui/control/page.js")
    assert module.headers["Content-Type"] == "text/javascript; charset=utf-8"
    for etag, status in [(module.headers["ETag"], 304), (page.headers["ETag"], 200)]:
        assert (await api.get("/ui/control/page.js", headers={"If-None-Match": etag})).status == status
    for path in ("/ui/absent.js", "/ui/control", "/ui/api/app.py"):
        assert (await api.get(path)).status == 404
    assert not [path for path in (await api.get("/openapi.json")).json["paths"] if path.startswith("/ui")]


async def test_signing_in_and_out(serve, browser_page):
    page, server = browser_page, await serve(KEYS)
    await page.goto(f"{server.url}/#/sessions")
    await expect(page.get_by_label("API key")).to_be_focused()
    await expect(page.get_by_role("alert")).to_have_count(0)
    for wrong in ("wrong", "ключ"):
        await submit_key(page, wrong)
        await expect(page.get_by_role("alert")).to_have_text("That API key is not valid.")
        assert await page.evaluate("sessionStorage.length") == 0

    await submit_key(page, " admin-secret ")
    await expect(page.locator("nav [aria-current=page]")).to_have_text("Sessions")
    await page.reload()
    await expect(page.locator("#caller")).to_contain_text("ADMIN")
    assert "secret" not in await page.evaluate("JSON.stringify([localStorage, document.cookie, location.href])")

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("navigation")).to_be_hidden()
    await page.reload()
    await expect(heading(page, "Sign in to Yukta")).to_be_visible()


async def test_a_revoked_key_leads_back_to_the_form(serve, browser_page, tmp_path):
    (file := tmp_path / "key").write_text("first")
    server = await serve({"yukta.api-keys": [{"name": "ada", "role": "VIEWER", "key-file": str(file)}]})
    await sign_in(browser_page, server, "first")
    file.write_text("second")
    await expect(browser_page.get_by_role("alert")).to_have_text("Your API key is no longer valid.")
    await submit_key(browser_page, "second")
    await expect(browser_page.locator("#caller")).to_have_text("ada · VIEWER")


async def test_with_no_keys_every_page_opens_and_asks_no_other_origin(serve, browser_page):
    page, server = browser_page, await serve()
    await server.api.apply(session("shop", echo=chain()))
    run_id = await server.api.started("shop", "echo")
    requested, missing = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("response", lambda response: response.status == 404 and missing.append(response.url))

    await sign_in(page, server)
    await expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
    for fragment, text in [
        ("#/runs", "echo"),
        ("#/sessions", "shop"),
        (f"#/runs/{run_id}", "SUCCESS"),
        ("#/nowhere", "There is no such page"),
        ("#/sessions/shop", "echo"),
        ("#/runs/%", "There is no such page"),
    ]:
        await page.goto(f"{server.url}/ui/{fragment}")
        await expect(page.get_by_role("main")).to_contain_text(text)
    assert f"{server.url}/ui/control/page.js" in requested
    assert [url for url in requested if not url.startswith(f"{server.url}/")] == []
    assert missing == []


async def test_the_theme_follows_the_system_until_one_is_chosen(serve, browser_page):
    page = browser_page
    await sign_in(page, await serve())
    background = "getComputedStyle(document.body).backgroundColor"
    light = await page.evaluate(background)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(background) != light
    await page.get_by_label("Theme").select_option("Light")
    await page.reload()
    assert await page.evaluate(background) == light


async def test_a_standby_serves_the_page_which_opens_once_it_leads(serve, browser_page, postgres_url):
    leader = await serve(KEYS, database_url=postgres_url)
    standby = await serve(KEYS, database_url=postgres_url, until="ready")
    await browser_page.goto(standby.url)
    await submit_key(browser_page, "admin-secret")
    await expect(heading(browser_page, "Waiting for a leader")).to_be_visible()
    await leader.terminate()
    await expect(browser_page.get_by_role("navigation")).to_be_visible()


@pytest.fixture
async def script(browser_page):
    """Runs the body of an async function in the page, with the modules `api` and `dom`, and `given`."""
    imports = "const api = await import('./api.js'), dom = await import('./dom.js');"
    return lambda body, given=None: browser_page.evaluate(f"async (given) => {{ {imports} {body} }}", given)


async def test_markup_stays_text_and_large_integers_keep_their_digits(serve, browser_page, script):
    server, large = await serve(), 2**70 + 1
    await server.api.apply(session("shop", echo=chain()))
    run_id = await server.api.started("shop", "echo", [HOSTILE, large])
    await eventually(lambda: server.api.results("shop", run_id))
    await sign_in(browser_page, server, fragment="#/nowhere")
    shown = await script(
        """const { data } = await api.get(api.path`/api/sessions/shop/executions/${given}/results`);
        const { payload } = data.events.find((event) => event.kind === "RESULT");
        return [dom.h("p", {}, payload).textContent, JSON.stringify(payload[1])];""",
        run_id,
    )
    assert shown == [f"{HOSTILE}{large}", str(large)]


async def test_a_stream_carries_on_after_the_server_is_killed(serve, browser_page, script):
    server = await serve()
    await server.api.apply(session("shop", slow=chain(delay(3_600_000))))
    run_id = await server.api.started("shop", "slow")
    await sign_in(browser_page, server, fragment="#/nowhere")
    await script(
        """window.seen = [];
        const note = (name, data) => seen.push([name, data.status]);
        window.ended = api.stream(`/api/executions/${given}/status/stream`, note, new AbortController().signal);""",
        run_id,
    )
    await eventually(lambda: script("return seen.some(([, status]) => status === 'RUNNING')"))
    async with browser_page.expect_request(lambda request: "last-event-id" in request.headers):
        await server.restart()
    assert await script("await ended; return seen.slice(-2)") == [["status", "ABORTED"], ["end", "ABORTED"]]
