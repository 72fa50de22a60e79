"""The base of every document that users write."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

MAX_ID_LENGTH = 256
MAX_INT32 = 2**31 - 1


class Model(BaseModel):
    """Camel case on the wire, immutable, and an unknown field is an error."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _check_id(text: str) -> str:
    if "/" in text or "\\" in text or ".." in text or text == ".":
        raise ValueError("an id may not contain '/', '\\' or '..', or be '.'")
    if not text.isprintable() and any(c < " " or "\x7f" <= c <= "\x9f" for c in text):
        raise ValueError("an id may not contain control characters")
    return text


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(_check_id)]
"""Names a session, workflow or node. Ids appear in URL paths."""
