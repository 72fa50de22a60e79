"""The sessions that exist, and changes to them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from itertools import chain, islice
from typing import Any, NamedTuple

import orjson

from yukta.contracts import payloads
from yukta.contracts.base import MAX_INT32
from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, Conflict, NotFound, Problem
from yukta.contracts.grants import Access
from yukta.contracts.limits import TEAM
from yukta.contracts.managed import OwnLimits
from yukta.contracts.patterns import Patterns
from yukta.contracts.problems import MAX_PROBLEMS
from yukta.contracts.settings import OPERATOR_KEY_NAME
from yukta.control import definitions
from yukta.control.audit import Audit
from yukta.control.compiling import Compiling
from yukta.control.definitions import Definition, Definitions
from yukta.control.schedules import Schedules, triggers_of
from yukta.control.services import Services
from yukta.control.throttle_uses import ThrottleUsers, Uses, throttle_warnings, uses_of
from yukta.engine.host import Host
from yukta.nodes.compiler import Steps
from yukta.nodes.grants import grant_problems
from yukta.sharing.turns import key_owner
from yukta.store.interface import PARKING_VERSION
from yukta.workflow.plan import Plan, PlannedNode

KIND = "session"
MAX_SESSIONS = 100_000
_PAGE = 2000
FILES = key_owner("session files")
"""The folder of session files takes its turns as a key does."""
_WIDE_NODES = 32
_NEW_OPTIONS = {"slot", "throttle", "repeat", "compensate", "into", "concurrency", "needs"}
_NEW_TYPES = {"CONTAINER", "JOIN", "SCHEDULE_TRIGGER", "SLEEP", "WAIT_FOR_SIGNAL", "WEBHOOK_TRIGGER", "FAIL"}


class Managed(NamedTuple):
    """What a YuktaSession has given beside its document."""

    version: str
    limits: OwnLimits
    sealed_secrets: str | None


@dataclass(slots=True)
class Session:
    definition: Definition
    digest: str
    file: str | None
    """The name of the file that owns it."""
    deleted: bool = False
    """Remembered until its last run has passed retention, so that its versions keep counting up."""
    retiring: bool = False
    """Its file or its resource has gone: it takes no starts, and is deleted when its runs have ended."""
    throttles: Uses = field(default_factory=dict)
    """Stored with it, so that a new leader can warn of them without compiling every session."""
    team: str | None = None
    """The pattern of the sessions with which it has one share. It is fixed when the session is made."""
    managed: Managed | None = None


class Sessions:
    def __init__(self, services: Services, host: Host, audit: Audit, is_busy: Callable[[str], bool]) -> None:
        self.compiling = Compiling(host.shares)
        self.definitions = Definitions(host.store, services.compiler, self.compiling)
        self.stored: dict[str, Session] = {}
        """Deleted ones too."""
        self.throttle_users = ThrottleUsers()
        self.schedules = Schedules(host, audit)
        self.retiring: set[str] = set()
        self.on_change: Callable[[], object] = lambda: None
        """Is called when a session is new, or its own limits are."""
        self.matching = lru_cache(maxsize=1024)(self._matching)
        self._services = services
        self._host = host
        self._audit = audit
        self._is_busy = is_busy

    async def load(self) -> None:
        before = None
        while page := await self._host.store.documents(KIND, _PAGE, before):
            for session_id, body in page:
                stored = orjson.loads(body)
                definition = self.definitions.get(session_id, stored["version"])
                session = Session(definition, stored["digest"], stored["file"], stored["deleted"])
                session.team = stored.get("team")
                if managed := stored.get("managed"):
                    version, limits, sealed_secrets, session.retiring = managed
                    session.managed = Managed(version, OwnLimits.model_validate(limits), sealed_secrets)
                    self.retiring.update([session_id] * session.retiring)
                self._keep(session, stored.get("throttles", {}))
            before = page[-1][0]
        await self.schedules.load()

    def ids(self) -> list[str]:
        return sorted(session_id for session_id, session in self.stored.items() if not session.deleted)

    def _matching(self, patterns: Patterns) -> frozenset[str]:
        return frozenset(filter(patterns.__contains__, self.stored))

    def get(self, session_id: str) -> Session:
        session = self.stored.get(session_id)
        if session is None or session.deleted:
            raise NotFound(f"There is no session {session_id!r}")
        return session

    def is_wide(self, session_id: str, workflow_id: str) -> bool:
        """Whether the workflow has so many nodes that a start is real work. False for one that is unknown."""
        session = self.stored.get(session_id)
        return session is not None and len(session.definition.outlines.get(workflow_id, ())) > _WIDE_NODES

    async def startable(self, session_id: str) -> Definition:
        """The current version, loaded. It is still current when this returns."""
        while True:
            session = self.get(session_id)
            if session.retiring:
                source = f"its file {session.file!r}" if session.file else "its YuktaSession"
                raise NotFound(f"Session {session_id!r} takes no starts: {source} has been removed")
            if session.definition.loaded:
                return session.definition
            await self.definitions.load(session.definition)

    async def startable_with(self, session_id: str, workflow_id: str, payload: bytes) -> Definition:
        """The version whose input the payload was found to fit. Raises BadInput if it does not."""
        definition = await self.startable(session_id)
        if (schema := definition.plan(workflow_id).input) is not None:
            await schema.check(payload, session_id, workflow_id)
            self.get(session_id)  # It may have been deleted meanwhile.
        return definition

    async def document(self, session_id: str) -> dict[str, Any]:
        """As it was applied."""
        key = definitions.key_of(session_id, self.get(session_id).definition.version)
        await self._host.writer.confirm(self._host.writer.latest)
        stored = await self._host.store.document(definitions.KIND, key)
        if stored is None:
            raise NotFound(f"There is no session {session_id!r}")
        document: dict[str, Any] = payloads.decode(stored)
        return document

    async def check(
        self, workflow: WorkflowDocument, workflow_id: str, actor: str, session_id: str | None = None
    ) -> Sequence[Problem]:
        """Gives the warnings, or raises BadInput."""
        steps = self._services.compiler.workflow_steps(workflow, workflow_id)
        plan = await self.compiling.run(key_owner(actor), steps)
        if session_id is not None:
            self._require_grants([plan], self._host.grants.access(session_id))
        return self.warnings([plan], session_id)

    def _require_grants(self, plans: Collection[Plan], access: Access) -> None:
        if problems := list(islice(grant_problems(plans, access), MAX_PROBLEMS)):
            raise BadInput(problems)

    def warnings(self, plans: Collection[Plan], session_id: str | None) -> list[Problem]:
        """Those about throttles and grants depend on what is in force."""
        about_throttles = throttle_warnings(plans, session_id, self._host.shares.limits)
        withdrawn = grant_problems(plans, self._host.grants.access(session_id)) if session_id else ()
        return list(islice(chain(withdrawn, *(plan.warnings for plan in plans), about_throttles), MAX_PROBLEMS))

    async def apply(
        self,
        document: SessionDocument,
        actor: str,
        file: str | None = None,
        team: str | None = None,
        managed: Managed | None = None,
        secrets: Mapping[str, str] = {},
    ) -> Session:
        """Create or replace. Raises BadInput with all that is wrong, and then has changed nothing."""
        session_id, writer = document.session_id, self._host.writer
        plans, body = await self.compiling.run(FILES if file else key_owner(actor), self._compile(document))
        digest = sha256(body).hexdigest()

        writer.require_available()
        old = self.stored.get(session_id)
        if old is None and len(self.stored) >= MAX_SESSIONS:
            raise Conflict(f"There are {MAX_SESSIONS} sessions already, which is the limit")
        exists = old is not None and not old.deleted
        if old is not None and exists:
            self._require_source(old, file, managed is not None)
        self._require_grants(plans.values(), self._host.grants.access(session_id, secrets))
        self.schedules.replace(session_id, triggers_of(plans.values()))
        unchanged = old is not None and not old.deleted and old.digest == digest
        version = (old.definition.version if old else 0) + (0 if unchanged else 1)
        session = Session(self.definitions.get(session_id, version), digest, file, managed=managed)
        session.team = old.team if old and exists else team
        self._keep(session, uses_of(plans.values()))
        self.set_secrets(session_id, secrets)
        if not exists:
            self.matching.cache_clear()
        if not exists or (managed and old and old.managed and managed.limits != old.managed.limits):
            self.on_change()
        session.definition.fill(document, plans, {})
        if not unchanged:
            if (
                "show_data" in document.model_fields_set
                or session.team
                or any(map(_is_new_in_version_2, plans.values()))
            ):
                writer.require_reader(PARKING_VERSION)
            writer.put_document(definitions.KIND, definitions.key_of(session_id, version), body)
            self._audit.record(actor, "session.apply", session_id, {"version": version})
        if not unchanged or managed or (old and old.file != file):
            self.save(session)
        await writer.confirm(writer.latest)
        return session

    def _compile(self, document: SessionDocument) -> Steps[tuple[dict[str, Plan], bytes]]:
        plans = yield from self._services.compiler.session_steps(document)
        yield True
        return plans, payloads.encode_stored(document.model_dump(exclude_unset=True))

    async def delete(self, session_id: str, actor: str) -> None:
        """Its finished runs stay readable until retention takes them."""
        session = self.get(session_id)
        self._host.writer.require_available()
        if not session.retiring:
            self._require_source(session, None, False)
        if self._is_busy(session_id):
            raise Conflict(f"Session {session_id!r} has unfinished runs: stop them, or wait for them to end")
        session.deleted, session.file, session.retiring, session.managed = True, None, False, None
        self.set_secrets(session_id, {})
        self._keep(session, {})
        self.schedules.replace(session_id, {})
        self.save(session)
        await self._host.writer.confirm(self._audit.record(actor, "session.delete", session_id))

    async def delete_retired(self) -> None:
        """Those whose last run has ended. Raises Refused."""
        for session_id in list(self.retiring):
            with suppress(Conflict):
                with suppress(NotFound):
                    if (session := self.get(session_id)).retiring:
                        await self.delete(session_id, f"file:{session.file}" if session.file else OPERATOR_KEY_NAME)
                self.retiring.discard(session_id)

    def set_secrets(self, session_id: str, secrets: Mapping[str, str]) -> None:
        self._host.grants.own_secrets.pop(session_id, None)
        if secrets:
            self._host.grants.own_secrets[session_id] = secrets

    def forget(self, session_id: str) -> None:
        """For a deleted session of which nothing else is stored."""
        del self.stored[session_id]
        self.matching.cache_clear()
        self._host.shares.accounts.weights.set_team(session_id, None)
        self._host.shares.forget(session_id)
        self._host.writer.put_document(KIND, session_id, None)

    def _keep(self, session: Session, throttles: Uses) -> None:
        session_id = session.definition.session_id
        old = self.stored.get(session_id)
        self.throttle_users.replace(session_id, old.throttles if old else {}, throttles)
        self.stored[session_id], session.throttles = session, throttles
        self._host.shares.accounts.weights.set_team(session_id, session.team and TEAM + session.team)

    def _require_source(self, session: Session, file: str | None, is_managed: bool) -> None:
        name = f"Session {session.definition.session_id!r}"
        if session.managed is not None and not is_managed:
            raise Conflict(f"{name} belongs to a YuktaSession: change it there")
        if session.managed is None and is_managed:
            raise Conflict(f"{name} exists, and belongs to no YuktaSession: it must be deleted first")
        if session.file is not None and file is None and self._services.sessions_dir is not None:
            raise Conflict(f"{name} belongs to the file {session.file!r}: change it there")

    def save(self, session: Session) -> None:
        stored: dict[str, object] = {
            "version": session.definition.version,
            "digest": session.digest,
            "file": session.file,
            "deleted": session.deleted,
            "throttles": session.throttles,
        }
        if session.team is not None:
            stored["team"] = session.team
        if (managed := session.managed) is not None:
            stored["managed"] = managed.version, managed.limits.model_dump(), managed.sealed_secrets, session.retiring
        self._host.writer.put_document(KIND, session.definition.session_id, orjson.dumps(stored))


def _is_new_in_version_2(plan: Plan) -> bool:
    """The first release could not compile it, and so would fail its runs."""
    return bool(plan.finally_id or plan.start or plan.input) or any(map(_is_new_node, plan.nodes))


def _is_new_node(node: PlannedNode) -> bool:
    has_new_option = node.options.model_fields_set & _NEW_OPTIONS or node.retry_when or node.processor.uses_blobs
    reads_more = node.reach.names & ({"start", "nodes", "run"} if node.processor.instant else {"nodes", "run"})
    return bool(has_new_option or reads_more) or node.type in _NEW_TYPES or node.attempt_timeout_ms > MAX_INT32
