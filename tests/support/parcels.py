"""A workflow that fails at one parcel among many, for as long as that one is too heavy for the node's `most`."""

from tests.support.server import chain
from yukta import node

NODES = "tests.support.parcels"
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.parcels"}}
HEAVY = {"id": 731, "kg": 99}
PARCELS = {"parcels": [HEAVY if number == 731 else {"id": number, "kg": 1} for number in range(1000)]}


@node("WEIGH", pure=True)
async def weigh(payload, ctx):
    if payload["kg"] > ctx.config["most"]:
        raise ValueError(f"parcel {payload['id']} is too heavy")
    return {"weighed": payload["id"]}


def weighing(most=30, split=SPLIT, **engine):
    engine = {"retry": {"maxAttempts": 2, "backoffMs": 1}, **engine}
    return chain(split, {"type": "WEIGH", "config": {"most": most, "engine": engine}})
