"""Keeps `3.10` from becoming `3.1` where a node's option is text, such as a program's argument or a header."""

from collections.abc import Iterator
from typing import Any

_TEXT_OPTIONS = {"HTTP_REQUEST": ("headers",), "PROCESS_EXECUTOR": ("command", "env")}
_FORM = "application/x-www-form-urlencoded"


def keep_spelling(document: object, spelled: object) -> None:
    """`spelled` is the same document, with text for each value that JSON would write in another way."""
    for node, as_typed in zip(_nodes(document), _nodes(spelled), strict=True):
        config = node["config"]
        names = _TEXT_OPTIONS.get(node["type"], ())
        if node["type"] == "HTTP_REQUEST" and _has_text_body(config):
            names += ("body",)
        config.update({name: as_typed["config"][name] for name in names if name in config})


def _nodes(document: object) -> Iterator[dict[str, Any]]:
    """Of a session or of one workflow. What has another shape is left for validation to name."""
    match document:
        case {"workflows": dict(workflows)}:
            for workflow in workflows.values():
                yield from _nodes(workflow)
        case {"nodes": list(nodes)}:
            for node in nodes:
                match node:
                    case {"type": type_name, "config": dict()} if str(type_name) in _TEXT_OPTIONS:
                        yield node


def _has_text_body(config: dict[str, Any]) -> bool:
    headers = config.get("headers")
    declared = headers.items() if isinstance(headers, dict) else ()
    return any(
        name.lower() == "content-type" and str(value).lower().startswith((_FORM, "text/")) for name, value in declared
    )
