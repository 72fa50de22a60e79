"""What each session may use. A node's needs are checked when it is applied, and again at each attempt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from yukta.contracts.errors import Problem
from yukta.contracts.grants import Access, Grant
from yukta.contracts.patterns import ANY, Patterns
from yukta.expressions.secrets import patterns_of, variable_of
from yukta.nodes.egress import HostList
from yukta.workflow.plan import Plan, PlannedNode

_NOUNS = {
    "secrets": "secret",
    "hosts": "host",
    "pools": "pool",
    "commands": "program",
    "node_types": "node type",
    "container_templates": "template",
}
_hosts = lru_cache(maxsize=4096)(HostList)


class Grants:
    def __init__(self, grants: Sequence[Grant], secrets_dir: str | None) -> None:
        self.own_secrets: dict[str, Mapping[str, str]] = {}
        """By session."""
        self._open = Access(secrets_dir=secrets_dir)
        self.replace(grants)

    def replace(self, grants: Sequence[Grant]) -> None:
        self.written = grants
        self._granted_to = lru_cache(maxsize=10_000)(self._merge)

    def access(self, session_id: str, own_secrets: Mapping[str, str] | None = None) -> Access:
        access = self._granted_to(session_id) if self.written else self._open
        own_secrets = self.own_secrets.get(session_id) if own_secrets is None else own_secrets
        return replace(access, own_secrets=own_secrets) if own_secrets else access

    def for_a_worker(self, session_id: str, node: PlannedNode) -> Access | None:
        """Of the session's own secrets, only those that the node names."""
        own = self.own_secrets.get(session_id, {})
        if not (self.written or own):
            return None
        return self.access(session_id, {name: own[name] for _, _, name in node.needs if name in own})

    def pools_of(self, sessions: Patterns | None) -> Patterns:
        if sessions is None or not self.written:
            return Patterns([ANY])
        shared = (grant for grant in self.written if sessions.overlaps(patterns_of(grant.sessions)))
        return Patterns(pool for grant in shared for pool in grant.pools)

    def _merge(self, session_id: str) -> Access:
        own = [grant for grant in self.written if session_id in patterns_of(grant.sessions)]
        granted = {kind: tuple(sorted({name for grant in own for name in getattr(grant, kind)})) for kind in _NOUNS}
        # As variables, ml.prod.key and ml-prod.key are one, so a pattern could reach what is another's.
        secrets, variables = patterns_of(granted["secrets"]), Patterns(map(variable_of, granted["secrets"]))
        others = {variable_of(name) for grant in self.written for name in grant.secrets if name not in secrets}
        unclear = tuple(variable for variable in others if variable in variables)
        return replace(self._open, granted=granted, others_variables=unclear)


def refusal(access: Access, kind: str, name: str) -> str | None:
    """A host is given with its port."""
    if access.granted is None or (kind == "secrets" and name in access.own_secrets):
        return None
    if kind == "hosts":
        name, _, port = name.rpartition(":")
        is_granted = _hosts(access.granted[kind]).has(name, int(port))
    else:
        is_granted = name in patterns_of(access.granted[kind])
    return None if is_granted else f"the {_NOUNS[kind]} {name[:300]!r} is not granted to this session"


def ungranted(node: PlannedNode, access: Access) -> Iterator[Problem]:
    """With places relative to the node."""
    return (Problem(place, cause) for kind, place, name in node.needs if (cause := refusal(access, kind, name)))


def grant_problems(plans: Iterable[Plan], access: Access) -> Iterator[Problem]:
    for plan in plans if access.granted is not None else ():
        for node in plan.nodes:
            for problem in ungranted(node, access):
                yield Problem(f"workflows.{plan.workflow_id}.nodes[{node.node_id}].{problem.field}", problem.message)
