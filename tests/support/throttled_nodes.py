"""A node that is pushed back by what it calls."""

from pathlib import Path

import yukta


@yukta.node("IMPATIENT")
def impatient(payload, ctx):
    """It is refused until the file in its payload exists."""
    if not Path(payload["file"]).exists():
        Path(payload["file"]).touch()
        raise yukta.Throttled(retry_after_s=payload["after"])
    return {"attempt": ctx.attempt}
