"""Node types that only the workers have."""

import asyncio
import os
import sys

from yukta import PermanentError, node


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


@node("REACH", placeholders=True)
def reach(payload, ctx):
    print("from", ctx.progress)
    if ctx.progress is None:
        ctx.progress = "half way"
        raise OSError("lost")
    if payload == "bad":
        raise PermanentError("it will not get better")
    return [ctx.config["item"], ctx.nodes["in"]["who"], ctx.start["who"], ctx.run["workflowId"], ctx.progress]


@node("PAGES")
def pages(payload, ctx):
    for number in range(ctx.progress or 0, 4):
        if (number, ctx.attempt) == (2, 1):
            raise OSError("lost")
        ctx.progress = number + 1
        yield payload
