"""Sessions and workflows as users write them. Only their shape is checked here; the compiler checks their sense."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from yukta.contracts import payloads
from yukta.contracts.base import Id, Model
from yukta.contracts.durations import ZERO, Duration
from yukta.contracts.statuses import OnConflict

MAX_WORKFLOWS = 1000
MAX_NODES = 500
MAX_EDGES = 2000
MAX_TAGS = 100

Name = Annotated[str, Field(min_length=1, max_length=256)]
Label = Annotated[str, Field(max_length=1024)]
Description = Annotated[str, Field(max_length=10_000)]


def _as_stored(value: object) -> Any:
    """YAML can say more than JSON. What runs now must equal what is read back from the store later."""
    try:
        return payloads.decode(payloads.encode(value))
    except payloads.NotJson as error:
        raise ValueError(f"not JSON: {error}") from None


class NodeDocument(Model):
    node_id: Id
    type: Name
    """A built-in type, or one added with `@node`."""
    config: dict[str, Any] = Field(default_factory=dict)
    """The options of its type, and under `engine` those that every node has."""
    group: Label | None = None
    color: Label | None = None

    @field_validator("config", mode="before")
    @classmethod
    def _as_json(cls, config: object) -> Any:
        return {} if config is None else _as_stored(config)


class EdgeDocument(Model):
    source: Id
    target: Id
    source_port: Name | None = None
    """The port of `source` that the edge carries. With none, or `*`, it carries every port but `error`."""


class StartDocument(Model):
    key: str | None = None
    """CEL over `payload` that gives the run's concurrencyKey. Without it, starts that bring no key all share one."""
    on_conflict: OnConflict = OnConflict.ALLOW
    """What a start does while another run with its key is unfinished."""
    debounce: Duration = ZERO
    """Starts with one key are one run with the last payload, which begins after this much quiet."""
    max_delay: Duration = ZERO
    """The longest that `debounce` holds a run, from its first start. 0 is no limit."""

    @model_validator(mode="after")
    def _check_delay(self) -> Self:
        if self.max_delay and not ZERO < self.debounce <= self.max_delay:
            raise ValueError("maxDelay needs a debounce that is no longer than it")
        return self


class WorkflowDocument(Model):
    workflow_id: Id | None = None
    """If given, the same as the workflow's key in its session."""
    description: Description | None = None
    input: Annotated[dict[str, Any] | None, BeforeValidator(_as_stored)] = None
    """A JSON Schema that the payload of each start must fit."""
    nodes: list[NodeDocument] = Field(max_length=MAX_NODES)
    edges: list[EdgeDocument] = Field(default_factory=list, max_length=MAX_EDGES)
    finally_: Id | None = Field(default=None, alias="finally")
    """A workflow of the session that is called last, however the run ends, unless it is killed."""
    start: StartDocument | None = None
    """Rules for starts that share a key. They do not apply when the workflow is called as a child."""


class SessionDocument(Model):
    session_id: Id
    name: Label | None = None
    description: Description | None = None
    initiator: Label | None = None
    project_path: Label | None = None
    tags: Annotated[dict[Name, Label], Field(max_length=MAX_TAGS)] | None = None
    show_data: bool = Field(default=True, strict=True)
    """With false, the API gives nobody its runs' payloads and messages. They are still stored."""
    workflows: dict[Id, WorkflowDocument] = Field(min_length=1, max_length=MAX_WORKFLOWS)
