"""A blob's reference, which is plain JSON, and what an attempt is told so that it can reach its session's blobs."""

import re
from dataclasses import dataclass
from typing import Any

from typing_extensions import TypedDict

ID_PATTERN = r"blob_[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}_[0-9a-f]{24}"
"""The middle is the id of the run that made it. An upload has one that no run has, which tells its time."""
MARK = b"$blob"
BINARY = "application/octet-stream"
MAX_CONTENT_TYPE_CHARS = 255
TRANSFERS_PATH = "/transfers/blobs"
THE_SERVER = "server"

_ID = re.compile(ID_PATTERN)
# A reference may be inside a text that holds JSON.
_REFERENCE = re.compile(rb'\$blob\\*":\\*"(%b)' % ID_PATTERN.encode())

Blob = TypedDict("Blob", {"$blob": str, "size": int, "contentType": str, "sha256": str})
# A model that holds one would otherwise spell its names in its own way.
Blob.__pydantic_config__ = {"alias_generator": None}  # type: ignore[attr-defined]


class BlobLink(TypedDict):
    path: str
    """Below the server's URL. It needs no key."""
    expiresAt: str


@dataclass(frozen=True, slots=True)
class BlobAccess:
    url: str
    """Of the place, or of the server that stands in front of it. A worker replaces THE_SERVER with its leader's."""
    folder: str = ""
    """The session's, within the place."""
    run: str = ""
    max_bytes: int = 0
    max_name: str = ""
    """The setting or limit that `max_bytes` comes from."""
    ticket: str = ""
    ca_file: str | None = None
    refusal: str | None = None
    """Why there is no place."""


def is_blob_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def is_reference(value: Any) -> bool:
    """Other programs may have a field `$blob` too, and theirs stays plain data."""
    return isinstance(value, dict) and isinstance(value.get("$blob"), str) and is_blob_id(value["$blob"])


def ids_in(json: bytes) -> set[str]:
    return {found.decode() for found in _REFERENCE.findall(json)}


def maker_of(blob_id: str) -> str:
    return blob_id.split("_")[1]
