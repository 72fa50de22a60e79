"""The harness and its runs. The engine has a thread of its own, so every call here is an ordinary one."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from yukta.contracts import times
from yukta.contracts.documents import SessionDocument
from yukta.contracts.durations import millis, parse_duration
from yukta.contracts.errors import BadInput, Conflict, NotFound
from yukta.contracts.limits import Limits
from yukta.contracts.problems import problems_of
from yukta.contracts.setting_keys import flatten_keys, settings_from_keys
from yukta.contracts.statuses import Decision, StopMode
from yukta.control.offline import load_session
from yukta.control.services import Services
from yukta.engine.journal import read_all
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Context
from yukta.nodes.registry import load_registry
from yukta.run.facts import Entry, Kind
from yukta.runtime.signals import SignalRequest
from yukta.store.interface import RunFilter
from yukta.store.sqlite import check_sqlite_version
from yukta.testing.clock import VirtualLoop, WatchedStore
from yukta.testing.local import ACTOR, LocalServer, encoded
from yukta.testing.stand_ins import StandIns, changes_plan, secret_variable
from yukta.testing.timekeeper import Timekeeper
from yukta.workflow.protocol import ERROR_PORT, Role
from yukta.workflow.validation import suggestion

_Result = TypeVar("_Result")
_Model = TypeVar("_Model", bound=BaseModel)

_MOST_RUNS = 1_000_000
_CLOSING_S = 2.0
_SETTINGS = {
    "yukta.restart.auto-resume": True,
    "yukta.tracker.cleanup-ttl": "3650d",
    "yukta.logs.store.retention.default-period-minutes": 3650 * 24 * 60,
}


class Stuck(AssertionError):
    """A run cannot end by itself, or a call has taken longer than `timeout_s`. The text says what is waited for."""


class Harness:
    """One session on the real engine, whose clock stands still until `advance` or `Run.wait` moves it.

    Each call returns when all has happened that can happen by then. Use it in a `with` statement.
    """

    def __init__(
        self,
        session: str | os.PathLike[str] | Mapping[str, Any],
        *,
        nodes: Sequence[str] = (),
        secrets: Mapping[str, str] | None = None,
        settings: Mapping[str, object] | None = None,
        limits: Mapping[str, object] | None = None,
        now: datetime | str | None = None,
        timeout_s: float = 30,
    ) -> None:
        """`session` is a file or a document, and `nodes` are names of modules. `timeout_s` is real time for a call."""
        check_sqlite_version()
        self._settings = settings_from_keys(_SETTINGS | flatten_keys(settings or {}))
        self._registry = load_registry([nodes] if isinstance(nodes, str) else nodes)
        if isinstance(session, Mapping):
            self._document = _parsed(SessionDocument, session)
        else:
            self._document = load_session(Path(session), self._registry, NodeEnvironment.of(self._settings)).document
        self._limits = None if limits is None else _parsed(Limits, limits, "limits")
        self._variables = {secret_variable(name): value for name, value in (secrets or {}).items()}
        self._began_ms = times.now_ms() if now is None else _time_ms(now)
        self._timeout_s = timeout_s
        self._closing: ExitStack | None = None

    def __enter__(self) -> Self:
        if self._closing is not None:
            raise RuntimeError("This harness is already open")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="yukta-")))
            for name, value in self._variables.items():
                stack.callback(_set_variable, name, os.environ.get(name))
                _set_variable(name, value)
            if (root := logging.getLogger()).level > logging.INFO:  # A server's level.
                stack.callback(root.setLevel, root.level)
                root.setLevel(logging.INFO)

            self._loop = loop = VirtualLoop(self._began_ms)
            services = Services(self._settings, self._registry, now_ms=lambda: loop.now_ms)
            self._stand_ins = StandIns(loop, services)
            self._server = LocalServer(services, WatchedStore(folder, loop), self._document, self._stand_ins.adapt)
            self._time = Timekeeper(loop, self._server, self._stand_ins)
            self._thread = threading.Thread(target=self._serve, name="yukta-harness", daemon=True)
            self._thread.start()
            stack.callback(self._close)
            self._closing = stack
            self._act(self._open())
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if self._closing is not None:
            self._closing.close()

    @property
    def now(self) -> datetime:
        """The virtual time, in UTC."""
        return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=self._loop.now_ms)

    def replace(self, node: str, function: Callable[[Any, Context], object], *, workflow: str | None = None) -> None:
        """From now on, call `function(payload, ctx)` for the node with this id, in one workflow or in all."""
        self._call(self._replace(node, function, workflow))

    def start(self, workflow: str, payload: object = ..., *, concurrency_key: str | None = None) -> "Run":
        """Start a run, which goes on until it ends or waits. A payload that is left out is an empty object."""
        starting = self._server.start(workflow, {} if payload is ... else payload, concurrency_key=concurrency_key)
        return Run(self, self._act(starting), workflow)

    def advance(self, duration: str | timedelta) -> None:
        """Move the clock by `3d`, `1h30m` or the like. What comes due on the way happens in order, at its own time."""
        if (duration_ms := millis(parse_duration(duration))) < 0:
            raise ValueError("the clock cannot go back")
        self._call(self._time.advance(duration_ms))

    def signal(self, name: str, data: object = None, *, key: str | int, reject: bool = False) -> int:
        """Answer every run that waits for this signal with this key. Returns how many there were."""
        request = _signal(name, data, reject, str(key))
        return self._act(self._server.term.signals.to_key(self._document.session_id, request, 0)).delivered

    def crash(self) -> None:
        """Lose all that is in memory, as `kill -9` would, and go on from the store."""
        self._act(self._crash())

    def runs(self, workflow: str | None = None) -> list["Run"]:
        """The oldest first, with children and the runs of schedules."""
        if workflow is not None:
            self._server.workflow(workflow)
        rows = self._call(self._server.store.runs(RunFilter([self._document.session_id], workflow), _MOST_RUNS))
        return [Run(self, row.id, row.workflow_id) for row in reversed(rows)]

    async def _open(self) -> None:
        await self._server.lead()
        if self._limits is not None:
            await self._server.term.limits.replace(self._limits, ACTOR)

    async def _crash(self) -> None:
        await self._server.crash()
        await self._server.lead()

    async def _replace(self, node_id: str, function: Callable[[Any, Context], object], only: str | None) -> None:
        server = self._server
        workflows = self._document.workflows if only is None else {only: server.workflow(only)}
        nodes = [(workflow_id, node) for workflow_id, workflow in workflows.items() for node in workflow.nodes]
        if not (found := [(workflow_id, node) for workflow_id, node in nodes if node.node_id == node_id]):
            raise NotFound(f"There is no node {node_id!r}{suggestion(node_id, [node.node_id for _, node in nodes])}")
        stand_ins, replacements, is_new_plan = self._stand_ins, {}, False
        for workflow_id, node in found:
            own = stand_ins.originals[workflow_id, node_id]
            if own.role is Role.TRIGGER and own.passes_through:
                raise BadInput.at(node_id, "a trigger emits the payload of its run: give that to start()")
            replacement = replacements[workflow_id, node_id] = stand_ins.build(node, own, function)
            earlier = stand_ins.replacements.get((workflow_id, node_id))
            is_new_plan |= changes_plan(own, replacement, earlier)
        if is_new_plan and (server.term.runs.live or server.term.runs.scheduler.parked):
            raise Conflict(f"This changes how the workflow of {node_id!r} runs: replace it while no run is under way")
        before, stand_ins.replacements = stand_ins.replacements, stand_ins.replacements | replacements
        try:
            if is_new_plan:
                await server.apply()
        except BadInput:
            stand_ins.replacements = before
            raise

    def _act(self, action: Coroutine[Any, Any, _Result]) -> _Result:
        result = self._call(action)
        self._call(self._time.settle())
        return result

    def _call(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        if self._closing is None or threading.current_thread() is self._thread:
            work.close()
            raise RuntimeError("Use a harness inside its `with` statement, and not from a node")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            future.exception(self._timeout_s)
        except TimeoutError:
            at_work = ", ".join(sorted({repr(each.node_id) for each in self._stand_ins.at_work()}))
            cause = f"node {at_work} is still at work" if at_work else f"timers keep coming due, now at {self.now}"
            raise Stuck(f"After {self._timeout_s:g} s of real time (timeout_s), {cause}") from None
        finally:
            future.cancel()
        return future.result()

    def _serve(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _close(self) -> None:
        self._closing = None
        closed = asyncio.run_coroutine_threadsafe(self._end_tasks(), self._loop)
        closed.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        self._thread.join(2 * _CLOSING_S)  # A node that holds the event loop for good must not hold the tests too.

    async def _end_tasks(self) -> None:
        await self._server.close()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=_CLOSING_S)
        await self._loop.shutdown_asyncgens()


class Run:
    """A run of a harness. It always shows the run as it is now."""

    def __init__(self, harness: Harness, run_id: str, workflow: str) -> None:
        self.id = run_id
        self.workflow = workflow
        self._harness = harness
        self._server = harness._server

    def __repr__(self) -> str:
        if self._harness._closing is None or threading.current_thread() is self._harness._thread:
            return f"<Run of {self.workflow}>"
        return f"<Run of {self.workflow}: {', '.join(filter(None, [self.status, self.error]))}>"

    @property
    def status(self) -> str:
        """`QUEUED`, `RUNNING`, `SUCCESS`, `FAILURE`, `STOPPED`, `CANCELLED`, `TIMED_OUT` or `ABORTED`."""
        return str(self._harness._call(self._server.term.reads.find(self.id)).status)

    @property
    def error(self) -> str | None:
        return self._harness._call(self._server.term.reads.find(self.id)).error

    def wait(self) -> Self:
        """Move the clock until the run has ended. Raises `Stuck` if time alone will not end it."""
        self._harness._call(self._wait())
        return self

    def results(self) -> list[Any]:
        """What has reached its terminals."""
        return [entry["payload"] for entry in self._entries(Kind.RESULT)]

    def outputs(self, node: str, *, port: str | None = None) -> list[Any]:
        """What the node has emitted on this port, or else on any but `error`."""
        self._harness._call(self._require_recorded(node))
        outputs = []
        for entry in self._entries(Kind.STEP | Kind.RESULT):
            if entry["node"] == node and entry["kind"] == Kind.RESULT:
                outputs.append(entry["payload"])
            elif entry["node"] == node:
                sent = (each[1:3] for each in entry["sent"])
                outputs += (value for on, value in sent if on == port or (port is None and on != ERROR_PORT))
        return outputs

    def log(self) -> list[str]:
        """The messages of its log."""
        return [entry["line"] for entry in self._entries(Kind.LOG)]

    def signal(self, name: str, data: object = None, *, reject: bool = False) -> None:
        """Answer a `WAIT_FOR_SIGNAL` node. A signal that comes early is kept for it."""
        self._harness._act(self._signal(_signal(name, data, reject)))

    def stop(self, mode: str = "CANCEL") -> None:
        """`mode` is `DRAIN`, `CANCEL` or `KILL`."""
        self._harness._act(self._stop(StopMode(mode)))

    async def _signal(self, request: SignalRequest) -> None:
        await self._server.term.signals.to_run(await self._server.term.reads.find(self.id), request)

    async def _stop(self, mode: StopMode) -> None:
        await self._server.term.steering.stop(await self._server.term.reads.find(self.id), mode, ACTOR)

    async def _wait(self) -> None:
        server, time = self._server, self._harness._time
        await time.settle()
        while not (await server.term.reads.find(self.id)).finished:
            if await server.needs_a_signal(self.id) or time.next_ms(schedules=False) == times.NEVER_MS:
                waits = "; ".join(await server.waits_for(self.id)) or "no timer is set"
                raise Stuck(f"The run of {self.workflow!r} cannot end by itself: {waits}")
            await time.step()

    async def _require_recorded(self, node_id: str) -> None:
        definition = await self._server.term.sessions.startable(self._server.document.session_id)
        nodes = {node.node_id: node for node in definition.plan(self.workflow).nodes}
        if node_id not in nodes:
            raise NotFound(f"Workflow {self.workflow!r} has no node {node_id!r}{suggestion(node_id, list(nodes))}")
        if not nodes[node_id].recorded:
            raise Conflict(f"The outputs of {node_id!r} are not stored: it is a trigger, or has checkpoint: NONE")

    def _entries(self, kinds: int) -> list[Entry]:
        async def read() -> list[Entry]:
            await self._server.term.reads.all_committed()
            return [entry async for entry in read_all(self._server.store, self.id, kinds)]

        return self._harness._call(read())


def _parsed(model: type[_Model], fields: Mapping[str, object], place: str = "") -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise BadInput(problems_of(error, place)) from None


def _signal(name: str, data: object, reject: bool, key: str | None = None) -> SignalRequest:
    return SignalRequest(name, ACTOR, Decision.REJECT if reject else Decision.APPROVE, encoded("data", data), key)


def _time_ms(time: datetime | str) -> int:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    if time.tzinfo is None:
        raise ValueError(f"now={time.isoformat()} has no zone: write it as 2030-01-31T09:30:00Z")
    return round(time.timestamp() * 1000)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
