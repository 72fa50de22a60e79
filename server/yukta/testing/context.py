"""A `ctx` for calling a node's function by itself."""

import atexit
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, cast

from typing_extensions import TypeVar

from yukta.blobs.places import FOLDER
from yukta.contracts import payloads, times
from yukta.contracts.blobs import BlobAccess
from yukta.contracts.grants import Access
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.config import Config
from yukta.nodes.python.context import NodeContext
from yukta.nodes.python.declaration import Context
from yukta.workflow.ids import RunIds
from yukta.workflow.protocol import Attempt

_Config = TypeVar("_Config", default=Any)

_NAME = "test"


@cache
def _blob_folder() -> TemporaryDirectory[str]:
    """All such contexts share it, so that one can read what another has put."""
    atexit.register((folder := TemporaryDirectory(prefix="yukta-blobs-")).cleanup)
    return folder


def make_context(
    *,
    config: _Config | None = None,
    payload: object = None,
    start: object = None,
    nodes: Mapping[str, object] | None = None,
    metadata: Mapping[str, object] | None = None,
    message_id: str = _NAME,
    attempt: int = 1,
    progress: object = None,
    log: list[str] | None = None,
) -> Context[_Config]:
    """`config` is passed on as it is: a dict, or an instance of the node's model. `ctx.log` appends to `log`."""
    lines = [] if log is None else log
    ids = {"sessionId": _NAME, "workflowId": _NAME}
    own_metadata = {"messageId": message_id, "executionId": _NAME, **ids, "nodeId": _NAME}
    lone = SimpleNamespace(
        number=attempt,
        message_id=message_id,
        epoch=1,
        metadata={**own_metadata, "sourceNodeId": _NAME, "sourcePort": "default", **(metadata or {})},
        run_json=payloads.encode({"id": _NAME, **ids, "startTime": times.format_time(times.now_ms())}),
        progress_json=None,
        session_id=_NAME,
        waiting=nullcontext,
        blobs=BlobAccess(FOLDER + _blob_folder().name, _NAME, RunIds().next(0), sys.maxsize),
        access=Access(),
        trace=None,
        made=lambda blob: None,
        keep_progress=lambda json: None,
        log=lambda line, level: lines.append(line),
    )

    def context_for(json: bytes) -> NodeContext:
        return NodeContext(
            cast(Attempt, lone), json, Config({}, None, False), NodeEnvironment(0, None, ()), on_loop=False
        )

    as_json = context_for(b"null").output_json  # It takes models, as it does from a node.
    lone.start_json, lone.nodes_json = as_json({} if start is None else start), as_json(dict(nodes or {}))
    ctx = context_for(as_json(payload))
    if config is not None:
        ctx.config = config
    if progress is not None:
        ctx.progress = progress
    return ctx
