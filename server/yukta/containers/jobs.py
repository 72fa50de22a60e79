"""The Jobs of one server, as its leader knows them.

A Job is deleted only once the change of its run that ends it is committed, and a document reminds the next leader. So
a result is never lost with its Job, and a deposed leader deletes nothing.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NoReturn

from yukta.containers.logs import PAGE_BYTES, Position, new_lines
from yukta.containers.manifests import FAMILY_LABEL, RUN_LABEL, SESSION_ANNOTATION, Origin, Step, job_of, secret_of
from yukta.containers.standing import Standing, standing_of
from yukta.containers.watch import Watch
from yukta.contracts.blobs import BlobAccess
from yukta.contracts.containers import STEP, STEP_OF_LABEL, Offer
from yukta.kubernetes_api import Json, KubeError, KubernetesApi, connect, object_path
from yukta.sharing.resource import Resource
from yukta.sharing.shares import Accounts
from yukta.store.interface import Store
from yukta.store.writer import Writer
from yukta.workflow.protocol import NodeError

log = logging.getLogger(__name__)

_ENDED = "endedJob"
_MOST_DOCUMENTS = 1_000_000
_CALLS_AT_ONCE = 16
_DEADLINE_S = 30
_PAUSE_S = 1.0
_LASTING_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


@dataclass(slots=True, eq=False)
class Tracked:
    name: str
    origin: Origin
    job: Json | None = None
    """None until the watch has told of it."""
    uid: str | None = None
    pod: Json | None = None
    has_secret: bool = False
    standing: Standing = field(default_factory=lambda: Standing("waiting"))
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Jobs:
    def __init__(self, offer: Offer, writer: Writer, accounts: Accounts) -> None:
        self.offer = offer
        self.on_ended: Callable[[str], object] = lambda root_id: None
        self.on_gone: Callable[[str], object] = lambda name: None
        self.places = Resource("container Jobs", offer.max_jobs, accounts.weights)
        self.tracked: dict[str, Tracked] = {}
        self.by_run: dict[str, set[str]] = {}
        self._writer = writer
        self._calls = Resource("Kubernetes calls", _CALLS_AT_ONCE, accounts.weights)
        self._ended: set[str] = set()
        self._to_delete: asyncio.Queue[str] = asyncio.Queue()
        selector = f"{STEP_OF_LABEL}={offer.owner['name']}"
        self._watches = (
            Watch(self._path("jobs"), selector, self._saw_job),
            Watch(self._path("pods"), selector, self._saw_pod),
        )
        self._pods: dict[str, Json] = {}
        """By their Job's uid. Either watch may be ahead."""

    async def load(self, store: Store) -> None:
        for name, _ in await store.documents(_ENDED, _MOST_DOCUMENTS):
            self._ended.add(name)
            self._to_delete.put_nowait(name)

    async def run(self) -> None:
        async with await connect() as client, asyncio.TaskGroup() as tasks:
            self._api = KubernetesApi(client, _DEADLINE_S, (0.1, 1))
            jobs, pods = self._watches
            tasks.create_task(pods.run(self._api))
            await pods.listed.wait()
            tasks.create_task(jobs.run(self._api))
            await jobs.listed.wait()
            for _ in range(_CALLS_AT_ONCE // 4):
                tasks.create_task(self._delete_ended())

    async def listed(self) -> None:
        await self._watches[0].listed.wait()

    @property
    def is_listed(self) -> bool:
        return self._watches[0].listed.is_set()

    @property
    def trouble(self) -> str | None:
        return next((watch.trouble for watch in self._watches if watch.trouble), None)

    def expect(self, name: str, origin: Origin) -> Tracked:
        """It counts from now on, until it has been ended and is gone."""
        if name not in self.tracked:
            self.tracked[name] = Tracked(name, origin)
            self.by_run.setdefault(origin.run_id, set()).add(name)
            self.places.add(origin.session_id, 1)
        return self.tracked[name]

    async def create(self, tracked: Tracked, step: Step, access: BlobAccess) -> str:
        """Whatever is missing of the Job and its Secret. Returns why that has to wait. Raises NodeError."""
        try:
            if tracked.uid is None:
                made = await self._create(tracked, "jobs", job_of(tracked.name, tracked.origin, step, self.offer))
                tracked.uid = made["metadata"]["uid"] if made else tracked.uid
            if tracked.uid is not None:
                await self._create(tracked, "secrets", secret_of(tracked.name, tracked.uid, step, access))
                tracked.has_secret = True
        except KubeError as error:
            if error.status in _LASTING_REFUSALS and "exceeded quota" not in error.cause:
                raise NodeError(f"its Job was refused: {error.cause}") from None
            return str(error)
        return ""

    async def _create(self, tracked: Tracked, plural: str, manifest: Json) -> Json | None:
        try:
            async with self._calls.hold(tracked.origin.session_id):
                return await self._api.request("POST", self._path(plural), manifest)
        except KubeError as error:
            if error.status == HTTPStatus.CONFLICT and "already exists" in error.cause:
                return None
            raise

    async def log(self, tracked: Tracked, position: Position) -> tuple[list[str], Position]:
        """What cannot be read now is read next time."""
        if tracked.pod is not None and tracked.standing.has_log:
            query = {"container": STEP, "timestamps": "true", "limitBytes": str(PAGE_BYTES)}
            query |= {"sinceTime": position.second} if position.second else {}
            path = f"{self._path('pods', tracked.pod['metadata']['name'])}/log"
            with suppress(KubeError):
                async with self._calls.hold(tracked.origin.session_id):
                    return new_lines(await self._api.read("GET", path, query=query), position)
        return [], position

    async def latest_warning(self, tracked: Tracked) -> str:
        """A quota, or a volume that cannot be mounted, is told only in Events."""
        if (item := tracked.pod or tracked.job) is not None:
            query = {"fieldSelector": f"involvedObject.uid={item['metadata']['uid']},type=Warning"}
            with suppress(KubeError):
                async with self._calls.hold(tracked.origin.session_id):
                    events = (await self._api.request("GET", self._path("events"), query=query))["items"]
                causes = [each for each in events if each["reason"] != "DeadlineExceeded"]
                if latest := max(reversed(causes), key=lambda each: each.get("lastTimestamp") or "", default=None):
                    return f"{latest['reason']}: {latest['message']}"
        return ""

    def end(self, name: str) -> None:
        """With no await until the change of its run has been given to the writer."""
        if name in self.tracked and name not in self._ended:
            self._ended.add(name)
            self._writer.put_document(_ENDED, name, b"{}").then(lambda: self._to_delete.put_nowait(name))

    def end_run(self, run_id: str) -> None:
        for name in self.by_run.get(run_id, ()):
            self.end(name)

    async def _delete_ended(self) -> NoReturn:
        while True:
            name = await self._to_delete.get()
            try:
                # The Job then stays until its pod has gone, and so its permit is held that long.
                await self._api.request("DELETE", self._path("jobs", name), {"propagationPolicy": "Foreground"})
            except KubeError as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    self._forget(name)
                    continue
                log.warning("The Job %s cannot be deleted yet: %s", name, error)
                await asyncio.sleep(_PAUSE_S)
                self._to_delete.put_nowait(name)

    def _saw_job(self, job: Json, exists: bool) -> None:
        metadata = job["metadata"]
        labels, session_id = metadata["labels"], metadata.get("annotations", {}).get(SESSION_ANNOTATION)
        if not exists:
            self._forget(metadata["name"])
        elif session_id and RUN_LABEL in labels and FAMILY_LABEL in labels:
            tracked = self.expect(metadata["name"], Origin(labels[RUN_LABEL], labels[FAMILY_LABEL], session_id))
            tracked.job, tracked.uid = job, metadata["uid"]
            self._review(tracked)

    def _saw_pod(self, pod: Json, exists: bool) -> None:
        for owner in pod["metadata"].get("ownerReferences", ()):
            if exists:
                self._pods[owner["uid"]] = pod
            elif self._pods.get(owner["uid"], pod)["metadata"]["uid"] == pod["metadata"]["uid"]:
                self._pods.pop(owner["uid"], None)
            if tracked := self.tracked.get(owner["name"]):
                self._review(tracked)

    def _review(self, tracked: Tracked) -> None:
        if tracked.job is None:
            return
        tracked.pod = self._pods.get(tracked.job["metadata"]["uid"])
        # While the pods cannot be watched, one that is not known may well be there.
        if tracked.pod is not None or self._watches[1].trouble is None:
            self._stands(tracked, standing_of(tracked.job, tracked.pod))

    def _stands(self, tracked: Tracked, standing: Standing) -> None:
        """An end stands, whatever becomes of the pod."""
        if standing != tracked.standing and not tracked.standing.is_over:
            tracked.standing = standing
            tracked.changed.set()
            if standing.is_over and tracked.name not in self._ended:
                self.on_ended(tracked.origin.root_id)

    def _forget(self, name: str) -> None:
        if (tracked := self.tracked.pop(name, None)) is not None:
            self._stands(tracked, Standing("lost", "its Job was deleted"))
            self.places.add(tracked.origin.session_id, -1)
            self.by_run[tracked.origin.run_id].remove(name)
            if not self.by_run[tracked.origin.run_id]:
                del self.by_run[tracked.origin.run_id]
        if name in self._ended:
            self._ended.remove(name)
            self._writer.put_document(_ENDED, name, None)
        self.on_gone(name)

    def _path(self, plural: str, name: str | None = None) -> str:
        return object_path("batch/v1" if plural == "jobs" else "v1", plural, self.offer.namespace, name)
