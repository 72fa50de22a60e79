"""The paths of a session's webhooks."""

from collections.abc import Iterator

from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import Problem

TYPE = "WEBHOOK_TRIGGER"


def hooks_of(document: SessionDocument) -> Iterator[tuple[str, str, str]]:
    """The path, workflow and node of each, known even where its workflow does not compile."""
    for workflow_id, workflow in document.workflows.items():
        for node in workflow.nodes:
            if node.type == TYPE:
                yield str(node.config.get("path") or workflow_id), workflow_id, node.node_id


def path_problems(document: SessionDocument) -> Iterator[Problem]:
    places: dict[str, str] = {}
    for path, workflow_id, node_id in hooks_of(document):
        place = f"workflows.{workflow_id}.nodes[{node_id}]"
        if places.setdefault(path, place) != place:
            yield Problem(f"{place}.config.path", f"{path[:300]!r} is already the path of {places[path]}")
