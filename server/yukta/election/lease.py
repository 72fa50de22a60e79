"""The record that says who should lead, and what keeps it."""

from dataclasses import dataclass
from typing import Protocol

from yukta.contracts.errors import YuktaError


class CannotElect(YuktaError):
    """This server is set up so that it can never lead."""


class LeaseUnavailable(Exception):
    """No usable answer. A write may or may not have happened."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """Of the Kubernetes API's refusal."""


@dataclass(frozen=True, slots=True)
class Holder:
    identity: str
    """Of one process."""
    advertise_url: str
    duration_s: float
    """How long others must wait for a renewal. The holder's own setting counts, so it can be changed by a rollout."""


@dataclass(frozen=True, slots=True)
class LeaseRecord:
    version: str
    """Changes with every write."""
    holder: Holder | None


class Lease(Protocol):
    """Both calls have a deadline, and raise LeaseUnavailable."""

    async def read(self) -> LeaseRecord: ...

    async def swap(self, seen: LeaseRecord, holder: Holder | None) -> LeaseRecord | None:
        """Write the holder, unless the record has changed since `seen`, the latest one returned: then None."""
