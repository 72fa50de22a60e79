"""Finds where a field, such as `workflows.greet.nodes[map].config.mode`, is written in a file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from yukta.config.documents import bare_json, is_json, position, yaml_roots

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}]++')
_MERGE = "tag:yaml.org,2002:merge"


@dataclass(slots=True)
class _Value:
    text: str | None = None
    parts: dict[str, tuple[int, "_Value"]] = field(default_factory=dict)
    """By the step that leads to each, `.key` or `[index]`, with the offset of its key or item."""


class Places:
    """Of a text that `parse_document` has accepted."""

    def __init__(self, path: Path, text: str) -> None:
        self._text = text
        if is_json(path):
            tokens = _JSON_TOKEN.finditer(bare_json(text))
            first = next(tokens)
            self._start, self._root = first.start(), _from_json(first[0], tokens)
        else:
            [root] = yaml_roots(text)
            self._start, self._root = root.start_mark.index, _from_yaml(root)

    def find(self, place: str, *, nodes_by_id: bool) -> tuple[int, int]:
        """The line and column of its key. For a field that is missing, those of what should hold it."""
        _, offset = _nearest(self._root, self._start, f".{place}", nodes_by_id, "")
        return position(self._text, offset)


def _nearest(value: _Value, offset: int, rest: str, nodes_by_id: bool, last_step: str) -> tuple[int, int]:
    """How much of `rest` is not found, and where the search ends. Keys may hold dots, so each reading is tried."""
    best = len(rest), offset
    for step, (start, part) in value.parts.items():
        if nodes_by_id and last_step == ".nodes" and step[0] == "[" and ".nodeId" in part.parts:
            step = f"[{part.parts['.nodeId'][1].text}]"
        if rest.startswith(step) and rest[len(step) : len(step) + 1] in ("", ".", "["):
            found = _nearest(part, start, rest[len(step) :], nodes_by_id, step)
            # Of two nodes with one id, the later is the mistake.
            best = found if found[0] <= best[0] else best
    return best


def _from_json(first: str, tokens: Iterator[re.Match[str]]) -> _Value:
    if first not in ("{", "["):
        return _Value(json.loads(first) if first[0] == '"' else first)
    value = _Value()
    while (token := next(tokens))[0] not in ("}", "]"):
        if first == "{":
            value.parts[f".{json.loads(token[0])}"] = token.start(), _from_json(next(tokens)[0], tokens)
        else:
            value.parts[f"[{len(value.parts)}]"] = token.start(), _from_json(token[0], tokens)
    return value


def _from_yaml(node: yaml.Node) -> _Value:
    """What an alias or a merge brings is placed at its anchor, which is where it can be mended."""
    if isinstance(node, yaml.ScalarNode):
        return _Value(node.value)
    if isinstance(node, yaml.SequenceNode):
        return _Value(parts={f"[{n}]": (item.start_mark.index, _from_yaml(item)) for n, item in enumerate(node.value)})
    value = _Value()
    for key, part in node.value:
        if key.tag == _MERGE:
            for source in part.value if isinstance(part, yaml.SequenceNode) else [part]:
                value.parts = _from_yaml(source).parts | value.parts
        else:
            value.parts[f".{key.value}"] = key.start_mark.index, _from_yaml(part)
    return value
