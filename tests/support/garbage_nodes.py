"""Looks for cycles inside a server, whose full collections are minutes apart."""

import gc
from collections import Counter

from yukta import node


@node("GARBAGE")
async def garbage(payload, ctx):
    """Counts, by type, what only the collector has freed since the call before."""
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    found = Counter(type(thing).__name__ for thing in gc.garbage)
    gc.garbage.clear()
    gc.set_debug(0)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    return dict(found)
