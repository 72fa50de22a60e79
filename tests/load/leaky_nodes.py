"""A node that gives the soak test something to find."""

import threading

from yukta import node

_kept = []


@node("LEAK")
async def leak(payload, ctx):
    _kept.append(b"x" * 2**21)
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    return payload
