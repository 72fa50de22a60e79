"""The sessions of YuktaSessions. Those of one namespace are a team.

Their secrets are stored, so that a new leader needs no operator. They are encrypted with a key that derives from the
operator's, which the database never has.
"""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import orjson

from yukta.admission.scheduler import Scheduler
from yukta.config.documents import read_keys
from yukta.contracts.errors import BadInput, Conflict, NotFound, Refused
from yukta.contracts.limits import TEAM
from yukta.contracts.managed import MAX_SESSIONS_OF_A_NAMESPACE, ManagedUpdate
from yukta.control.audit import Audit
from yukta.control.sessions import Managed, Session, Sessions
from yukta.engine.host import Host
from yukta.nodes.grants import grant_problems

log = logging.getLogger(__name__)

_POLL_S = 1.0


class ManagedSessions:
    def __init__(
        self, host: Host, sessions: Sessions, scheduler: Scheduler, audit: Audit, key_file: Path | None
    ) -> None:
        self._host, self._sessions, self._scheduler, self._audit = host, sessions, scheduler, audit
        self._key_file = key_file

    def load(self) -> None:
        self._host.grants.own_secrets.clear()
        for session_id, session in self._sessions.stored.items():
            if session.managed is not None and session.managed.sealed_secrets:
                if (secrets := self._unsealed(session.managed.sealed_secrets)) is None:
                    log.warning(
                        "The secrets of %r were stored under another key, so they wait for the operator", session_id
                    )
                    session.managed = session.managed._replace(version="")
                self._sessions.set_secrets(session_id, secrets or {})

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_POLL_S)
            with suppress(Refused):
                await self._sessions.delete_retired()

    def ids(self) -> list[str]:
        return sorted(name for name, session in self._sessions.stored.items() if session.managed)

    def view(self, session_id: str) -> dict[str, Any]:
        session, scope = self._sessions.stored[session_id], self._scheduler.sessions.get(session_id)
        problems = grant_problems(session.definition.plans.values(), self._host.grants.access(session_id))
        return {
            "sessionId": session_id,
            "version": session.managed and session.managed.version,
            "retiring": session.retiring,
            **{count: getattr(scope, count, 0) for count in ("running", "queued", "parked")},
            "problem": next(map(str, problems), None),
        }

    async def put(self, session_id: str, update: ManagedUpdate, actor: str) -> Session:
        """Raises BadInput or Conflict, and then has changed nothing."""
        namespace, dot, _ = session_id.partition(".")
        if not dot or (update.document is not None and update.document.session_id != session_id):
            raise BadInput.at("sessionId", "expected NAMESPACE.NAME, and the same in the document")
        team, managed = f"{namespace}.*", Managed(update.version, update.limits, self._sealed(update.secrets))
        if update.document is None:
            session, before = self._get(session_id)
            session.managed = managed._replace(limits=before.limits)
            self._sessions.set_secrets(session_id, update.secrets)
            self._sessions.save(session)
            await self._host.writer.confirm(self._host.writer.latest)
            return session
        others = self._host.shares.accounts.weights.members.get(TEAM + team, set()) - {session_id}
        if sum(self._sessions.stored[each].managed is not None for each in others) >= MAX_SESSIONS_OF_A_NAMESPACE:
            raise Conflict(f"A namespace may have {MAX_SESSIONS_OF_A_NAMESPACE} sessions on one server")
        return await self._sessions.apply(update.document, actor, None, team, managed, update.secrets)

    async def retire(self, session_id: str, actor: str) -> None:
        session, _ = self._get(session_id)
        if not session.retiring:
            session.retiring = True
            self._sessions.retiring.add(session_id)
            self._sessions.save(session)
            self._audit.record(actor, "session.retire", session_id)
        await self._host.writer.confirm(self._host.writer.latest)

    def _get(self, session_id: str) -> tuple[Session, Managed]:
        self._host.writer.require_available()
        if (session := self._sessions.get(session_id)).managed is None:
            raise NotFound(f"Session {session_id!r} belongs to no YuktaSession")
        return session, session.managed

    def _sealed(self, secrets: Mapping[str, str]) -> str | None:
        if not secrets:
            return None
        if not (keys := self._keys()):
            raise Conflict("A session's own secrets cannot be stored without yukta.operator.key-file")
        from joserfc import jwe

        return jwe.encrypt_compact({"alg": "dir", "enc": "A256GCM"}, orjson.dumps(secrets), keys[-1])

    def _unsealed(self, sealed: str) -> dict[str, str] | None:
        from joserfc import errors, jwe

        for key in self._keys():
            with suppress(errors.JoseError):
                return dict(orjson.loads(jwe.decrypt_compact(sealed, key).plaintext or b""))
        return None

    def _keys(self) -> list[Any]:
        from joserfc.jwk import OctKey

        with suppress(BadInput):
            texts = read_keys(self._key_file) if self._key_file else []
            return [OctKey.import_key(hashlib.sha256(b"session secrets:" + text.encode()).digest()) for text in texts]
        return []
