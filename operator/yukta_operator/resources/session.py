"""The YuktaSession resource, and a server's say in who may attach one."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from yukta.contracts.base import Model
from yukta.contracts.documents import MAX_TAGS, MAX_WORKFLOWS, Description, Label
from yukta.contracts.labels import GROUP
from yukta.contracts.managed import OwnLimits
from yukta_operator.resources.conditions import Status
from yukta_operator.resources.fields import NameRef, ShortName, Verbatim, rules, unique_by

OFFER_LABEL = f"{GROUP}/offer"

_Word = Annotated[str, Field(max_length=317)]


class AnyServerRef(Model):
    name: ShortName
    """The name of a YuktaServer. It need not exist yet."""
    namespace: ShortName | None = None
    """Its namespace. The default is this one."""


class SessionSpec(Model):
    """A session, whose id is NAMESPACE.NAME."""

    server_ref: AnyServerRef
    """The server that runs it, whose spec.sessions must admit this namespace."""
    workflows: dict[str, Verbatim] = Field(min_length=1, max_length=MAX_WORKFLOWS)
    """By their ids, as in a session's document. The server checks them."""
    description: Description | None = None
    """For people."""
    tags: dict[str, Label] | None = Field(default=None, max_length=MAX_TAGS)
    """For people."""
    show_data: bool | None = None
    """With false, the API gives nobody its runs' payloads and messages."""
    limits: OwnLimits = OwnLimits.model_construct()
    """They hold beside those that the server's owner gives the namespace."""
    secret_refs: tuple[NameRef, ...] = Field(default=(), max_length=16, json_schema_extra=unique_by("name"))
    """Secrets whose label yukta.io/offer is this resource's name, or all. An entry is ${secret.NAME.KEY}."""


class SessionStatus(Status):
    """What the leader reports, every 10 seconds."""

    session_id: str | None = None
    """Its id in the API."""
    running: int | None = None
    """Runs that hold a slot."""
    queued: int | None = None
    """Starts that wait."""
    parked: int | None = None
    """Runs that only wait, and so hold no slot."""
    served_secrets: tuple[str, ...] | None = None
    """The secretRefs of the last good spec, which stay while the spec is broken."""


class Requirement(Model):
    key: _Word
    """A label's name."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """As in any label selector."""
    values: tuple[_Word, ...] = Field(default=(), max_length=1000)
    """For In and NotIn."""


class Selector(Model):
    match_labels: dict[str, _Word] = Field(default={}, max_length=64)
    """Labels that the namespace must have."""
    match_expressions: tuple[Requirement, ...] = Field(default=(), max_length=64)
    """Further conditions on its labels."""

    def selects(self, labels: dict[str, str]) -> bool:
        def holds(each: Requirement) -> bool:
            found = each.key in labels and (
                each.operator.endswith(("Exists", "Exist")) or labels[each.key] in each.values
            )
            return found == (each.operator in ("In", "Exists"))

        return self.match_labels.items() <= labels.items() and all(map(holds, self.match_expressions))


class Attaching(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.selector) == (has(self.from) && self.from == 'Selector')", "selector goes with from: Selector")
        )
    )

    from_: Literal["Same", "All", "Selector"] = Field(default="Same", alias="from")
    """The namespaces whose YuktaSessions may attach. The default is Same."""
    selector: Selector | None = None
    """Of those namespaces."""
