"""The SchedulerLimits resource."""

from yukta.contracts.base import Model
from yukta.contracts.limits import Limits
from yukta_operator.resources.conditions import Status
from yukta_operator.resources.fields import ShortName, Verbatim


class ServerRef(Model):
    name: ShortName
    """The name of a YuktaServer in the same namespace. It need not exist yet."""


class LimitsSpec(Limits):
    """What may run and wait. A field that no resource sets keeps the value from the server's settings."""

    server_ref: ServerRef
    """The server that enforces these limits. Several resources may name one server: they are merged."""


class LimitsStatus(Status):
    """What the leader reports. The figures are those of the whole server."""

    max_concurrent: int | None = None
    """The global cap in force. 0 is no limit."""
    running: int | None = None
    """Runs that hold a slot; refreshed every 10 seconds."""
    queued: int | None = None
    """Starts that wait; refreshed every 10 seconds."""
    parked: int | None = None
    """Runs that only wait, and so hold no slot; refreshed every 10 seconds."""
    last_good_spec: Verbatim | None = None
    """The limits of the last valid spec. They stay in force while the spec is invalid."""
