"""What the operator offers to container steps, and what a step's helpers tell the server."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from yukta.contracts.base import Model
from yukta.contracts.blobs import Blob
from yukta.contracts.labels import GROUP

STEP_OF_LABEL = f"{GROUP}/step-of"
"""On a step's Job and pod: the server's name."""
STEP, HELPER = "step", "helper"
"""The containers of a template."""
OWN_FOLDER = "/yukta"
QUANTITY_PATTERN = r"^([0-9]+(\.[0-9]+)?)([KMGTPE]i|[mkMGTPE])?$"

_FACTORS: dict[str, Decimal] = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}

Amount = Annotated[str, Field(max_length=24, pattern=QUANTITY_PATTERN, coerce_numbers_to_str=True)]


class Template(Model):
    model_config = ConfigDict(validate_by_name=True)

    pod: dict[str, Any]
    """A pod template, with the containers STEP and HELPER."""
    max_resources: dict[str, Amount] = Field(default_factory=dict)


class Offer(Model):
    model_config = ConfigDict(validate_by_name=True)

    allowed_images: tuple[str, ...]
    templates: dict[str, Template]
    default_template: str
    namespace: str
    owner: dict[str, str]
    """A reference to the YuktaServer, with which its Jobs go."""
    server_url: str
    ca_file: str | None = None
    """In a helper."""
    max_jobs: int = Field(ge=1)


class Report(Model):
    """A helper's last words."""

    error: str | None = None
    output: Any = None
    files: dict[str, Blob] = Field(default_factory=dict)
    rest: Blob | None = None
    """Has the report, if that is too long for a termination message."""


def value_of(quantity: str) -> Decimal:
    match = re.fullmatch(QUANTITY_PATTERN, quantity)
    assert match is not None
    return Decimal(match[1]) * _FACTORS[match[3] or ""]
