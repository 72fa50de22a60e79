"""Runs one node without an engine."""

import asyncio
import threading
from contextlib import contextmanager

from yukta.contracts import payloads
from yukta.contracts.blobs import BlobAccess
from yukta.contracts.documents import WorkflowDocument
from yukta.contracts.grants import Access
from yukta.nodes.compiler import Compiler
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.registry import BUILT_IN_TYPES, NodeRegistry, function_type
from yukta.workflow.protocol import Role

MAX_MESSAGE_BYTES = 1 << 20


class FakeAttempt:
    number = 2
    message_id = "message-1"
    epoch = 7
    start_json = b'{"tenant":"acme"}'
    nodes_json = run_json = b"{}"
    progress_json = None
    blobs = BlobAccess("", refusal="there are no blobs here")

    throttled = False
    access, trace = Access(), None

    def __init__(self, session_id="shop"):
        self.session_id = session_id
        self.lack = None
        self.waited_for = []
        self.held_bytes = 0
        self.lines = []
        self.logging_threads = set()
        self.emitted = []
        self.room = asyncio.Event()
        self.room.set()

    @property
    def metadata(self):
        return {"executionId": "run-1", "sessionId": self.session_id, "workflowId": "w"}

    @contextmanager
    def waiting(self, lack):
        self.lack = lack
        self.waited_for.append(lack[0])
        try:
            yield
        finally:
            self.lack = None

    async def hold(self, size_bytes, on_wait=None):
        self.held_bytes += size_bytes

    def log(self, line, level="INFO"):
        self.logging_threads.add(threading.current_thread())
        self.lines.append((level, line))

    async def emit(self, output):
        self.emitted.append(output)
        await self.room.wait()


def new_environment(allowed_hosts=None):
    return NodeEnvironment(MAX_MESSAGE_BYTES, allowed_hosts, [])


def build(environment, node_type, config=None, *, pure=False):
    """Compiles a node inside the smallest valid workflow. `node_type` is a built-in's name, or a function."""
    types = list(BUILT_IN_TYPES)
    if callable(node_type):
        types.append(function_type(Declaration(node_type.__name__.upper(), node_type, pure, __name__)))
        node_type = types[-1].name
    registry = NodeRegistry(types)
    role = registry.get(node_type).role
    nodes = [{"nodeId": "it", "type": node_type, "config": config}]
    edges = []
    if role is not Role.TRIGGER:
        nodes.append({"nodeId": "in", "type": "API_TRIGGER"})
        edges.append({"source": "in", "target": "it"})
    if role is not Role.TERMINAL:
        nodes.append({"nodeId": "out", "type": "CONSOLE_TERMINAL"})
        edges.append({"source": "it", "target": "out"})
    document = WorkflowDocument.model_validate({"nodes": nodes, "edges": edges})
    return Compiler(registry, environment).workflow(document, "w").nodes[0].processor


async def process(processor, payload=None, attempt=None):
    """Every output, streamed or returned, as (port, payload)."""
    attempt = attempt or FakeAttempt()
    returned = await processor.process(payloads.encode(payload), attempt)
    return [(output.port, payloads.decode(output.json)) for output in (*attempt.emitted, *returned)]


async def result(processor, payload=None):
    [(port, value)] = await process(processor, payload)
    assert port == "default"
    return value


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)
