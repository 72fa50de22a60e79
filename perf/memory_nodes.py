"""The nodes of `memory.py`, loaded by the server."""

import asyncio
import itertools

from yukta import node

_taken = itertools.count(1)


@node("FLOOD", pure=True)
async def flood(payload, ctx):
    for number in reversed(range(payload["messages"])):
        yield {"left": number, "text": "x" * 100}


@node("SLOW", pure=True)
async def slow(payload, ctx):
    """Emits its count after the last message. With a timer for each, a million would take a quarter of an hour."""
    taken = next(_taken)
    await asyncio.sleep(0 if taken % 200 else 0.001)
    if not payload["left"]:
        yield {"taken": taken}
