"""The signals that a run has been sent and has not used, and the questions that it waits to have answered."""

from collections.abc import Sequence
from typing import NamedTuple

from yukta.contracts.times import NEVER_MS


class Approval(NamedTuple):
    """One message that waits for a signal."""

    id: str
    node_id: str
    signal: str
    key: str | None
    message: str | None
    since_ms: int
    until_ms: int = NEVER_MS


class Signal(NamedTuple):
    id: str
    name: str
    decision: str
    data_json: str
    actor: str
    at_ms: int
    key: str | None = None
    """Each of these three that is set narrows which messages it may release."""
    node_id: str | None = None
    approval_id: str | None = None

    def answers(self, approval: Approval) -> bool:
        """The time at which it was accepted decides a race with the timeout, however late the run gets to see both."""
        return (
            self.name == approval.signal
            and self.at_ms < approval.until_ms
            and self.key in (None, approval.key)
            and self.node_id in (None, approval.node_id)
            and self.approval_id in (None, approval.id)
        )


class Mailbox(NamedTuple):
    signals: Sequence[Signal] = ()
    approvals: Sequence[Approval] = ()

    def unanswered(self) -> list[Approval]:
        if not self.approvals:
            return []
        signals, left = list(self.signals), []
        for approval in self.approvals:
            if (signal := next((each for each in signals if each.answers(approval)), None)) is None:
                left.append(approval)
            else:
                signals.remove(signal)
        return left


EMPTY = Mailbox()
