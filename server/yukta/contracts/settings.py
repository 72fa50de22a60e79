"""Every setting of the server. The models mirror the keys: `yukta.ha.lease-name` is `settings.ha.lease_name`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from difflib import get_close_matches
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from yukta.contracts import payloads
from yukta.contracts.base import Id
from yukta.contracts.durations import Duration
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.labels import API_PORT
from yukta.contracts.limits import Count, Limits
from yukta.contracts.problems import problems_of

ROOT_KEY = "yukta"
DIGEST_PREFIX = "sha256:"
SINGLE_KEY_NAME = "admin"
OPERATOR_KEY_NAME = "operator"

_UNIT_BYTES = {"": 1, "B": 1, "KB": 2**10, "MB": 2**20, "GB": 2**30}
_SHORTEST_LEASE = timedelta(seconds=1)


def _parse_size(value: object, most_gb: int = 1) -> int:
    match = re.fullmatch(r"([0-9]{1,12}) ?([KMG]?B)?", str(value).strip().upper())
    if not match:
        raise ValueError(f"{str(value)[:40]!r} is not a size: write it as 4096, 512KB or 4MB")
    size_bytes = int(match[1]) * _UNIT_BYTES[match[2] or ""]
    if not 1 <= size_bytes <= most_gb * _UNIT_BYTES["GB"]:
        raise ValueError(f"{value} is out of range: a size is from 1B to {most_gb}GB")
    return size_bytes


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def check_secret(text: str) -> str:
    """A key or token, without the white space that files and shells add around it."""
    secret = text.strip()
    if not secret:
        raise ValueError("it is empty")
    if not (secret.isascii() and secret.isprintable()):
        raise ValueError("it must be one line of ASCII text, because it travels in an HTTP header")
    if secret.startswith(DIGEST_PREFIX) and not re.fullmatch("[0-9a-fA-F]{64}", secret.removeprefix(DIGEST_PREFIX)):
        raise ValueError(f"{DIGEST_PREFIX} must be followed by 64 hexadecimal digits")
    return secret


def _check_lease(lease: timedelta) -> timedelta:
    if lease < _SHORTEST_LEASE:
        raise ValueError("a lease must last at least 1s")
    return lease


def _check_database_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not text.startswith(("postgresql://", "postgres://")):
        raise ValueError("expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE; leave it out to use SQLite")
    return SecretStr(text)


def _check_path(value: object) -> object:
    if isinstance(value, str) and (not value or "\0" in value):
        raise ValueError("expected the path of a file")
    return value


Size = Annotated[int, BeforeValidator(_parse_size)]
Memory = Annotated[int, BeforeValidator(lambda value: _parse_size(value, most_gb=65_536))]
Port = Annotated[Count, Field(le=65535)]
Lease = Annotated[Duration, AfterValidator(_check_lease)]
File = Annotated[Path, BeforeValidator(_check_path)]
Secret = Annotated[SecretStr, AfterValidator(lambda secret: SecretStr(check_secret(secret.get_secret_value())))]
Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]


def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", "-", name).lower()


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", frozen=True, defer_build=True
    )


class Role(StrEnum):
    """Each may do all that the one before it may."""

    VIEWER = "VIEWER"
    OPERATOR = "OPERATOR"
    ADMIN = "ADMIN"


class HaMode(StrEnum):
    KUBERNETES = "kubernetes"
    POSTGRES = "postgres"


class ApiKey(_Section):
    name: Id
    key: Secret | None = None
    key_file: File | None = None
    role: Annotated[Role, BeforeValidator(lambda role: role.upper() if isinstance(role, str) else role)]
    sessions: Annotated[tuple[Id, ...], BeforeValidator(_split_commas), Field(min_length=1)] | None = None
    """None is every session."""

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if (self.key is None) == (self.key_file is None):
            raise ValueError("give either key or key-file")
        return self


class DatabaseSettings(_Section):
    url: Annotated[SecretStr, AfterValidator(_check_database_url)] | None = None


class SizeSettings(_Section):
    max_body: Size = 2**20
    max_message: Size = 4 * 2**20


class TlsSettings(_Section):
    cert_file: File | None = None
    key_file: File | None = None

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert-file and key-file, or neither")
        return self


class ServerSettings(_Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port = API_PORT
    """0 is any free port."""
    tls: TlsSettings = Field(default_factory=TlsSettings)


class MetricsSettings(_Section):
    port: Port | None = None


class StartSettings(_Section):
    idempotency_ttl: Duration = timedelta(minutes=10)


class TrackerSettings(_Section):
    cleanup_ttl: Duration = timedelta(minutes=10)


class ExecutionLogSettings(_Section):
    retained_runs: Count = 10_000


class ResultsSettings(_Section):
    max_executions: Count = 200


class LogRetentionSettings(_Section):
    default_period_minutes: Count = 1440


class LogStoreSettings(_Section):
    retention: LogRetentionSettings = Field(default_factory=LogRetentionSettings)


class LogsSettings(_Section):
    store: LogStoreSettings = Field(default_factory=LogStoreSettings)


class ExecutionSettings(Limits):
    model_config = ConfigDict(validate_by_name=True)

    shutdown_timeout: Duration = timedelta(seconds=30)

    def limits(self) -> Limits:
        return Limits.model_validate(self.model_dump(exclude={"shutdown_timeout"}, exclude_unset=True))


class StopSettings(_Section):
    drain_timeout: Duration = timedelta(seconds=30)


class RestartSettings(_Section):
    auto_resume: bool = False


class HaSettings(_Section):
    mode: HaMode | None = None
    """None is `postgres` with PostgreSQL, and no election with SQLite."""
    lease: Lease = timedelta(seconds=6)
    handover_grace: Duration = timedelta(milliseconds=300)
    """For nodes in flight when the leader stops and has a successor. Starts wait meanwhile."""
    lease_name: str = Field(default="yukta", pattern=r"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$")
    advertise_url: str | None = Field(default=None, pattern=r"^https?://\S+$")


class OperatorSettings(_Section):
    key_file: File | None = None


class WorkersSettings(_Section):
    token: Secret | None = None
    lease: Lease = timedelta(seconds=30)
    drain_timeout: Duration = timedelta(seconds=30)
    ca_file: File | None = None
    """What a worker checks the server's certificate against. None is the system's authorities."""
    max_memory: Memory | None = None
    """For a worker and its processes together. None is its container's limit."""


