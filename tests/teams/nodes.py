"""Node types for the tests of teams."""

from yukta import node


@node("TELL", placeholders=True)
def tell(payload, ctx):
    return {"length": len(ctx.config["secret"]), "traceparent": ctx.traceparent}
