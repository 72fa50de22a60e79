"""The server's side of `ledger.py`."""

import asyncio
import json
import os

from yukta import node


@node("GATE")
async def gate(payload, ctx):
    reader, writer = await asyncio.open_connection("127.0.0.1", ctx.config["port"])
    try:
        visit = {
            "run_id": ctx.metadata["executionId"],
            "session_id": ctx.metadata["sessionId"],
            "workflow_id": ctx.metadata["workflowId"],
            "node_id": ctx.metadata["nodeId"],
            "message_id": ctx.message_id,
            "attempt": ctx.attempt,
            "epoch": ctx.epoch,
            "pid": os.getpid(),
            "payload": payload,
        }
        writer.write(json.dumps(visit).encode() + b"\n")
        if error := json.loads(await reader.readline())["error"]:
            raise RuntimeError(error)
    finally:
        writer.close()
    return ctx.output(payload)
