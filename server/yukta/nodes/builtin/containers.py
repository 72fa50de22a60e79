"""CONTAINER: what its Job is to run, and what it emits. The engine sees to the Job."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from math import ceil
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import Field, ValidationError

from yukta.blobs.files import id_of
from yukta.containers.manifests import MAX_SECRET_BYTES, Json, Step
from yukta.containers.standing import Standing
from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.blobs import Blob
from yukta.contracts.containers import OWN_FOLDER, STEP, Amount, Offer, Report, Template, value_of
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.placeholders import Scope, parse_fillables
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin.outcomes import FailureMode
from yukta.nodes.builtin.processes import variable_problems, without_nul
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor, output

OUTSIDE = "CONTAINER runs a Kubernetes Job, so it needs a YuktaServer with spec.containers, and this server is none"
_OFF = "container steps are off: the server's owner turns them on with YuktaServer.spec.containers"
_MAX_ARGUMENT_BYTES = 128 * 1024
_MAX_FILES = 32
_FILE = re.compile(r"(/[^/:\x00]{1,255}){2,32}")

_Words = Annotated[list[str | int | float], Field(max_length=1000)]


class Resources(Model):
    requests: dict[str, Amount] = Field(default_factory=dict, max_length=16)
    limits: dict[str, Amount] = Field(default_factory=dict, max_length=16)


class ContainerOptions(Model):
    image: str = Field(max_length=512, pattern=r"^[A-Za-z0-9][-\w.:/@+]*$")
    """One that the server's owner allows. It takes no placeholder."""
    command: _Words = Field(default_factory=list)
    """In place of the image's entry point. It takes placeholders, but no secrets, and no shell reads it."""
    args: _Words = Field(default_factory=list)
    """The same, in place of the image's arguments."""
    env: dict[str, Any] = Field(default_factory=dict, max_length=256)
    """Variables. Their values take placeholders and secrets."""
    template: str | None = Field(default=None, max_length=63)
    """A pod template that the server's owner offers; by default the first."""
    resources: Resources = Field(default_factory=Resources)
    """`requests` and `limits`, in place of the template's and within its maximum."""
    inputs: dict[str, Any] = Field(default_factory=dict, max_length=_MAX_FILES)
    """From a file's path to a blob, such as `${payload.video}`."""
    outputs: dict[str, str] = Field(default_factory=dict, max_length=_MAX_FILES)
    """From a name to the path of a file, which becomes a blob."""
    timeout: float = Field(default=300, gt=0, le=7 * 86_400, strict=True)
    """Seconds from when a node takes the pod, so pulling the image and moving files count."""
    concurrency: int = Field(default=4, ge=1, le=64, strict=True)
    """Jobs at once in each run."""
    failure_mode: FailureMode = FailureMode.ERROR
    """Whether an exit code other than 0, or a timeout, fails the attempt or is emitted."""


