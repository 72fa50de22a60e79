"""Keeps a YuktaServer's objects, pods and status in line with its spec."""

import asyncio
import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import islice

import aiohttp
from pydantic import ValidationError

from yukta.contracts.errors import BadInput
from yukta.contracts.problems import problems_of
from yukta.kubernetes_api import KubeError
from yukta_operator.diagnosis import diagnose
from yukta_operator.kube import Kube
from yukta_operator.leader import Leader
from yukta_operator.manifests import names, owned, steps
from yukta_operator.manifests.config import Config, build_config, build_worker_config
from yukta_operator.manifests.pod import ImageDefaults, digest, pod_template
from yukta_operator.manifests.workers import Trust, deployment, pool_secret, worker_template
from yukta_operator.objects import Json, Kind, ServerKey, is_controlled_by, is_terminating, name_of
from yukta_operator.pods import Fleet, is_ready
from yukta_operator.reconcilers.ownership import OwnedObjects, refuse_foreign
from yukta_operator.reconcilers.pools import check_pools, read_deployments
from yukta_operator.reconcilers.revocation import revoke_taken_names
from yukta_operator.reconcilers.scaling import Autoscaler
from yukta_operator.references import check_mounts, read_database_url, read_trust, secret_entry, workers_token_in
from yukta_operator.resources.conditions import BAD_SESSION_FILES, Blocked, Further, Reason, State, Verdict
from yukta_operator.resources.server import ServerSpec
from yukta_operator.rollout import Replace, WaitFor, next_step
from yukta_operator.status import Severity, record_event, write_status

# Secrets and most owned objects are not watched, so this is how soon a change to one is seen.
_RESYNC_S = {State.READY: 15.0, State.RECONCILING: 2.0, State.STALLED: 5.0}
_FINAL_REFUSALS = frozenset({HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY})
_NO_RIGHTS = "spec.containers needs rights that the operator lacks. Set operator.containers in its chart"
_NO_BAD_FILES = Further(BAD_SESSION_FILES, "False", "Applied")
_MAX_SESSION_FILES = 20
_MAX_PROBLEM_LENGTH = 500


