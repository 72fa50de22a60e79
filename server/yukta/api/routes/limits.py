"""Reading and changing the limits in force."""

import re
from typing import Any

from pydantic import Field, create_model
from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call, validated
from yukta.api.routing import Routes
from yukta.contracts.base import Model
from yukta.contracts.errors import BadInput, StaleRevision
from yukta.contracts.limits import Count, Limits
from yukta.contracts.settings import Role
from yukta.contracts.wire import LimitsInForce, Success

routes = Routes("limits")

PATH = "/api/scheduler/limits"
IF_MATCH = "If-Match"

_EXCEPTIONS = ("sessions", "workflows")
_READ_ONLY = frozenset({"running", "queued", "revision", "source", "managedBy", "override"})
_RESOURCE = "[a-z0-9.-]+/[a-z0-9.-]+"
_WRITE: dict[str, Any] = {"gives": Success[LimitsInForce], "errors": (409, 412), "headers": (IF_MATCH,)}


class LimitsChange(Limits):
    """A limits document. The read-only fields of an answer may be left in, and are ignored."""

    max_per_workflow: Count = 0
    """Another name for maxConcurrentPerWorkflow."""


_SINGLE_VALUES: dict[str, Any] = {
    name: (field.annotation, field) for name, field in LimitsChange.model_fields.items() if name not in _EXCEPTIONS
}
LimitsQuery = create_model("LimitsQuery", __base__=Model, **_SINGLE_VALUES)


class OwnerQuery(Model):
    managed_by: str | None = Field(default=None, max_length=32_768, pattern=f"^{_RESOURCE}(,{_RESOURCE})*$")
    """NAMESPACE/NAME of each SchedulerLimits behind this request, comma separated. The operator sets it."""


@routes.add("GET", PATH, Role.VIEWER, gives=Success[LimitsInForce])
async def get_limits(call: Call) -> Response:
    """The limits in force, and how much of them is used."""
    return _in_force(call, "Limits")


@routes.add("POST", PATH, Role.ADMIN, takes=LimitsChange, **_WRITE)
async def change_limits(call: Call, query: LimitsQuery) -> Response:
    """Change the fields given in the query or the body, and keep the rest."""
    call.caller.require_every_session()
    changes = _merged(query, _body(call)) if call.body else _merged(query)
    await call.term.limits.update(changes, call.caller.name, _expected_revision(call))
    return _in_force(call, "Limits changed")


@routes.add("PUT", PATH, Role.ADMIN, takes=LimitsChange, **_WRITE)
async def replace_limits(call: Call, query: OwnerQuery) -> Response:
    """Replace the document. Fields that are left out fall back to the settings."""
    call.caller.require_every_session()
    await call.term.limits.replace(given_document(call), call.caller.name, _expected_revision(call), query.managed_by)
    return _in_force(call, "Limits replaced")


@routes.add("DELETE", PATH, Role.ADMIN, **_WRITE)
async def reset_limits(call: Call, query: OwnerQuery) -> Response:
    """Go back to the settings. With managedBy, only if the source is kubernetes."""
    call.caller.require_every_session()
    await call.term.limits.reset(call.caller.name, _expected_revision(call), query.managed_by)
    return _in_force(call, "Limits")


def _in_force(call: Call, message: str) -> Response:
    view = call.term.limits.view()
    view |= {name: [entry for entry in view[name] if call.caller.sees(entry["sessionId"])] for name in _EXCEPTIONS}
    return success(message, view, headers={"ETag": f'"{view["revision"]}"'})


def given_document(call: Call) -> Limits:
    """The body of a PUT: only the fields that it sets count as set."""
    return _merged(_body(call))


def _body(call: Call) -> LimitsChange:
    return validated(LimitsChange, {name: value for name, value in call.json().items() if name not in _READ_ONLY})


def _merged(*parts: Model) -> Limits:
    """The fields that were set in any part, each under one name."""
    fields: dict[str, Any] = {}
    for part in parts:
        for given, value in part.model_dump(mode="json", exclude_unset=True).items():
            name = "maxConcurrentPerWorkflow" if given == "maxPerWorkflow" else given
            if fields.setdefault(name, value) != value:
                raise BadInput.at(given, f"{name} is given as both {fields[name]} and {value}")
    return validated(Limits, fields)


def _expected_revision(call: Call) -> int | None:
    header = call.header(IF_MATCH)
    if header is None or header == "*":
        return None
    tags = [re.fullmatch(r'(?:W/)?"?([0-9]{1,18})"?', tag.strip()) for tag in header.split(",")]
    revisions = [int(tag[1]) for tag in tags if tag]
    if not revisions:
        raise StaleRevision(f"{IF_MATCH} names no revision: send the ETag of GET {PATH}")
    return call.term.limits.revision if call.term.limits.revision in revisions else revisions[0]