class Container(Processor):
    """Runs an image as a Kubernetes Job for each message, and emits its outcome."""

    side_effects = in_a_pod = True

    def __init__(self, options: ContainerOptions, environment: NodeEnvironment) -> None:
        problems = [*variable_problems(options.env), *_file_problems(options)]
        problems += [Problem(f"env.{name}", "Yukta sets it") for name in options.env if name.startswith("YUKTA_")]
        self._fillables = parse_fillables(options, ("command", "args", "env", "inputs"), problems)
        advice = "whoever can read the pod would see the secret: put it in env"
        problems += [Problem(name, advice) for name, it in self._fillables.items() if it.has_secrets and name != "env"]
        if problems:
            raise BadInput(problems)
        self._options, self._environment = options, environment
        self.sources, self.concurrency = self._fillables, options.concurrency
        self.uses_blobs = bool(options.inputs or options.outputs)
        if environment.containers is not None:
            self.objections = list(_objections(options, environment.containers))
            self.needs = [
                ("container_templates", "template", options.template or environment.containers.default_template)
            ]
        elif environment.in_kubernetes:
            self.objections = [Problem("image", _OFF)]

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError(_OFF if self.objections else OUTSIDE, permanent=True)

    def variables(self, scope: Scope) -> dict[str, str]:
        """From here on, the scope strikes their secrets."""
        return {name: without_nul(f"env.{name}", value) for name, value in self._fillables["env"].fill(scope).items()}

    async def step(self, json: bytes, scope: Scope, attempt: Attempt, offer: Offer, timeout_ms: int) -> Step:
        """Raises NodeError."""
        options, blobs = self._options, Blobs.of(attempt, self._environment)
        if self.objections:
            raise NodeError("; ".join(map(str, self.objections)), permanent=True)
        if self.uses_blobs and attempt.blobs.refusal:
            raise NodeError(attempt.blobs.refusal, permanent=True)
        command, args = (
            [without_nul(name, word) for word in self._fillables[name].fill(scope)] for name in ("command", "args")
        )
        env = self.variables(scope) | {
            "YUKTA_EXECUTION_ID": scope.metadata["executionId"],
            "YUKTA_MESSAGE_ID": attempt.message_id,
            "YUKTA_ATTEMPT": str(attempt.number),
        }
        if attempt.trace is not None:
            env.setdefault("TRACEPARENT", attempt.trace.header)
        if len(payloads.encode([command, args, env])) > _MAX_ARGUMENT_BYTES:
            raise NodeError("command, args and env have over 128 KiB together: read the payload from $YUKTA_INPUT")
        inputs: dict[str, Any] = {}
        for path, reference in self._fillables["inputs"].fill(scope).items():
            inputs[path] = {"$blob": id_of(reference)}
            await blobs.asize(inputs[path]["$blob"])
        is_small = len(json) <= MAX_SECRET_BYTES - _MAX_ARGUMENT_BYTES
        template = options.template or offer.default_template
        return Step(
            image=options.image,
            template=template,
            command=command,
            args=args,
            env=env,
            resources=_resources(options.resources, offer.templates[template]),
            inputs=inputs,
            outputs=options.outputs,
            payload=json if is_small else await blobs.aput(json, "application/json"),
            timeout_s=ceil(self.timeout_s(timeout_ms)),
            max_output_bytes=self._environment.max_message_bytes,
        )

    def timeout_s(self, engines_ms: int) -> float:
        return min(self._options.timeout, engines_ms / 1000 or self._options.timeout)

    async def outcome(self, standing: Standing, last_line: str, scope: Scope, attempt: Attempt) -> Output:
        """Of a step that has exited or timed out. Raises NodeError."""
        metadata = {} if standing.exit_code is None else {"exitCode": standing.exit_code}
        result: Json = {"exitCode": standing.exit_code, "success": standing.exit_code == 0, "output": None, "files": {}}
        if result["success"]:
            report = await self._report(standing.report, scope, attempt)
            return output(result | {"output": scope.redact(report.output), "files": report.files}, metadata=metadata)
        if self._options.failure_mode is FailureMode.CONTINUE:
            return output(result | {"reason": standing.cause}, metadata=metadata)
        cause = ": ".join(filter(None, (f"the container {standing.cause}", last_line)))
        raise NodeError(cause, metadata=metadata, kind="Timeout" if standing.exit_code is None else "ProcessError")

    async def _report(self, message: str, scope: Scope, attempt: Attempt) -> Report:
        report = _parsed(message.encode())
        made: list[Blob] = []
        if report.rest is not None:
            await attempt.hold(report.rest["size"])
            made.append(report.rest)
            report = _parsed(await Blobs.of(attempt, self._environment).aopen(report.rest).read())
        if report.error is not None:
            raise NodeError(scope.redact(report.error))
        for blob in (*made, *report.files.values()):
            attempt.made(blob)
        return report


def _parsed(json: bytes) -> Report:
    try:
        return Report.model_validate(payloads.decode(json))
    except (payloads.NotJson, ValidationError):
        raise NodeError("the report of the step's helper cannot be read") from None


def _file_problems(options: ContainerOptions) -> Iterator[Problem]:
    places = {f"inputs[{path[:300]}]": path for path in options.inputs}
    places |= {f"outputs.{name[:300]}": path for name, path in options.outputs.items()}
    for place, path in places.items():
        if not _FILE.fullmatch(path) or {".", ".."} & set(path.split("/")):
            yield Problem(place, "expected the whole path of a file in a folder, such as /data/in.csv")
        elif PurePosixPath(path).is_relative_to(OWN_FOLDER):
            yield Problem(place, f"the folder {OWN_FOLDER} is taken")


def _objections(options: ContainerOptions, offer: Offer) -> Iterator[Problem]:
    if not any(fnmatchcase(options.image, pattern) for pattern in offer.allowed_images):
        yield Problem("image", f"{options.image!r} is not allowed; allowed are {', '.join(offer.allowed_images)}")
    name = options.template or offer.default_template
    if (template := offer.templates.get(name)) is None:
        yield Problem("template", f"{name!r} is not offered; the templates are {', '.join(offer.templates)}")
        return
    for kind, asked in options.resources:
        for resource, amount in asked.items():
            most = template.max_resources.get(resource, "0")
            if value_of(amount) > value_of(most):
                yield Problem(f"resources.{kind}.{resource[:300]}", f"the template {name!r} allows at most {most}")
            elif not value_of(amount):  # To Kubernetes, a limit of 0 is none.
                yield Problem(f"resources.{kind}.{resource[:300]}", "it must be above 0")


def _resources(asked: Resources, template: Template) -> Json:
    """What is not asked for gives way to what is, and nothing that is asked for stays without a limit."""
    offered = next(each for each in template.pod["spec"]["containers"] if each["name"] == STEP)["resources"]
    given = Resources.model_validate(offered)
    requests, limits = given.requests | asked.requests, given.limits | asked.limits
    for name, amount in requests.items():
        if name in template.max_resources:
            limits.setdefault(name, amount if "/" in name else template.max_resources[name])
        if name in limits and value_of(amount) > value_of(limits[name]):
            requests[name] = limits[name] = asked.limits.get(name, amount)
    return {"requests": requests, "limits": limits}
