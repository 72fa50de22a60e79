"""Every setting of the server. The models mirror the keys: `yukta.ha.lease-name` is `settings.ha.lease_name`.

The text under each field is its entry in docs/reference/settings.md.
"""

from collections import Counter
from datetime import timedelta
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from yukta.contracts.base import MAX_INT32, Id
from yukta.contracts.containers import Offer
from yukta.contracts.durations import Duration
from yukta.contracts.grants import MAX_GRANTS, Grant
from yukta.contracts.issuers import AnyCaseRole, Issuer
from yukta.contracts.issuers import Role as Role
from yukta.contracts.labels import API_PORT
from yukta.contracts.limits import Count, Limits, WholeLimits
from yukta.contracts.setting_values import (
    DatabaseUrl,
    File,
    Hosts,
    Lease,
    Memory,
    Names,
    Port,
    ProxyUrl,
    Secret,
    SessionIds,
    Size,
)

SINGLE_KEY_NAME = "admin"
OPERATOR_KEY_NAME = "operator"


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", frozen=True, defer_build=True
    )


class HaMode(StrEnum):
    KUBERNETES = "kubernetes"
    POSTGRES = "postgres"


class ApiKey(_Section):
    name: Id
    key: Secret | None = None
    key_file: File | None = None
    role: AnyCaseRole
    sessions: SessionIds | None = None
    """None is every session."""

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if (self.key is None) == (self.key_file is None):
            raise ValueError("give either key or key-file")
        return self


class PoolToken(_Section):
    pool: Id
    token: Secret | None = None
    token_file: File | None = None

    @model_validator(mode="after")
    def _has_one_token(self) -> Self:
        if (self.token is None) == (self.token_file is None):
            raise ValueError("give either token or token-file")
        return self


class AuthSettings(_Section):
    issuers: tuple[Issuer, ...] = Field(default=(), max_length=16)
    """Issuers whose tokens count as keys, each with `url` or `kubernetes: true`, `audience` and `rules`."""


class SecretsSettings(_Section):
    dir: File | None = None
    """A folder with a file for each secret, read at each use. It goes before the variables."""


class DatabaseSettings(_Section):
    url: DatabaseUrl | None = None
    """As `--database-url`, which shows in the process list. Without it, the store is SQLite."""


class SizeSettings(_Section):
    max_body: Size = 2**20
    """A larger request gets 413."""
    max_message: Size = 4 * 2**20
    """A larger message fails its node."""


class TlsSettings(_Section):
    cert_file: File | None = None
    """Serve HTTPS and WSS. A renewed pair is used within a second; a broken one leaves the last good one in use."""
    key_file: File | None = None
    """The certificate's private key."""

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert-file and key-file, or neither")
        return self


