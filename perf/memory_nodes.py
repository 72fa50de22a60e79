"""The nodes of `memory.py`, loaded by the server."""

import asyncio
import itertools

from yukta import node

_taken = itertools.count(1)


@node("FLOOD", pure=True)
async def flood(payload, ctx):
    for number in range(payload["messages"]):
        yield {"number": number, "text": "x" * 100}


@node("SLOW", pure=True)
async def slow(payload, ctx):
    """Emits how many messages it has taken. A timer for each one would make a million take a quarter of an hour."""
    taken = next(_taken)
    await asyncio.sleep(0 if taken % 200 else 0.001)
    return {"taken": taken}
