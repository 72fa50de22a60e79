"""PROCESS_EXECUTOR. Arguments and the system's error texts may hold secrets, so neither is shown."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import chain
from typing import Any

from pydantic import Field, field_validator

from yukta.blobs.files import BLOCK_BYTES
from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.blobs import BINARY, MAX_CONTENT_TYPE_CHARS
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.placeholders import Fillable, Scope, as_text, parse_fillables
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin import content
from yukta.nodes.builtin.outcomes import FAILURE_PORT, SUCCESS_PORT, FailureMode
from yukta.nodes.builtin.program import Capture, Program
from yukta.nodes.builtin.program_blobs import run_into_blob
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.grants import refusal
from yukta.nodes.places import Place
from yukta.workflow.protocol import DEFAULT_PORT, Attempt, NodeError, Output, Processor, output

SETTING = "yukta.process.allowed-commands"
MAX_LOGGED_LINES = 20
_MAX_QUOTED_CHARACTERS = 500
_MAX_RESERVED_BYTES = 2**20

_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,255}")
# With these, the loader or the interpreter of an allowed script would run other code. No such list is complete.
_LOADS_CODE = re.compile(
    r"(LD|DYLD|BASH)_.*|PATH|GCONV_PATH|OPENSSL_(CONF|ENGINES|MODULES)|SHELLOPTS|PS4|ZDOTDIR"
    r"|PYTHON(PATH|HOME|USERBASE|PLATLIBDIR|PYCACHEPREFIX|STARTUP|INSPECT|WARNINGS)|NODE_(OPTIONS|PATH)"
    r"|PERL(5OPT|5LIB|5DB|LIB)|RUBY(OPT|LIB)|CLASSPATH|(JAVA_TOOL|JDK_JAVA|_JAVA)_OPTIONS"
)


class InputMode(StrEnum):
    NONE = "NONE"
    STDIN = "STDIN"
    BLOB = "BLOB"


class OutputFormat(StrEnum):
    STRUCTURED = "STRUCTURED"
    RAW = "RAW"
    JSON = "JSON"
    PASSTHROUGH = "PASSTHROUGH"
    BLOB = "BLOB"


class ProcessExecutorOptions(Model):
    command: list[str | int | float] = Field(min_length=1, max_length=1000)
    """The program and its arguments, which take placeholders. No shell reads them."""
    env: dict[str, Any] = Field(default_factory=dict, max_length=1000)
    """Variables beside PATH, which alone is inherited. Their values take placeholders."""
    working_dir: str | None = Field(default=None, min_length=1, max_length=4096, pattern=r"^[^\x00]*$")
    input_mode: InputMode = InputMode.NONE
    """With STDIN the program reads the payload: text as it is, and anything else as JSON. With BLOB it reads
    the bytes of the blob whose reference the payload is."""
    stdin_encoding: content.InputEncoding = "TEXT"
    """With BASE64 the payload is base64 text, and the program reads its bytes."""
    stdout_encoding: content.OutputEncoding = "AUTO"
    """With AUTO the standard output is text if it is valid in `charset`, and otherwise base64."""
    stderr_encoding: content.OutputEncoding = "AUTO"
    """The same for the standard error in the report."""
    charset: str = Field(default=content.UTF8, max_length=40)
    """Of the text that the program reads and writes."""
    output_format: OutputFormat = OutputFormat.STRUCTURED
    """Emit a full report, the standard output as text, as parsed JSON or as a blob's reference, or the input."""
    content_type: str = Field(default=BINARY, max_length=MAX_CONTENT_TYPE_CHARS, pattern=r"^[ -~]+$")
    """Of that blob."""
    timeout: float = Field(default=300, gt=0, le=7 * 86_400, strict=True)
    """Seconds after which the process group gets SIGTERM."""
    termination_grace: float = Field(default=2, ge=0, le=300, strict=True)
    """Seconds from SIGTERM to SIGKILL, after a timeout or a cancellation."""
    concurrency: int = Field(default=4, ge=1, le=64, strict=True)
    """Programs at once in each run."""
    failure_mode: FailureMode = FailureMode.ERROR
    """Whether an exit code other than 0, or a timeout, fails the attempt or is emitted."""
    route_by_exit_code: bool = Field(default=False, strict=True)
    """Emit every outcome, on the port `success` or `failure`."""

    @field_validator("charset")
    @classmethod
    def _is_known(cls, charset: str) -> str:
        if not content.is_charset(charset):
            raise ValueError("unknown charset: write it as utf-8, iso-8859-1 or shift_jis")
        return charset


