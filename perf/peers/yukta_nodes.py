"""The step, as a user would write it. It counts as having side effects, so each is recorded before the next."""

import asyncio

from yukta import node


@node("STEP")
async def step(payload, ctx):
    if payload["hold"]:
        await asyncio.sleep(payload["hold"])
    return {"x": payload["x"] + 1, "hold": payload["hold"]}
