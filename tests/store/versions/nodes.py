"""The server's side of `scene.py`: its clock, and a node whose side effects are written down."""

import asyncio
import json
import os
import time
from pathlib import Path

from yukta import node

_FOLDER = Path(os.environ["SCENE_FOLDER"])
_real_time_ns = time.time_ns

if frozen_ms := os.environ.get("SCENE_FROZEN_MS"):
    time.time_ns = lambda: int(frozen_ms) * 10**6
else:
    time.time_ns = lambda: _real_time_ns() + int(os.environ["SCENE_SHIFT_MS"]) * 10**6


@node("EFFECT")
async def effect(payload, ctx):
    with (_FOLDER / "effects").open("a") as effects:
        print(json.dumps([f"{ctx.metadata['nodeId']} {payload['name']}", ctx.message_id]), file=effects)
    ctx.log(f"«{payload['name']}»\0", level="WARN" if payload.get("stalls") else "INFO")
    if "progress" in payload:
        ctx.progress = payload["progress"]
    if payload.get("fails"):
        raise ConnectionError("nobody answers")
    while payload.get("stalls") and not (_FOLDER / "go").exists():
        await asyncio.sleep(0.01)
    return payload
