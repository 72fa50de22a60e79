"""Downloading what a run made."""

import asyncio

from tests.support.server import chain, session
from tests.ui.support import button, sign_in
from yukta.client import AsyncClient

KEY = "a-key"


async def test_a_blob_in_a_result_is_downloaded_and_never_shown(serve, browser_page):
    server, page = await serve({"yukta.api-key": KEY}), browser_page
    await server.api.apply(session("shop", keep=chain()))
    async with AsyncClient(server.url, KEY) as client:
        blob = await client.put_blob("shop", b"<script>alert(1)</script>", content_type="text/html")
        run = await client.start("shop", "keep", {"report": blob | {"filename": "a&b.html"}, "other": {"$blob": 1}})

    await sign_in(page, server, KEY, fragment=f"#/runs/{run['executionId']}")
    async with page.expect_download() as started:
        await button(page, "Download a&b.html (25 B)").click()
    download = await started.value
    assert download.suggested_filename == "a&b.html"
    assert await asyncio.to_thread((await download.path()).read_bytes) == b"<script>alert(1)</script>"
    assert await page.locator(".blob-download").count() == 1
