"""Field types that several parts of the resources share."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from yukta.contracts.base import MAX_ID_LENGTH, Id, Model
from yukta.contracts.containers import QUANTITY_PATTERN
from yukta_operator.objects import Json

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_ID_PART = r"[^./\\\x00-\x1f\x7f-\x9f]+"

ID_PATTERN = rf"^\.?{_ID_PART}(\.{_ID_PART})*\.?$"
"""What `Id` checks in code, for the API server."""

ObjectName = Annotated[str, Field(max_length=253, pattern=rf"^{_LABEL}(\.{_LABEL})*$")]
ShortName = Annotated[str, Field(max_length=63, pattern=rf"^{_LABEL}$")]
Image = Annotated[str, Field(max_length=512, pattern=r"^\S+$")]
SessionId = Annotated[Id, WithJsonSchema({"type": "string", "maxLength": MAX_ID_LENGTH, "pattern": ID_PATTERN})]
Quantity = Annotated[
    str | int, WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": QUANTITY_PATTERN, "minimum": 0})
]
Verbatim = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})]
"""A structure that something other than this schema checks."""


def rules(*checks: tuple[str, str]) -> Json:
    """CEL rules, each with the message that `kubectl apply` prints when it does not hold."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def unique_by(*keys: str) -> Json:
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}


class NameRef(Model):
    name: ObjectName
    """The name of an object in the same namespace."""


class SecretKeyRef(Model):
    name: ObjectName
    """The name of a Secret in the same namespace."""
    key: str = Field(max_length=253, pattern=r"^[-._a-zA-Z0-9]+$")
    """The entry of that Secret."""
