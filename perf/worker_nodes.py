"""Node types for `perf.workers`."""

import asyncio

from yukta import node

barriers = {}


@node("ASYNC_ECHO")
async def async_echo(payload, ctx):
    return payload


@node("PLAIN_ECHO")
def plain_echo(payload, ctx):
    return payload


@node("MEET")
async def meet(payload, ctx):
    """Ends only once this many attempts are running in this process."""
    await barriers.setdefault(payload["parties"], asyncio.Barrier(payload["parties"])).wait()
    return payload
