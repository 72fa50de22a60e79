"""The YuktaServer resource."""

from pydantic import ConfigDict, Field

from yukta.contracts.base import Model
from yukta.contracts.grants import MAX_GRANTS, Grant
from yukta.contracts.issuers import Issuer
from yukta.contracts.limits import Count
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME, Role
from yukta_operator.resources.conditions import Status
from yukta_operator.resources.containers import Containers
from yukta_operator.resources.fields import (
    Image,
    NameRef,
    ObjectName,
    Quantity,
    SecretKeyRef,
    SessionId,
    Verbatim,
    rules,
    unique_by,
)
from yukta_operator.resources.pod_template import PodTemplate, Resources
from yukta_operator.resources.session import Attaching
from yukta_operator.resources.worker_pool import MAX_POOLS, WorkerPool, WorkerPoolStatus

MAX_REPLICAS = 9

_OWN_KEY_NAMES = [SINGLE_KEY_NAME, OPERATOR_KEY_NAME]


class Database(Model):
    secret_ref: SecretKeyRef
    """The Secret entry that holds a postgresql:// URL. When it changes, the pods are replaced."""


class Storage(Model):
    size: Quantity = "1Gi"
    """The size of the volume claim. The default is 1Gi."""
    storage_class_name: ObjectName | None = None
    """Its StorageClass. The default is the cluster's."""


class SessionsFrom(Model):
    config_map_ref: NameRef
    """A ConfigMap with one JSON or YAML session in each entry."""


class ApiKey(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (f"!(self.name in {_OWN_KEY_NAMES})", f"the names {' and '.join(_OWN_KEY_NAMES)} are taken")
        )
    )

    name: str = Field(max_length=63, pattern=r"^[a-zA-Z0-9]([-_a-zA-Z0-9]|\.[a-zA-Z0-9])*$")
    """How the audit log names this key."""
    role: Role
    """VIEWER reads, OPERATOR also starts and controls runs, ADMIN also changes sessions and limits."""
    sessions: tuple[SessionId, ...] | None = Field(default=None, min_length=1, max_length=1000)
    """The sessions that this key may see, such as ml.*. The default is all."""
    secret_ref: SecretKeyRef
    """The Secret entry that holds the key. A new value needs no restart."""


class Tls(Model):
    secret_name: ObjectName
    """A Secret with tls.crt, tls.key and, for a private CA, ca.crt. It must be valid for NAME.NAMESPACE.svc."""


class Hooks(Model):
    enabled: bool = False
    """Serve webhooks on port 9860 of the Service NAME-hooks, which serves nothing else. A change replaces the pods."""


class Blobs(Model):
    url: str = Field(max_length=2000, pattern=r"^((s3|gs|az)://[^\s/@?#]+(/[^\s?#]*)?|/.+)$")
    """A bucket, as s3://, gs:// or az://, or a folder of podTemplate.volumeMounts that all replicas share."""
    secret_name: ObjectName | None = None
    """A Secret whose entries, such as AWS_ACCESS_KEY_ID, become variables of the servers and the workers."""


class ServerSpec(Model):
    """The server that you want. Every field is optional."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "!has(self.replicas) || self.replicas <= 1 || has(self.database)",
                "more than one replica needs spec.database: SQLite cannot be shared",
            ),
            (
                "!has(self.sessions) || !has(self.sessions.from) || self.sessions.from == 'Same'"
                " || (has(self.grants) && size(self.grants) > 0)",
                "sessions of other namespaces need spec.grants: with none, each could use all of the server's secrets",
            ),
            (
                "has(self.database) == has(oldSelf.database)",
                "database cannot be added or removed, since the data would stay behind: create another YuktaServer",
            ),
            (
                "has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || self.storage == oldSelf.storage)",
                "storage cannot change: to grow the volume, edit its PersistentVolumeClaim",
            ),
        )
    )

    replicas: int | None = Field(default=None, ge=1, le=MAX_REPLICAS)
    """One leader, and the rest standbys. The default is 2 with a database, and otherwise 1."""
    database: Database | None = None
    """PostgreSQL. Without it, the store is SQLite on a volume claim. It cannot be added or removed later."""
    storage: Storage = Storage.model_construct()
    """The volume claim for SQLite, which outlives this resource. Unused with a database. It cannot change later."""
    image: Image | None = None
    """The server's image. The default is the operator's own."""
    auto_resume: bool = True
    """Whether runs that a restart or takeover interrupted carry on by themselves. The default is true."""
    max_resumes: Count | None = None
    """Abort a run that this many crashes interrupt, with no progress in between. 0 is no limit. The default is 3."""
    settings: Verbatim = Field(default={})
    """Server settings by their dotted keys, such as yukta.start.idempotency-ttl. A change replaces the pods."""
    sessions_from: SessionsFrom | None = None
    """Sessions to apply, again whenever they change, with no restart."""
    sessions: Attaching = Attaching.model_construct()
    """Who may attach a YuktaSession. Other namespaces need grants."""
    grants: tuple[Grant, ...] = Field(default=(), max_length=MAX_GRANTS)
    """What sessions may use. With none, each may use all. Only the first and the last replace the pods."""
    issuers: tuple[Issuer, ...] = Field(default=(), max_length=16)
    """Issuers whose tokens count as keys. A change replaces the pods."""
    api_keys: tuple[ApiKey, ...] = Field(default=(), max_length=100, json_schema_extra=unique_by("name"))
    """Keys for clients, beside the ADMIN key that is generated into the Secret NAME-admin."""
    tls: Tls | None = None
    """Serve HTTPS. A renewed certificate needs no restart."""
    hooks: Hooks = Hooks.model_construct()
    """A Service for webhooks alone, at which to point an Ingress."""
    blobs: Blobs | None = None
    """Where blobs lie. With SQLite the default is its volume, and with a database there is none."""
    containers: Containers | None = None
    """Turns CONTAINER nodes on, if the chart has operator.containers. A change replaces the pods."""
    resources: Resources = Resources.model_construct()
    """The container's resources. When empty, it requests 100m CPU and 256Mi of memory, with a limit of 1Gi."""
    pod_template: PodTemplate = PodTemplate.model_construct()
    """Additions to the pods."""
    worker_pools: tuple[WorkerPool, ...] = Field(default=(), max_length=MAX_POOLS, json_schema_extra=unique_by("name"))
    """Pods that run the nodes placed on them. A change here replaces no server pod."""

    @property
    def pod_count(self) -> int:
        return self.replicas or (2 if self.database else 1)


class ServerStatus(Status):
    """What the operator last saw."""

    leader: str | None = None
    """The name of the pod that leads."""
    replicas: int = 0
    """Pods that exist."""
    ready_replicas: int = 0
    """Pods that are ready, as the leader or as a standby."""
    updated_replicas: int = 0
    """Pods that match the current spec."""
    workers: int = 0
    """Worker pods that are ready, in all pools."""
    worker_pools: tuple[WorkerPoolStatus, ...] | None = Field(default=None, json_schema_extra=unique_by("name"))
    """Each pool's workers."""
    session_files: dict[str, str] | None = None
    """Entries of sessionsFrom that could not be applied, each with its problem. Their last good version stays."""
