"""Keeps a server's managed sessions equal to the YuktaSessions that name it and may attach.

There is no finalizer, which would hang a deletion once the operator is gone. The leader keeps the session of a deleted
resource until its runs have ended.
"""

import time
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import aiohttp
from prometheus_client import Gauge

from yukta.kubernetes_api import KubeError
from yukta_operator.attached import Attached, server_of
from yukta_operator.kube import Kube
from yukta_operator.leader import Leader, find_leader
from yukta_operator.objects import Json, Kind, ServerKey, is_terminating, name_of
from yukta_operator.resources.conditions import Blocked, Reason, State, Verdict
from yukta_operator.resources.session import OFFER_LABEL, Attaching
from yukta_operator.status import write_status

_PERIOD_S = 10.0
_RETRY_S = 2.0
_UNMANAGED_RESYNC_S = 60.0
_DOCUMENT_FIELDS = ("workflows", "description", "tags", "showData")
_FIGURES = ("running", "queued", "parked")

_BROKEN = Gauge("yukta_operator_sessions_broken", "YuktaSessions that are stalled.", ["namespace", "yukta_server"])


@dataclass(slots=True)
class _Secrets:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    versions: list[str] = field(default_factory=list)
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class _Look:
    """What came of pushing one generation."""

    identity: str
    verdict: Verdict
    served_secrets: list[str]
    until: float


