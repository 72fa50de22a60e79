import asyncio

from playwright.async_api import expect

from tests.support.server import chain, session
from tests.ui.support import sign_in

KEYS = {
    "yukta.api-key": "admin",
    "yukta.api-keys": [{"name": role.lower(), "role": role, "key": role.lower()} for role in ("VIEWER", "OPERATOR")],
    "yukta.execution.max-operator-priority": 7,
}
LIMITS = "/api/scheduler/limits"
HOLD = {"sessions": [{"sessionId": "shop", "hold": True}]}
MARKUP = '<img src=x onerror="window.hacked=1">'


async def press(scope, name):
    await scope.get_by_role("button", name=name, exact=True).click()


async def next_poll(page):
    await page.clock.fast_forward(6000)


async def open_editor(page, api):
    await next_poll(page)
    await expect(page.locator(".limits")).to_contain_text(f"revision {(await api.limits())['revision']}")
    await press(page, "Edit")
    return page.get_by_role("dialog")


async def save(editor, *said):
    await expect(editor.get_by_role("button", name="Save")).to_be_disabled()
    await press(editor, "Preview")
    for text in said:
        await expect(editor.locator(".outcome")).to_contain_text(text)
    await press(editor, "Save")
    await expect(editor).to_have_count(0)


async def test_the_queue(browser_page, gated, ledger):
    page, server = browser_page, await gated(KEYS, maxConcurrent=1)
    api = server.api
    await api.apply(session(MARKUP, work=chain(ledger.gate())))
    _, *ids = [await api.started("shop", "work") for _ in range(20)]
    marked = await api.started(MARKUP, "work", priority=-1)
    await page.clock.install()
    await sign_in(page, server, "operator")
    rows, toasts = page.locator(".queue tbody tr"), page.locator("#toasts")
    await expect(rows.locator(".id")).to_have_text(ids[:15])
    await expect(rows.first).to_contain_text("maxConcurrent is 1")
    await press(page, "Next")
    await expect(rows.locator(".id")).to_have_text([*ids[15:], marked])
    await expect(rows.last).to_contain_text(f"{MARKUP} / work")

    # What is typed outlives a redraw, with the focus on the button or in the box.
    box, row = page.get_by_label(f"Priority of {ids[18]}"), rows.filter(has_text=ids[18])
    await box.fill("7")
    for place, key in ((18, "Tab"), (17, "Shift+Tab")):
        await page.keyboard.press(key)
        await api.stop(ids[place - 2])
        await next_poll(page)
        await expect(row.locator("td").first).to_have_text(str(place))
    await expect(box).to_be_focused()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(toasts).to_contain_text("Priority set to 7")
    assert (await api.run(ids[18]))["priority"] == 7
    await press(page, "Previous")
    await expect(rows.first).to_contain_text(ids[18])

    await box.fill("8")
    await page.keyboard.press("Enter")
    await expect(row.get_by_role("alert")).to_contain_text("max-operator-priority")
    await expect(box).to_have_value("7")
    await expect(toasts).not_to_contain_text("set to 8")

    await box.fill("3")
    await api.set_limits(maxConcurrent=2)
    await next_poll(page)
    await expect(row).to_contain_text("It has left this page")
    await page.keyboard.press("Enter")
    await expect(toasts).to_contain_text("Not done: priority: only a QUEUED run")

    for sought, found in ((ids[17], ids[17]), (MARKUP, marked)):
        await page.get_by_label("Session or run id").fill(sought)
        await page.keyboard.press("Enter")
        await expect(rows.locator(".id")).to_have_text([found])
    assert await page.evaluate("window.hacked") is None

    # One reading that fails is not hidden by another that succeeds.
    await page.route("**/api/workers?*", lambda route: route.abort())
    await next_poll(page)
    await expect(page.locator(".trouble")).to_contain_text("may be out of date")
    await api.set_limits(queueCapacity=777)
    await page.clock.fast_forward(1500)
    await expect(page.locator(".limits")).to_contain_text("777")
    assert "may be out of date" in await page.locator(".trouble").text_content()


async def test_the_limits(browser_page, gated, ledger):
    page, server = browser_page, await gated(KEYS, maxConcurrent=1)
    await page.clock.install()
    await sign_in(page, server, "admin")
    for check in (
        a_timeout_previews_its_losses,
        an_override_previews_what_it_starts_and_keeps_its_own_end,
        an_edit_undoes_what_an_override_set,
        another_admins_change_is_shown_and_kept,
        under_kubernetes_an_edit_is_an_override,
    ):
        await check(page, server.api)

    await server.api.post(f"{LIMITS}?for=1h", HOLD)
    await press(page, "Sign out")
    await sign_in(page, server, "viewer")
    await expect(page.locator("#exceptions :is(dt, dd)")).to_have_text(
        ["shop", "on hold", "other / work", "running up to 2"]
    )
    await expect(page.locator(".limits")).to_contain_text("Read-only")
    await expect(page.locator(".limits")).not_to_contain_text("Every limit is off")
    await expect(page.locator(".server")).to_contain_text("Accepted")
    await expect(page.locator(".control button:visible")).to_have_text(["Load", "CPU", "Memory", "Stored", "Find"])