class ProcessSettings(_Section):
    allowed_commands: Names = ()


class EgressSettings(_Section):
    allowed_hosts: Names | None = None
    """None is any host."""


class Settings(_Section):
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    api_key: Secret | None = None
    api_keys: tuple[ApiKey, ...] = Field(default=(), max_length=10_000)
    rate_limit_per_minute: Count = 1200
    limits: SizeSettings = Field(default_factory=SizeSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    start: StartSettings = Field(default_factory=StartSettings)
    tracker: TrackerSettings = Field(default_factory=TrackerSettings)
    execution_log: ExecutionLogSettings = Field(default_factory=ExecutionLogSettings)
    results: ResultsSettings = Field(default_factory=ResultsSettings)
    logs: LogsSettings = Field(default_factory=LogsSettings)
    execution: ExecutionSettings = Field(default_factory=ExecutionSettings)
    stop: StopSettings = Field(default_factory=StopSettings)
    restart: RestartSettings = Field(default_factory=RestartSettings)
    ha: HaSettings = Field(default_factory=HaSettings)
    operator: OperatorSettings = Field(default_factory=OperatorSettings)
    workers: WorkersSettings = Field(default_factory=WorkersSettings)
    process: ProcessSettings = Field(default_factory=ProcessSettings)
    egress: EgressSettings = Field(default_factory=EgressSettings)

    @field_validator("api_keys")
    @classmethod
    def _names_differ(cls, keys: tuple[ApiKey, ...]) -> tuple[ApiKey, ...]:
        for name, count in Counter(key.name for key in keys).items():
            if count > 1:
                raise ValueError(f"{count} keys are named {name!r}: the audit could not tell them apart")
        return keys

    @property
    def has_keys(self) -> bool:
        return bool(self.api_key or self.api_keys or self.operator.key_file)


_LISTS_OF_RECORDS = frozenset({"yukta.api-keys", "yukta.execution.sessions", "yukta.execution.workflows"})
_INDEXED_KEY = re.compile(r"([^\[]+)\[([0-9]{1,5})\](?:\.(.+))?")


@cache
def setting_keys() -> tuple[str, ...]:
    def walk(model: type[BaseModel], prefix: str) -> Iterator[str]:
        for name, field in model.model_fields.items():
            key = f"{prefix}.{_kebab(name)}"
            if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
                yield from walk(field.annotation, key)
            else:
                yield key

    return tuple(walk(Settings, ROOT_KEY))


def flatten_keys(document: Mapping[str, object]) -> dict[str, object]:
    """One entry for each setting, whether it was written nested, dotted, or as `list[0].field`."""
    flat: dict[str, object] = {}
    indexed: dict[str, dict[int, Any]] = {}
    problems = []
    for key, value in _leaves(document, ""):
        match = _INDEXED_KEY.fullmatch(key)
        name = match[1] if match else key
        if name not in setting_keys():
            problems.append(Problem(name[:200], f"unknown setting; did you mean {_nearest_key(name)}?"))
        elif name in flat or (not match and name in indexed):
            problems.append(Problem(name, "it is given twice"))
        elif not match:
            flat[name] = value
        elif (name in _LISTS_OF_RECORDS) != bool(match[3]):
            problems.append(Problem(key, f"expected {name}[{match[2]}]{'' if match[3] else '.FIELD'}"))
        elif match[3]:
            indexed.setdefault(name, {}).setdefault(int(match[2]), {})[match[3]] = value
        else:
            indexed.setdefault(name, {})[int(match[2])] = value
    if problems:
        raise BadInput(problems)
    return flat | {name: [items[index] for index in sorted(items)] for name, items in indexed.items()}


def settings_from_keys(values: Mapping[str, object]) -> Settings:
    """Values may be text, as they are in flags and variables. None is the default. Raises BadInput."""
    tree: dict[str, Any] = {}
    for key, value in flatten_keys(values).items():
        if value is not None:
            *parents, leaf = map(_field_alias, key.split(".")[1:])
            section = tree
            for parent in parents:
                section = section.setdefault(parent, {})
            section[leaf] = _records(key, value) if key in _LISTS_OF_RECORDS else value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise BadInput([Problem(_kebab(p.field), p.message) for p in problems_of(error, ROOT_KEY)]) from None


def _leaves(document: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in document.items():
        key = prefix + _kebab(str(name))
        if isinstance(value, Mapping) and key not in setting_keys():
            yield from _leaves(value, f"{key}.")
        elif value is not None or not any(known.startswith(f"{key}.") for known in setting_keys()):
            yield key, value


def _nearest_key(wrong: str) -> str:
    same_ending = [key for key in setting_keys() if key.endswith("." + wrong.removeprefix(f"{ROOT_KEY}."))]
    return get_close_matches(wrong[:200], same_ending or setting_keys(), n=1, cutoff=0)[0]


def _field_alias(name: str) -> str:
    return to_camel(_kebab(name).replace("-", "_"))


def _records(key: str, value: object) -> list[dict[str, object]]:
    try:
        records = payloads.decode(value.encode(errors="replace")) if isinstance(value, str) else value
    except payloads.NotJson as error:
        raise BadInput.at(key, f"expected a JSON list of objects: {error}") from None
    if not isinstance(records, list | tuple) or not all(isinstance(record, Mapping) for record in records):
        raise BadInput.at(key, "expected a list of objects")
    return [{_field_alias(str(name)): item for name, item in record.items()} for record in records]
