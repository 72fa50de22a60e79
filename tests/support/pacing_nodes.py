"""Shows which refusals a server would hold back in a flood."""

from yukta import node
from yukta.sharing.refusals import RefusalPacer

_paced = []


async def _note(pacer, session_id, cost):
    _paced.append([session_id, cost])


RefusalPacer.wait = _note


@node("PACED")
async def paced(payload, ctx):
    return _paced
