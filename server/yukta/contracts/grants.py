"""What a session may use: as the server's owner writes it, and as one attempt is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from yukta.contracts.base import Model

MAX_GRANTS = 1000

_Names = Annotated[tuple[Annotated[str, Field(min_length=1, max_length=512)], ...], Field(max_length=1000)]


class Grant(Model):
    sessions: Annotated[_Names, Field(min_length=1)]
    """Who gets it. Here and below, a name that ends in * stands for all that begin with the rest."""
    secrets: _Names = ()
    """The server's and the workers' secrets."""
    hosts: _Names = ()
    """What HTTP_REQUEST may call, as host, host:port, *.domain or *."""
    pools: _Names = ()
    """Worker pools."""
    commands: _Names = ()
    """What PROCESS_EXECUTOR may run."""
    node_types: _Names = ()
    """Users' own node types. Built-in ones need no grant."""
    container_templates: _Names = ()
    """Templates of spec.containers."""


@dataclass(frozen=True, slots=True)
class Access:
    granted: Mapping[str, tuple[str, ...]] | None = None
    """By the fields of a Grant. None on a server that has no grants."""
    others_variables: tuple[str, ...] = ()
    """Variables, as patterns, that a granted secret's name could spell, but that are granted to others."""
    own_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those of its YuktaSession."""
    secrets_dir: str | None = None
    """Of the process in which the attempt runs."""
