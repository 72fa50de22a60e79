"""Sessions that belong to a YuktaSession, as the operator and the leader speak of them."""

from typing import Annotated

from pydantic import Field

from yukta.contracts.base import Model
from yukta.contracts.documents import SessionDocument
from yukta.contracts.limits import Count

MANAGED_PATH = "/api/managed-sessions"
MAX_SESSIONS_OF_A_NAMESPACE = 100


class OwnLimits(Model):
    max_concurrent: Count = 0
    """Runs of this session that may hold a slot. 0 leaves what the server's owner allows."""
    queue_capacity: Count = 0
    """Waiting starts of this session. 0 leaves what the server's owner allows."""
    max_parked: Count = 0
    """Runs of this session that may be parked. 0 leaves what the server's owner allows."""
    hold: bool = False
    """Start none of this session's runs."""


class ManagedUpdate(Model):
    version: str = Field(max_length=4096)
    """Is only given back."""
    document: SessionDocument | None = None
    """Without it, only the secrets and the version change."""
    limits: OwnLimits = Field(default_factory=OwnLimits)
    secrets: dict[Annotated[str, Field(max_length=512)], str] = Field(default_factory=dict, max_length=1000, repr=False)


class ManagedSession(Model):
    session_id: str
    version: str
    retiring: bool
    running: int
    queued: int
    parked: int
    problem: str | None
    """What it names, and is no longer granted."""
