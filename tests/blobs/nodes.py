"""Node types that copy blobs."""

from yukta import node


@node("COPY")
def copy(payload, ctx):
    with ctx.blobs.open(payload["file"]) as file:
        return {"file": ctx.blobs.put(file, content_type=payload["file"]["contentType"])}


@node("COPY_ASYNC")
async def copy_async(payload, ctx):
    async with ctx.blobs.aopen(payload["file"]) as file:
        return {"file": await ctx.blobs.aput(file, content_type=payload["file"]["contentType"])}
