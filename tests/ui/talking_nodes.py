from yukta import node


@node("SAY", pure=True)
async def say(payload, ctx):
    for line in payload["lines"]:
        ctx.log(line)
    return payload
