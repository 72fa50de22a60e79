"""Node types that only the workers have."""

import asyncio
import os
import sys

from yukta import node


@node("ANNOUNCE")
async def announce(payload, ctx):
    ctx.log("tab\there, and a line\nbreak")
    await asyncio.Event().wait()


@node("COUNT")
async def count(payload, ctx):
    for number in range(payload["count"]):
        yield {"number": number}


@node("CRASH")
def crash(payload, ctx):
    if payload["crash"]:
        os._exit(3)
    return {"pid": os.getpid()}


@node("MISBEHAVE")
async def misbehave(payload, ctx):
    match payload["how"]:
        case "exit":
            sys.exit(1)
        case "large":
            return {"text": "x" * 5 * 2**20}
        case "error port":
            return ctx.output({}, port="error")
        case "broken port":
            return ctx.output({}, port="\ud800")
        case "broken error":
            raise ValueError("\ud800")