async def a_timeout_previews_its_losses(page, api):
    await asyncio.gather(*(api.started("shop", "work") for _ in range(12)))
    editor = await open_editor(page, api)
    await editor.get_by_label("Run timeout").fill("1ms")
    await press(editor, "Preview")
    await expect(editor.locator(".problem")).to_have_text("12 of 12 would reach the run timeout.")
    await expect(editor.locator(".problem")).to_be_in_viewport()
    await expect(editor.get_by_role("row", name="Timed out").locator("td")).to_have_text(
        ["Timed out while running", "0", "12"]
    )
    await editor.get_by_label("Run timeout").fill("0s")
    await press(editor, "Preview")
    await expect(editor).to_contain_text("This changes nothing")
    await expect(editor.get_by_role("button", name="Save")).to_be_disabled()
    await press(editor.locator("section").first, "Add")
    await editor.get_by_label("Session", exact=True).fill("shop")
    await editor.get_by_label("Hold").check()
    await press(editor, "Preview")
    await expect(editor.locator(".problem")).to_have_text("12 would not start while on hold.")
    await press(editor, "Cancel")


async def an_override_previews_what_it_starts_and_keeps_its_own_end(page, api):
    day = (await api.post(f"{LIMITS}?for=1d&maxConcurrent=5")).data["override"]
    editor = await open_editor(page, api)
    await editor.get_by_label("Running, in all").fill("8")
    await editor.get_by_label("Lasts").select_option("15m")
    await save(editor, "3 would start now")
    limits = await api.limits()
    first, second = limits["override"]["parts"]
    assert (limits["running"], first, second["fields"]) == (8, day["parts"][0], {"maxConcurrent": 8})
    for shown, part in zip((page.locator(".part time").nth(n) for n in range(2)), (second, first), strict=True):
        await expect(shown).to_have_attribute("datetime", part["until"])
    await expect(page.locator(".audit")).to_contain_text("maxConcurrent: 5 → 8")
    await expect(page.get_by_label("Slots in use")).to_have_attribute("max", "8")
    await press(page.locator(".part").first, "End now")
    await expect(page.locator(".part")).to_have_count(1)
    assert (await api.limits())["override"] == day


async def an_edit_undoes_what_an_override_set(page, api):
    await api.set_limits(sessions=[{"sessionId": "other", "maxConcurrent": 2, "weight": 3}])
    before = await api.limits()
    await api.post(f"{LIMITS}?for=1d", HOLD)
    editor = await open_editor(page, api)
    await editor.get_by_label("Hold").last.uncheck()
    await editor.get_by_label("Running, in all").fill("9")
    await save(editor, "shop: on hold → removed", "1 would start now")
    limits = await api.limits()
    assert (limits["running"], limits["override"], limits["sessions"]) == (9, None, before["sessions"])

    await api.post(f"{LIMITS}?for=1d", HOLD)
    editor = await open_editor(page, api)
    for _ in range(2):
        await editor.get_by_role("button", name="Remove").first.click()
    await editor.get_by_label("Lasts").select_option("15m")
    await save(editor, "other, Running: 2 → default", "shop, Hold: on → off")
    sessions = (await api.limits())["sessions"]
    assert [(each["maxConcurrent"], each["weight"], each["hold"]) for each in sessions] == [(None, 1, False)] * 2
    await expect(page.locator(".part")).to_have_count(2)
    await expect(page.locator("#exceptions")).to_have_count(0)
    await press(page, "End all")
    await expect(page.locator("#exceptions")).to_contain_text("running up to 2, weight 3")


async def another_admins_change_is_shown_and_kept(page, api):
    editor = await open_editor(page, api)
    await editor.get_by_label("Waiting, in all").fill("50")
    await editor.get_by_label("Running", exact=True).fill("")
    await press(editor, "Preview")
    await expect(editor.get_by_role("button", name="Save")).to_be_enabled()
    await api.set_limits(
        queueCapacity=40, queueTimeout="1h", sessions=[{"sessionId": "other", "maxConcurrent": 2, "weight": 4}]
    )
    await press(editor, "Save")
    await expect(editor.locator(".meanwhile li")).to_have_text(
        ["Waiting, in all: 0 → 40 (you edited this too)", "Queue timeout: 0 → 1h", "other, Weight: 3 → 4"]
    )
    assert (await api.limits())["queueCapacity"] == 40
    await press(editor, "Save")
    await expect(editor).to_have_count(0)
    limits = await api.limits()
    [other] = limits["sessions"]
    assert (limits["queueCapacity"], limits["queueTimeout"], other["maxConcurrent"], other["weight"]) == (
        50,
        "1h",
        None,
        4,
    )


async def under_kubernetes_an_edit_is_an_override(page, api):
    capped = {"sessionId": "other", "workflowId": "work", "maxConcurrent": 2}
    await api.put(f"{LIMITS}?managedBy=team/main", {"workflows": [capped]})
    editor = await open_editor(page, api)
    await editor.get_by_label("Running", exact=True).fill("")
    await save(editor, "other / work, Running: 2 → default")
    assert (await api.limits())["override"]["fields"] == {"workflows": [capped | {"maxConcurrent": None}]}
    await press(page, "End now")
    await expect(page.locator(".part")).to_have_count(0)