class ServerReconciler:
    def __init__(
        self, key: ServerKey, kube: Kube, http: aiohttp.ClientSession, images: ImageDefaults, autoscaler: Autoscaler
    ) -> None:
        self._key = key
        self._name, self._namespace = key.name, key.namespace
        self._kube = kube
        self._http = http
        self._images = images
        self._autoscaler = autoscaler
        self._objects = OwnedObjects(kube)

    async def reconcile(self) -> float | None:
        server = await self._kube.get(Kind.YuktaServer, self._namespace, self._name)
        if server is None:
            self._autoscaler.forget(self._key)
            return None
        fleet = await self._observe(server)
        await revoke_taken_names(self._kube, server, fleet)
        if is_terminating(server):
            self._autoscaler.forget(self._key)
            # Someone's finalizer can keep it, and so its Role, for good.
            return _RESYNC_S[State.STALLED]
        try:
            with _invalid_spec():
                spec = await asyncio.to_thread(ServerSpec.model_validate, server["spec"])
                trust = await read_trust(self._kube, self._namespace, spec)
                configs = await asyncio.to_thread(self._configs, server, spec, trust)
            fleet = replace(fleet, stateful_set=await self._converge(server, spec, *configs, fleet, trust))
            verdict = await self._roll(server, spec, fleet)
        except Blocked as blocked:
            verdict = blocked.verdict
        deployments = await read_deployments(self._kube, server)
        self._autoscaler.follow(self._key, server, fleet.leader, deployments)
        # While the server is down no worker is ready, and that is not the worker's fault.
        is_serving = verdict.reason.state is State.READY
        pools = await check_pools(self._kube, server, deployments, self._latest_warning if is_serving else None)
        if is_serving:
            stalls = (pool.trouble for pool in pools if pool.stalls)
            verdict = next(stalls, None) or self._autoscaler.trouble(self._key) or verdict
        if verdict.reason.state is State.STALLED and fleet.leader and is_ready(fleet.leader):
            verdict = replace(verdict, message=f"{verdict.message} The leader {name_of(fleet.leader)} still serves.")
        session_files = await self._session_files(server, fleet)
        if session_files and verdict.reason.state is State.READY:
            verdict = replace(verdict, message=f"{verdict.message} Some sessions are bad: see status.sessionFiles.")
        figures = fleet.figures() | {
            "workers": sum(pool.ready for pool in pools),
            "workerPools": [pool.figures() for pool in pools] or None,
            "sessionFiles": session_files or None,
        }
        problems = "; ".join(f"{file}: {text}" for file, text in session_files.items())
        bad_files = Further(BAD_SESSION_FILES, "True", "NotApplied", problems) if problems else _NO_BAD_FILES
        await write_status(
            self._kube, server, verdict, figures, bad_files if "sessionsFrom" in server["spec"] else None
        )
        return _RESYNC_S[verdict.reason.state]

    async def _observe(self, server: Json) -> Fleet:
        selector = names.as_query(names.selector(self._name))
        stateful_set, pods, lease = await asyncio.gather(
            self._kube.get(Kind.StatefulSet, self._namespace, self._name),
            self._kube.select(Kind.Pod, self._namespace, labelSelector=selector),
            self._kube.get(Kind.Lease, self._namespace, self._name),
        )
        if stateful_set and not is_controlled_by(stateful_set, server):
            stateful_set = None
        return Fleet(stateful_set, {name_of(pod): pod for pod in pods if is_controlled_by(pod, stateful_set)}, lease)

    def _configs(self, server: Json, spec: ServerSpec, trust: Trust | None) -> tuple[Config, dict[str, Config]]:
        if not (spec.image or self._images.image):
            raise BadInput.at("spec.image", "it is needed, because the operator was started without --image")
        config = build_config(self._name, spec, steps.offer_of(server, spec, self._images, trust))
        return config, {pool.name: build_worker_config(spec, pool) for pool in spec.worker_pools}

    async def _converge(
        self,
        server: Json,
        spec: ServerSpec,
        config: Config,
        pool_configs: dict[str, Config],
        fleet: Fleet,
        trust: Trust | None,
    ) -> Json:
        """Checks everything before it writes anything. Returns the StatefulSet."""
        database_url = await read_database_url(self._kube, self._namespace, spec)
        await check_mounts(self._kube, self._namespace, spec)
        token_secret = await self._kube.get(Kind.Secret, self._namespace, names.workers_secret(self._name))
        refuse_foreign(token_secret, server, self._name)
        workers_token = workers_token_in(token_secret)
        manifests = await self._manifests(server, spec, config, fleet, database_url, workers_token)
        for pool in spec.worker_pools:
            template = worker_template(server, spec, pool, pool_configs[pool.name], self._images, workers_token, trust)
            manifests += [pool_secret(server, pool, workers_token)] if spec.grants else []
            manifests.append(deployment(server, pool, template))
        found = await self._objects.read(server, manifests)
        # The Role names these pods, so it must not exist while one of the names is another pod's.
        for name in set(names.pods(self._name, spec.pod_count)) - fleet.pods.keys():
            refuse_foreign(await self._kube.get(Kind.Pod, self._namespace, name), fleet.stateful_set, self._name)
        try:
            written = [await self._objects.write(each, live) for each, live in zip(manifests, found, strict=True)]
        except KubeError as error:
            if error.status in _FINAL_REFUSALS:
                cause = _NO_RIGHTS if spec.containers and "grant RBAC permissions" in error.cause else error.cause
                raise Blocked(Reason.REFUSED, f"Kubernetes refused an object of this server: {cause}.") from error
            raise
        for pod in fleet.pods.values() if spec.grants else ():
            if pod["metadata"].get("annotations", {}).get(names.GRANTS_ANNOTATION) != digest(config.text):
                await self._kube.patch(
                    pod, {"metadata": {"annotations": {names.GRANTS_ANNOTATION: digest(config.text)}}}
                )
        if spec.pod_count == 1:
            budget = await self._kube.get(Kind.PodDisruptionBudget, self._namespace, self._name)
            if budget and is_controlled_by(budget, server):
                await self._kube.delete(budget)
        if not spec.hooks.enabled:
            service = await self._kube.get(Kind.Service, self._namespace, names.hooks_service(self._name))
            if service and is_controlled_by(service, server):
                await self._objects.delete(service)
        for name, live in (await read_deployments(self._kube, server)).items():
            if name not in pool_configs:
                await self._objects.delete(live)
        return next(each for each in written if each["kind"] == Kind.StatefulSet.name)

    async def _manifests(
        self, server: Json, spec: ServerSpec, config: Config, fleet: Fleet, database_url: str, workers_token: str
    ) -> list[Json]:
        """In the order of writing: the StatefulSet comes last, after all that its pods need."""
        key_secret, config_map = await asyncio.gather(
            self._kube.get(Kind.Secret, self._namespace, names.operator_secret(self._name)),
            self._kube.get(Kind.ConfigMap, self._namespace, names.config_map(self._name)),
        )
        token = secret_entry(key_secret, names.TOKEN_ENTRY) if key_secret else secrets.token_urlsafe()
        # Keyed, because whoever can read the pod could otherwise test guesses of the password.
        database_digest = hmac.new(token.encode(), database_url.encode(), "sha256").hexdigest()[:16]
        readers = [*fleet.pods.values(), *([fleet.stateful_set["spec"]["template"]] if fleet.stateful_set else [])]
        in_use = {reader["metadata"].get("annotations", {}).get(names.CONFIG_ANNOTATION) for reader in readers}
        files = {entry: text for entry, text in (config_map or {}).get("data", {}).items() if entry in in_use}
        template = pod_template(self._name, spec, config, self._images, database_digest, workers_token)
        return [
            owned.token_secret(server, names.admin_secret(self._name), secrets.token_urlsafe()),
            owned.token_secret(server, names.operator_secret(self._name), token),
            owned.token_secret(server, names.workers_secret(self._name), workers_token),
            owned.lease(server),
            owned.config_map(server, files | {config.entry: config.text}),
            # A pod that is being scaled away still has to hand over.
            *owned.access(
                server, {*names.pods(self._name, spec.pod_count), *fleet.pods}, steps.RULES if spec.containers else ()
            ),
            *owned.services(server),
            *([owned.hooks_service(server)] if spec.hooks.enabled else []),
            *([owned.disruption_budget(server)] if spec.pod_count > 1 else []),
            owned.stateful_set(server, spec, template),
        ]

    async def _roll(self, server: Json, spec: ServerSpec, fleet: Fleet) -> Verdict:
        match next_step(fleet, names.pods(self._name, spec.pod_count)):
            case Replace(pod, why):
                await self._kube.delete(fleet.pods[pod])
                await record_event(self._kube, server, Severity.NORMAL, "Replacing", f"Replacing pod {pod}: {why}.")
                return Verdict(Reason.ROLLING_OUT, f"Waiting for {pod}.")
            case WaitFor(pods):
                for pod in pods:
                    if trouble := await self._trouble(pod, fleet):
                        return trouble
                reason = Reason.ROLLING_OUT if any(map(is_ready, fleet.pods.values())) else Reason.STARTING
                return Verdict(reason, f"Waiting for {', '.join(pods) or 'the StatefulSet'}.")
        if fleet.leader is None:
            return Verdict(Reason.NO_LEADER, f"The pods are ready, and none has taken the Lease {self._name} yet.")
        return Verdict(Reason.SERVING, f"{name_of(fleet.leader)} leads.")

    async def _trouble(self, name: str, fleet: Fleet) -> Verdict | None:
        if pod := fleet.pods.get(name):
            return None if is_terminating(pod) else diagnose(pod, datetime.now(UTC), await self._latest_warning(pod))
        # Why a pod was not created, such as a quota, is told only in the StatefulSet's Events.
        if fleet.stateful_set and (warning := await self._latest_warning(fleet.stateful_set)):
            return Verdict(Reason.POD_NOT_STARTED, f"Pod {name} cannot be created: {warning.rstrip('.')}.")
        return None

    async def _latest_warning(self, item: Json) -> str | None:
        """None if something better has happened since."""
        selector = f"involvedObject.uid={item['metadata']['uid']}"
        events = await self._kube.select(Kind.Event, self._namespace, fieldSelector=selector)
        latest = max(events, key=lambda e: (e.get("lastTimestamp") or "", e["type"] == Severity.NORMAL), default=None)
        return latest["message"] if latest and latest["type"] == Severity.WARNING else None

    async def _session_files(self, server: Json, fleet: Fleet) -> dict[str, str]:
        known: dict[str, str] = server.get("status", {}).get("sessionFiles", {})
        if "sessionsFrom" not in server["spec"]:
            return {}
        if fleet.leader is None:
            return known
        try:
            leader = await Leader.at(self._kube, self._http, server, fleet.leader)
            reported = await leader.session_file_problems()
        except Blocked:
            return known
        problems = {file: text[:_MAX_PROBLEM_LENGTH] for file, text in islice(reported.items(), _MAX_SESSION_FILES)}
        for file, text in problems.items() - known.items():
            await record_event(self._kube, server, Severity.WARNING, "BadSessionFile", f"{file}: {text}")
        return problems


@contextmanager
def _invalid_spec() -> Iterator[None]:
    try:
        yield
    except (ValidationError, BadInput) as error:
        problem = error if isinstance(error, BadInput) else BadInput(problems_of(error, "spec"))
        raise Blocked(Reason.INVALID_SPEC, f"The spec was not applied ({problem}).") from None
