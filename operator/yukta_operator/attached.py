"""The YuktaSessions that name each server, as the watch has told of them."""

from yukta_operator.objects import Json, ServerKey, name_of


def session_id_of(resource: Json) -> str:
    """A namespace's name has no dot, so no two resources have the same."""
    return f"{resource['metadata']['namespace']}.{name_of(resource)}"


def server_of(resource: Json) -> ServerKey:
    reference = resource["spec"]["serverRef"]
    return ServerKey(reference.get("namespace") or resource["metadata"]["namespace"], reference["name"])


class Attached:
    def __init__(self) -> None:
        self._by_server: dict[ServerKey, dict[str, Json]] = {}
        self._servers: dict[str, ServerKey] = {}

    def of(self, key: ServerKey) -> dict[str, Json]:
        return dict(self._by_server.get(key, {}))

    def note(self, resource: Json, exists: bool) -> set[ServerKey]:
        """The servers that this concerns."""
        session_id, concerned = session_id_of(resource), set()
        if (before := self._servers.pop(session_id, None)) is not None:
            concerned.add(before)
            del self._by_server[before][session_id]
            if not self._by_server[before]:
                del self._by_server[before]
        if exists:
            concerned.add(key := server_of(resource))
            self._servers[session_id] = key
            self._by_server.setdefault(key, {})[session_id] = resource
        return concerned