class SessionsReconciler:
    def __init__(self, key: ServerKey, kube: Kube, http: aiohttp.ClientSession, attached: Attached) -> None:
        self._key, self._kube, self._http, self._attached = key, kube, http, attached
        self._looks: dict[str, _Look] = {}
        """So that one team's edit does not make every other's session be looked at again."""

    async def reconcile(self) -> float | None:
        key, resources = self._key, self._attached.of(self._key)
        server = await self._kube.get(Kind.YuktaServer, key.namespace, key.name)
        lease = await self._kube.get(Kind.Lease, key.namespace, key.name)
        self._looks = {session_id: look for session_id, look in self._looks.items() if session_id in resources}
        admitted = {name: await self._admits(server, name) for name in {each.partition(".")[0] for each in resources}}
        verdicts: dict[str, Verdict] = {}
        delay_s, at_leader = _PERIOD_S, dict[str, Json]()
        try:
            leader = await find_leader(self._kube, self._http, key, server, lease)
            at_leader = await leader.managed_sessions()
            for session_id in (each for each, it in at_leader.items() if not it["retiring"]):
                if not await self._is_wanted(session_id, resources, admitted):
                    await leader.retire_session(session_id)
            for session_id, resource in resources.items():
                if admitted[resource["metadata"]["namespace"]] and not is_terminating(resource):
                    verdicts[session_id] = await self._look(leader, session_id, resource, at_leader.get(session_id))
        except Blocked as blocked:
            verdicts = dict.fromkeys(resources, blocked.verdict) | verdicts
            delay_s = _RETRY_S if blocked.verdict.reason is Reason.LEADER_UNREACHABLE else _PERIOD_S
        for session_id, resource in resources.items():
            if server is not None and not admitted[resource["metadata"]["namespace"]]:
                message = f"The YuktaServer {key} does not admit this namespace. Its owner sets spec.sessions."
                verdicts[session_id] = Verdict(Reason.NOT_ALLOWED, message)
            if session_id in verdicts:
                await self._report(session_id, resource, verdicts[session_id], at_leader.get(session_id, {}))
        if not resources:
            _BROKEN.remove(key.namespace, key.name)
            return _UNMANAGED_RESYNC_S if server else None
        _BROKEN.labels(key.namespace, key.name).set(sum(it.reason.state is State.STALLED for it in verdicts.values()))
        return delay_s

    async def _admits(self, server: Json | None, namespace: str) -> bool:
        attaching = Attaching.model_validate((server or {}).get("spec", {}).get("sessions", {}))
        if attaching.selector is None:
            return attaching.from_ == "All" or namespace == self._key.namespace
        found = await self._kube.get(Kind.Namespace, None, namespace)
        return found is not None and attaching.selector.selects(found["metadata"].get("labels", {}))

    async def _is_wanted(self, session_id: str, resources: dict[str, Json], admitted: dict[str, bool]) -> bool:
        namespace, _, name = session_id.partition(".")
        if session_id in resources:
            return admitted[namespace] and not is_terminating(resources[session_id])
        try:  # The watch may still be filling, or may not cover that namespace.
            resource = await self._kube.get(Kind.YuktaSession, namespace, name)
        except KubeError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                return True
            raise
        return resource is not None and server_of(resource) == self._key

    async def _look(self, leader: Leader, session_id: str, resource: Json, found: Json | None) -> Verdict:
        identity = f"{resource['metadata']['uid']}/{resource['metadata']['generation']}"
        look = self._looks.get(session_id)
        if (
            look is None
            or look.identity != identity
            or time.monotonic() >= look.until
            or not found
            or found["retiring"]
        ):
            look = self._looks[session_id] = await self._push(leader, session_id, resource, identity, found)
        elif found["problem"] and look.verdict.reason is Reason.SERVING:
            return _not_granted(found["problem"])
        return look.verdict

    async def _push(self, leader: Leader, session_id: str, resource: Json, identity: str, found: Json | None) -> _Look:
        spec, look, until = resource["spec"], self._looks.get(session_id), time.monotonic() + _PERIOD_S - 1
        names = [reference["name"] for reference in spec.get("secretRefs", ())]
        secrets = await self._read_secrets(resource, names)
        version = "/".join([identity, *secrets.versions])
        try:
            if secrets.problem:
                raise Blocked(Reason.SECRET_MISSING, secrets.problem)
            if found and found["version"] == version and not found["retiring"]:
                if found["problem"]:
                    return _Look(identity, _not_granted(found["problem"]), names, until)
                if look and look.verdict.reason is Reason.SERVING:
                    return _Look(identity, look.verdict, names, until)
            document = {"sessionId": session_id} | {name: spec[name] for name in _DOCUMENT_FIELDS if name in spec}
            update = {"version": version, "document": document, "limits": spec.get("limits", {})}
            warnings = await leader.put_session(session_id, update | {"secrets": secrets.values})
        except Blocked as blocked:
            if blocked.verdict.reason is Reason.LEADER_UNREACHABLE:
                raise
            served = look.served_secrets if look else resource.get("status", {}).get("servedSecrets", [])
            if found:
                await self._renew_secrets(leader, session_id, resource, served, found)
            return _Look(identity, _broken(blocked.verdict, bool(found and not found["retiring"])), served, until)
        notes = "".join(f" Check spec.{each['field']}: {each['message']}." for each in warnings[:3])
        return _Look(identity, Verdict(Reason.SERVING, f"{self._key} serves it as {session_id}.{notes}"), names, until)

    async def _renew_secrets(
        self, leader: Leader, session_id: str, resource: Json, names: list[str], found: Json
    ) -> None:
        """Those of the last good version are still rotated and withdrawn."""
        secrets = await self._read_secrets(resource, names)
        if (version := "/".join(["earlier", *secrets.versions])) != found["version"]:
            await leader.put_session(session_id, {"version": version, "secrets": secrets.values})

    async def _read_secrets(self, resource: Json, names: list[str]) -> _Secrets:
        """One that does not opt in looks like one that does not exist."""
        secrets = _Secrets()
        for name in names:
            secret = await self._kube.get(Kind.Secret, resource["metadata"]["namespace"], name)
            if secret is None or secret["metadata"].get("labels", {}).get(OFFER_LABEL) not in (
                name_of(resource),
                "all",
            ):
                label = f"{OFFER_LABEL}={name_of(resource)}"
                secrets.problem = (
                    f"There is no Secret {name} with the label {label}. Add it, or correct spec.secretRefs."
                )
                continue
            secrets.versions.append(secret["metadata"]["resourceVersion"])
            for entry, value in secret.get("data", {}).items():
                with suppress(UnicodeDecodeError):  # A placeholder can hold only text.
                    secrets.values[f"{name}.{entry}"] = b64decode(value).decode()
        return secrets

    async def _report(self, session_id: str, resource: Json, verdict: Verdict, found: Json) -> None:
        look, is_admitted = self._looks.get(session_id), verdict.reason is not Reason.NOT_ALLOWED
        served = look.served_secrets if look else resource.get("status", {}).get("servedSecrets")
        figures = {name: found.get(name, 0 if verdict.reason is Reason.SERVING else None) for name in _FIGURES}
        try:
            status = (figures if is_admitted else {}) | {"sessionId": session_id, "servedSecrets": served or None}
            await write_status(self._kube, resource, verdict, status)
        except KubeError as error:
            if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):  # It has just been deleted.
                raise


def _not_granted(problem: str) -> Verdict:
    return Verdict(Reason.NOT_GRANTED, f"spec.{problem}. That node fails until the server's owner grants it.")


def _broken(verdict: Verdict, has_good_version: bool) -> Verdict:
    reason, message = verdict.reason, verdict.message
    if reason is Reason.REFUSED:
        status, _, message = message.partition(" answered ")[2].partition(": ")
        reason = Reason.INVALID_SPEC if status == "400" else reason
        reason = Reason.NOT_GRANTED if "is not granted" in message else reason
        message = message.replace("document.", "").rstrip(".") + "."
    return Verdict(reason, f"{message[:950]} The last good version keeps serving." if has_good_version else message)
