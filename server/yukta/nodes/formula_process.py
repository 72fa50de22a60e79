"""A process of the formula pool: evaluates one request at a time. Past a bound it dies, and the signal says which."""

import os
import pickle
import resource
import signal
import time
from functools import lru_cache
from typing import NoReturn

import yukta.nodes.registry  # noqa: F401  (A request must not spend its time on importing its node's type.)
from yukta.nodes.formula_pool import Kind
from yukta.nodes.subprocesses import memory
from yukta.nodes.subprocesses.channel import Parent
from yukta.workflow.protocol import NodeError

_compiled = lru_cache(128)(pickle.loads)


def _answer(pickled_bounds: bytes, pickled_request: bytes, _: bytes) -> bytes:
    bounds, request = pickle.loads(pickled_bounds), pickle.loads(pickled_request)
    memory.limit_data(bounds.memory_bytes)
    signal.setitimer(signal.ITIMER_PROF, bounds.cpu_s)  # The kernel ends the process, even inside the library.
    try:
        outcome = _compiled(request.pickled_function)(request.json, request.others)
    except NodeError as error:
        outcome = NodeError(str(error))
    signal.setitimer(signal.ITIMER_PROF, 0)
    return pickle.dumps((outcome, time.process_time()))


def _serve(parent: Parent) -> NoReturn:
    memory.be_killed_first()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent.send(Kind.READY)
    try:
        while True:
            parent.send(Kind.ANSWER, _answer(*parent.receive()))
    except MemoryError:
        os.abort()  # Native code that gets no memory does the same.


if __name__ == "__main__":
    _serve(Parent())
