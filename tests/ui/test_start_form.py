import re

from playwright.async_api import expect

from tests.support.server import chain, session

INPUT = {
    "type": "object",
    "required": ["sku", "qty"],
    "properties": {
        "sku": {"type": "string", "title": "<b>Article</b>", "description": "As on the shelf"},
        "qty": {"type": "integer", "minimum": 1, "default": 1},
        "size": {"enum": ["S", "M", 42]},
        "gift": {"type": "boolean"},
        "notes": {"type": "array"},
        "address": {"$ref": "#/$defs/address"},
    },
    "$defs": {"address": {"properties": {"zip": {"type": "string"}, "next": {"$ref": "#/$defs/address"}}}},
}


async def test_the_input_becomes_a_form_that_follows_the_json(serve, browser_page):
    server, page = await serve(), browser_page
    await server.api.apply(session("shop", order=chain() | {"input": INPUT}))
    await page.goto(f"{server.url}/ui/#/sessions/shop")
    article, qty = page.get_by_label("<b>Article</b> (required)"), page.get_by_label("qty (required)")
    await expect(qty).to_have_value("1")

    await page.get_by_label("Payload (JSON)").fill('{"sku": "A-1", "more": true}')
    await expect(article).to_have_value("A-1")
    await qty.fill("0")
    await page.get_by_role("combobox", name="size").select_option("42")
    await page.get_by_role("combobox", name="gift").select_option("false")
    await page.get_by_role("textbox", name="notes").fill('["x"]')
    await page.get_by_role("textbox", name="zip").first.fill("01234")
    await page.get_by_role("button", name="Start").click()
    await expect(page.get_by_role("alert")).to_contain_text("payload.qty: it is less than the minimum of 1")
    await expect(qty).to_have_attribute("aria-invalid", "true")
    await expect(article).to_have_attribute("aria-invalid", "false")
    await page.set_viewport_size({"width": 360, "height": 800})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    await qty.fill(str(2**53 + 1))
    await page.get_by_role("button", name="Start").click()
    await page.wait_for_url(re.compile("#/runs/"))
    await server.api.finished(run_id := page.url.rpartition("/")[2])
    chosen = {"size": 42, "gift": False, "notes": ["x"], "address": {"zip": "01234"}}
    assert await server.api.results("shop", run_id) == [{"sku": "A-1", "more": True, "qty": 2**53 + 1, **chosen}]