class ServerSettings(_Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    """As `--host`. Any address but loopback needs an API key."""
    port: Port = API_PORT
    """As `--port`. 0 is any free port."""
    tls: TlsSettings = Field(default_factory=TlsSettings)


class MetricsSettings(_Section):
    port: Port | None = None
    """A second port with `/metrics` and the probes alone: plain HTTP, no key."""


class HooksSettings(_Section):
    port: Port | None = None
    """A further port with `/hooks/` alone, so that an Ingress need not expose the API. It uses the server's TLS."""
    public_url: str | None = Field(default=None, max_length=1000, pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$")
    """Where senders reach this server, as `https://hooks.example.com`. It is only for showing the hooks' URLs."""


class StartSettings(_Section):
    idempotency_ttl: Duration = timedelta(minutes=10)
    """How long an `Idempotency-Key` is remembered after its run has ended."""


class TrackerSettings(_Section):
    cleanup_ttl: Duration = timedelta(minutes=10)
    """A finished run stays readable at least this long."""


class ExecutionLogSettings(_Section):
    retained_runs: Count = 10_000
    """After `yukta.tracker.cleanup-ttl`, the newest finished runs kept for each session."""


class ResultsSettings(_Section):
    max_executions: Count = 200
    """Finished runs cached in memory."""


class LogRetentionSettings(_Section):
    default_period_minutes: Count = 1440
    """How long nodes' log lines are kept."""


class LogStoreSettings(_Section):
    retention: LogRetentionSettings = Field(default_factory=LogRetentionSettings)


class LogsSettings(_Section):
    store: LogStoreSettings = Field(default_factory=LogStoreSettings)


class ExecutionSettings(WholeLimits):
    model_config = ConfigDict(validate_by_name=True)

    shutdown_timeout: Duration = timedelta(seconds=30)
    """Grace for running runs when a lone server stops."""
    max_operator_priority: int | None = Field(default=None, ge=-MAX_INT32 - 1, le=MAX_INT32)
    """The highest priority that an `OPERATOR` key can give a run, by changing it or by a restart; by default any."""

    def limits(self) -> Limits:
        return Limits.model_validate(self.model_dump(include=set(Limits.model_fields), exclude_unset=True))


class StopSettings(_Section):
    drain_timeout: Duration = timedelta(seconds=30)
    """Grace for work in flight after a `DRAIN` stop."""
    undo_timeout: Duration = timedelta(minutes=10)
    """For each call of a `compensate` or `finally` workflow to which the limits give no `timeout`. `0` is none."""


class RestartSettings(_Section):
    auto_resume: bool = False
    """Continue runs that a crash or takeover interrupted, instead of ending them `ABORTED`."""
    max_resumes: Count = 3
    """A run that this many crashes interrupt, with no progress in between, ends `ABORTED`. `0` is no limit."""


class HaSettings(_Section):
    mode: HaMode | None = None
    """Elect the leader through a Lease (`kubernetes`) or a row (`postgres`, the default with PostgreSQL)."""
    lease: Lease = timedelta(seconds=6)
    """How long a silent leader keeps its place; at least `1s`."""
    handover_grace: Duration = timedelta(milliseconds=300)
    """Grace for work in flight when a stopping leader hands over. Requests wait meanwhile. At most
    `yukta.execution.shutdown-timeout` applies."""
    lease_name: str = Field(default="yukta", pattern=r"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$")
    """The name of the Lease."""
    advertise_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """Where the other servers reach this one; by default the pod's or the bound address. If they cannot, a dead
    leader is replaced only when its lease lapses, and a stopping one cannot forward requests."""


class OperatorSettings(_Section):
    key_file: File | None = None
    """The Kubernetes operator's `ADMIN` key, named `operator`. It has no request rate limit."""


class WorkersSettings(_Section):
    token: Secret | None = None
    """The workers' secret, set on both sides. It opens every pool. A server with keys needs it, or `tokens`."""
    tokens: tuple[PoolToken, ...] = Field(default=(), max_length=1000)
    """On the server: tokens that open one pool, each with `pool`, and `token` or `token-file`."""
    token_file: File | None = None
    """On a worker: its token, which is read for each connection."""
    lease: Lease = timedelta(seconds=30)
    """On the server: how long a silent worker keeps its work; at least `1s`."""
    drain_timeout: Duration = timedelta(seconds=30)
    """On a worker: grace for its work after SIGTERM."""
    ca_file: File | None = None
    """On a worker: the authorities that the server's certificate is checked against; by default the system's."""
    max_memory: Memory | None = None
    """On a worker: for it and its child processes together; by default its container's limit. At 90% of it,
    children are killed."""


class ProcessSettings(_Section):
    allowed_commands: Names = ()
    """Programs that `PROCESS_EXECUTOR` may run, by name or path; by default none."""


class EgressSettings(_Section):
    allowed_hosts: Names | None = None
    """Hosts that `HTTP_REQUEST` may call; by default any. Link-local and cloud metadata addresses must be listed."""
    proxy: ProxyUrl | None = None
    """The proxy of `HTTP_REQUEST`, as `http://USER:PASSWORD@HOST:PORT`. `HTTPS_PROXY` and its like are not read."""
    no_proxy: Hosts = ()
    """Hosts, `*.domain`s and networks such as `10.0.0.0/8` that `HTTP_REQUEST` calls without the proxy."""


class BlobsSettings(_Section):
    url: str | None = Field(
        default=None, max_length=2000, pattern=r"^((s3|gs|az)://[^\s/@?#]+(/[^\s?#]*)?|(file://)?/.+)$"
    )
    """Where blobs lie: `s3://`, `gs://` or `az://` and a bucket, or the absolute path of a folder that all servers
    share. By default a folder beside the SQLite store; with PostgreSQL there is no default."""
    max_size: Memory = 50 * 2**30
    """A larger blob is refused. In an object store, at most 78 GB."""


class ContainersSettings(_Section):
    offer: Offer | None = None
    """The images and pod templates of `CONTAINER` nodes. The operator writes it from `spec.containers`."""


class Settings(_Section):
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    api_key: Secret | None = None
    """One `ADMIN` key, named `admin`."""
    api_keys: tuple[ApiKey, ...] = Field(default=(), max_length=10_000)
    """Keys, each with `name`, `role`, `key` (plain or `sha256:HEX`) or `key-file`, and `sessions` (by default all)."""
    auth: AuthSettings = Field(default_factory=AuthSettings)
    grants: tuple[Grant, ...] = Field(default=(), max_length=MAX_GRANTS)
    """What sessions may use. With none, each may use all. A change in the settings file needs no restart."""
    secrets: SecretsSettings = Field(default_factory=SecretsSettings)
    rate_limit_per_minute: Count = 1200
    """`/api` requests of each key in any 60 s. `0` is off, as it is with no keys."""
    limits: SizeSettings = Field(default_factory=SizeSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    hooks: HooksSettings = Field(default_factory=HooksSettings)
    blobs: BlobsSettings = Field(default_factory=BlobsSettings)
    containers: ContainersSettings = Field(default_factory=ContainersSettings)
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
        return bool(self.api_key or self.api_keys or self.operator.key_file or self.auth.issuers)
