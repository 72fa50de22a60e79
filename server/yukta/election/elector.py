"""Decides when a server may claim the lease. It does no I/O, and never compares two machines' clocks."""

from yukta.contracts.labels import pod_of_holder
from yukta.election.lease import Holder, LeaseRecord

# A long gap between two looks may have been an outage that kept the leader from renewing as well. So one gap
# counts for no more than this share of the lease.
_LONGEST_GAP = 1 / 3

HEARTBEAT_S = 0.2
"""Between a leader's heartbeats in the database, while it has a standby."""
_HEARTBEAT_STOPPED_S = 3 * HEARTBEAT_S


class Elector:
    def __init__(self, identity: str, alone_in_pod: bool = False) -> None:
        """`alone_in_pod`: a lock proves that any earlier process of this pod is dead."""
        self._identity = identity
        self._alone_in_pod = alone_in_pod
        self._looked_at: float | None = None
        self._silence_s = 0.0
        self._heartbeat: int | None = None
        self._heartbeat_since = self._heartbeat_seen_at = 0.0
        self.gone: str | None = None
        """A process whose connection was reset, and is now refused."""
        self.record: LeaseRecord | None = None
        self.saw_live_leader = False
        """Another process wrote the record while this one watched. A record left by a dead one does not count."""

    @property
    def rival(self) -> Holder | None:
        """The holder, if that is another process."""
        holder = self.record.holder if self.record else None
        return holder if holder and holder.identity != self._identity else None

    @property
    def holds(self) -> bool:
        return self.record is not None and self.record.holder is not None and self.rival is None

    def observe(self, record: LeaseRecord, now: float) -> None:
        """`now` is when the answer arrived, in seconds of a monotonic clock."""
        before, rival_before = self.record, self.rival
        self.record = record
        if before is not None and record.version != before.version:
            self._silence_s = 0.0
            released = rival_before is not None and record.holder is None
            self.saw_live_leader |= self.rival is not None or released
        elif self._looked_at is not None and record.holder:
            self._silence_s += min(now - self._looked_at, record.holder.duration_s * _LONGEST_GAP)
        self._looked_at = now

    def observe_heartbeat(self, count: int, asked_at: float, answered_at: float) -> None:
        if count != self._heartbeat:
            self._heartbeat, self._heartbeat_since = count, answered_at
        self._heartbeat_seen_at = asked_at

    def lose_contact(self) -> None:
        """The lease or the database is out of reach. The wait starts over, so that an outage's end deposes nobody."""
        self._looked_at = self._heartbeat = None
        self._silence_s = 0.0

    def claim_in_s(self) -> float | None:
        """How much longer the record must stay as it is; 0 to claim it now. None while out of contact."""
        if self._looked_at is None:
            return None
        rival = self.rival
        if rival is None or (self._alone_in_pod and pod_of_holder(rival.identity) == pod_of_holder(self._identity)):
            return 0.0
        return 0.0 if self.rival_died else max(0.0, rival.duration_s - self._silence_s)

    @property
    def rival_died(self) -> bool:
        """It takes both signs: a network fault can give the first, and a slow database the second."""
        quiet_s = self._heartbeat_seen_at - self._heartbeat_since
        stopped = self._heartbeat is not None and quiet_s >= _HEARTBEAT_STOPPED_S
        return stopped and self.rival is not None and self.rival.identity == self.gone
