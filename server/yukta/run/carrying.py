"""What a message takes along of the nodes on its path."""

from collections.abc import Iterable, Mapping, Sequence

from yukta.run.facts import Message
from yukta.workflow.names import Carried, Shape, narrowed_json


def path_of(inputs: Sequence[Message], wanted: Mapping[str, Shape]) -> Carried:
    """The outputs of the `wanted` nodes that led to these inputs."""
    return agreed(_path_of(message, wanted) for message in inputs)


def agreed(paths: Iterable[Carried]) -> Carried:
    """Messages that become one keep what none of them contradicts."""
    found: dict[str, bytes | None] = {}
    for path in paths:
        for name, json in path.items():
            if found.setdefault(name, json) != json:
                found[name] = None
    return {name: json for name, json in found.items() if json is not None}


def _path_of(message: Message, wanted: Mapping[str, Shape]) -> Carried:
    path = {name: json for name, json in (message.carried or {}).items() if name in wanted}
    if message.source in wanted:
        path[message.source] = narrowed_json(message.json, wanted[message.source])
    return path