class ProcessExecutor(Processor):
    """Runs an allowed program for each message and emits its outcome."""

    side_effects = True

    def __init__(self, options: ProcessExecutorOptions, environment: NodeEnvironment) -> None:
        problems = list(variable_problems(options.env))
        for name in filter(_LOADS_CODE.fullmatch, filter(_VARIABLE_NAME.fullmatch, options.env)):
            problems.append(Problem(f"env.{name}", f"it could load code that is not in {SETTING}"))
        fillables = parse_fillables(options, ("command", "env"), problems)
        if problems:
            raise BadInput(problems)
        self._command, self._env = fillables.values()
        self.sources, self.uses_blobs = fillables, "BLOB" in (options.input_mode, options.output_format)
        self._options = options
        if (program := Fillable(options.command[0])).is_constant:
            self.needs = [("commands", "command", as_text(program.constant))]
        self._environment = environment
        self.concurrency = options.concurrency
        if options.route_by_exit_code:
            self.ports = frozenset({SUCCESS_PORT, FAILURE_PORT})

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        options, environment, scope = self._options, self._environment, Scope(json, attempt)
        command = [without_nul("command", part) for part in self._command.fill(scope)]
        env = {name: without_nul(f"env.{name}", value) for name, value in self._env.fill(scope).items()}
        name = repr(scope.redact(command[0])[:300])
        if command[0] not in environment.allowed_commands:
            raise NodeError(f"the program {name} is not in {SETTING}")
        if refusal(attempt.access, "commands", command[0]):
            raise NodeError(f"the program {name} is not granted to this session", permanent=True)
        if attempt.trace is not None:
            env.setdefault("TRACEPARENT", attempt.trace.header)
        stdin = await self._stdin(scope, attempt)
        blobs = Blobs.of(attempt, environment) if options.output_format is OutputFormat.BLOB else None
        program = Program(stdin, environment.max_message_bytes * 3 // 4, environment.max_message_bytes // 8)

        def run() -> tuple[dict[str, Any], str]:
            start = partial(self._run, program, name, command, env)
            exit_code, blob = run_into_blob(program, start, blobs, options.content_type) if blobs else (start(), None)
            # The log and an error show text, whatever the report holds.
            stderr_text = self._read(replace(program.stderr), "TEXT", scope).text
            streams = {
                "stdout": self._read(program.stdout, options.stdout_encoding, scope),
                "stderr": self._read(program.stderr, options.stderr_encoding, scope),
            }
            return {
                "exitCode": exit_code,
                "success": exit_code == 0 and not program.timed_out,
                "timedOut": program.timed_out,
                "durationMillis": program.duration_ms,
                "outputTruncated": program.stdout.truncated or program.stderr.truncated,
                **{stream: read.text for stream, read in streams.items()},
                **{f"{stream}Encoding": content.BASE64 for stream, read in streams.items() if read.is_base64},
                **({"stdout": blob} if blob else {}),
            }, stderr_text

        report, stderr_text = await self._supervise(program, run, attempt)
        for line in stderr_text.rstrip().rsplit("\n", MAX_LOGGED_LINES)[-MAX_LOGGED_LINES:]:
            if line:
                attempt.log(line, "INFO" if report["success"] else "WARN")
        if not (report["success"] or options.failure_mode is FailureMode.CONTINUE or options.route_by_exit_code):
            raise NodeError(
                f"{name} {self._failure(report, stderr_text)}",
                metadata={"exitCode": report["exitCode"]},
                kind="Timeout" if report["timedOut"] else "ProcessError",
            )
        return await environment.decoding_threads.run(
            "PROCESS_EXECUTOR", attempt, lambda: (self._output(json, report, program.stdout, scope),)
        )

    async def _supervise(
        self, program: Program, run: Callable[[], tuple[dict[str, Any], str]], attempt: Attempt
    ) -> tuple[dict[str, Any], str]:
        environment = self._environment
        # A program cannot be made to wait for memory, so room for its output is counted before it starts.
        reserved_bytes = min(program.stdout.max_bytes + program.stderr.max_bytes, _MAX_RESERVED_BYTES)
        async with Place(environment.programs, attempt) as place:
            await place.hold(reserved_bytes)
            submitted = environment.program_threads.submit(run)
            running = asyncio.wrap_future(submitted)
            try:
                outcome = await asyncio.shield(running)
            except asyncio.CancelledError:
                program.stop()
                if not submitted.cancel():  # The attempt lasts until the program has gone.
                    with suppress(NodeError):
                        await running
                raise
            finally:
                environment.accounts.cpu_seconds[attempt.session_id] += program.cpu_s
        if (more_bytes := len(program.stdout.data) + len(program.stderr.data) - reserved_bytes) > 0:
            await attempt.hold(more_bytes)
        return outcome

    async def _stdin(self, scope: Scope, attempt: Attempt) -> Iterator[bytes]:
        if self._options.input_mode is InputMode.NONE:
            return iter(())
        if self._options.input_mode is InputMode.BLOB:
            await attempt.hold(BLOCK_BYTES)
            blobs = Blobs.of(attempt, self._environment)
            blocks = blobs.blocks(scope.payload)
            # No program starts for a blob that is not there.
            return chain([await blobs.reading(lambda: next(blocks, b""))], blocks)
        if self._options.stdin_encoding == "BASE64":
            return iter([content.from_base64("the payload", scope.payload, scope)])
        return iter([content.from_text("the payload", as_text(scope.payload), self._options.charset, scope)])

    def _read(self, capture: Capture, encoding: content.OutputEncoding, scope: Scope) -> content.Content:
        """Without secrets, and within the capture's bound even when it is escaped as JSON."""
        data, charset = bytes(capture.data), self._options.charset
        text, is_base64 = content.read(data, charset, encoding, scope, cut=capture.truncated)
        while text and (size_bytes := len(payloads.encode(text))) > capture.max_bytes:
            length = len(text) * capture.max_bytes // size_bytes
            text = text[: length - length % 4 if is_base64 else length]
            capture.truncated = True
        return content.Content(text, is_base64)

    def _run(self, program: Program, name: str, command: list[str], env: dict[str, str]) -> int:
        options = self._options
        # Every path is made absolute, so that `workingDir` cannot put another program behind a name.
        path = os.pathsep.join(
            entry if os.path.isabs(entry) else os.path.abspath(entry) for entry in os.get_exec_path()
        )
        executable = shutil.which(command[0], path=path)
        if executable is None:
            raise NodeError(f"the program {name} is not installed, or is not executable")
        if options.working_dir and not os.path.isdir(options.working_dir):
            raise NodeError(f"workingDir: {options.working_dir!r} is not a folder")
        command = [os.path.abspath(executable), *command[1:]]
        try:
            return program.run(
                command, {"PATH": path, **env}, options.working_dir, options.timeout, options.termination_grace
            )
        except OSError as error:
            raise NodeError(f"{name} cannot be started: {os.strerror(error.errno or 0).lower()}") from None

    def _failure(self, report: dict[str, Any], stderr_text: str) -> str:
        if report["timedOut"]:
            cause = f"timed out after {self._options.timeout:g}s"
        elif report["exitCode"] < 0:
            cause = f"was killed by signal {-report['exitCode']}"
        else:
            cause = f"exited with code {report['exitCode']}"
        ending = stderr_text.strip()[-_MAX_QUOTED_CHARACTERS:]
        return f"{cause}: {ending}" if ending else cause

    def _output(self, json: bytes, report: dict[str, Any], stdout: Capture, scope: Scope) -> Output:
        form, port = self._options.output_format, DEFAULT_PORT
        if self._options.route_by_exit_code:
            port = SUCCESS_PORT if report["success"] else FAILURE_PORT
        metadata = {"exitCode": report["exitCode"]}
        if form is OutputFormat.PASSTHROUGH:
            return Output(json, port, metadata)
        if form is OutputFormat.STRUCTURED or not report["success"]:
            return output(report, port, metadata)
        if form is OutputFormat.BLOB:
            return output(report["stdout"], port, metadata)
        if stdout.truncated:
            raise NodeError(f"the standard output passes {stdout.max_bytes} bytes, 3/4 of yukta.limits.max-message")
        if form is OutputFormat.RAW:
            # Always set, or an earlier program's value would stand.
            return output(report["stdout"], port, metadata | {"stdoutEncoding": report.get("stdoutEncoding", "text")})
        try:
            return output(scope.redact(content.read_json(bytes(stdout.data), self._options.charset)), port, metadata)
        except payloads.NotJson as error:
            raise NodeError(f"the standard output is not JSON: {error}") from None


def variable_problems(names: Iterable[str]) -> Iterator[Problem]:
    for name in names:
        if not _VARIABLE_NAME.fullmatch(name):
            yield Problem(f"env.{name[:300]}", "a name has letters, digits and _, and no digit first")


def without_nul(option: str, value: object) -> str:
    if "\0" in (text := as_text(value)):
        raise NodeError(f"{option}: a program cannot be given the NUL character")
    return text
