from yukta import node


@node("SAY", pure=True)
async def say(payload, ctx):
    for line in payload["lines"] * payload.get("times", 1):
        ctx.log(line)
    return payload
