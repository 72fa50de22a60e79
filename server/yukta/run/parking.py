"""Whether a run only waits, and so can leave its slot and its memory and be rebuilt from its journal."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from yukta.contracts.times import NEVER_MS
from yukta.run.job import Job
from yukta.run.node import CHILDREN, Node
from yukta.run.progress import REPEAT, RETRY, SIGNAL
from yukta.run.signals import signal_for
from yukta.workflow.options import Slot
from yukta.workflow.plan import PlannedNode

LINE_PATIENCE_MS = 1000
LINE_CHECK_MS = 30_000
"""A free worker or permit, or the end of a container, wakes the run sooner, but a new leader may not know that."""


@dataclass(slots=True)
class Idle:
    due_ms: int = NEVER_MS
    releases: bool = False
    """It has a wait that releases. Without one, it parks only for the sake of a child or a parent."""
    children: list[str] = field(default_factory=list)
    placed: list[PlannedNode] = field(default_factory=list)
    """One for each attempt that waits for a worker."""


def shortest_parking_ms(journal_entries: int) -> int:
    """A shorter wait is not worth reading the journal again."""
    return max(500, journal_entries // 5)


def idle(nodes: Sequence[Node]) -> Idle | None:
    """None if something is in flight, is in a wait that keeps the slot, or could not be rebuilt."""
    found = Idle()
    for node in nodes:
        if node.done:
            continue
        if (node.replay and node.replay.phase == "running") or "dropped" in node.notes:
            return None
        if not all(_rests(node, job, found) for job in node.jobs):
            return None
        if "batch" in node.progress.timers:
            if node.planned.options.slot is Slot.KEEP:
                return None
            found.releases |= node.planned.releases
        if not node.closed:
            found.due_ms = min([found.due_ms, *map(node.timer_due_ms, _timers_that_matter(node))])
    again = (node for node in nodes if not node.planned.recorded and not node.planned.is_trigger and _has_worked(node))
    return None if any(map(is_needed, again)) else found


def _timers_that_matter(node: Node) -> list[str]:
    """A batch that is held up by a full edge could not be sent at its time."""
    return [name for name in node.progress.timers if name != "batch" or not (node.full_children or node.jobs)]


def _rests(node: Node, job: Job, found: Idle) -> bool:
    planned, now_ms = node.planned, node.shared.now_ms
    if job.phase == "suspended":
        # A SPLITTER can split its input again, and skip what it has sent. Users' own code cannot be left half way.
        return planned.processor.instant and planned.placed is None
    if job.lack is not None:
        return job.lack[0] == CHILDREN  # Only another member of the family can make room, and that wakes them all.
    found.due_ms = min(found.due_ms, job.timeout_at_ms or NEVER_MS)
    if job.phase == "calling" and job.child_id is not None:
        found.children.append(job.child_id)
        return planned.options.slot is not Slot.KEEP
    if job.phase == "waiting" and job.wait is not None:
        limit = job.wait.limit
        if limit == SIGNAL and not node.shared.held and signal_for(node, job.wait) is not None:
            return False
        if job is node.jobs[0] or limit in (RETRY, REPEAT, SIGNAL):  # Another could not come out before the first.
            found.due_ms = min(found.due_ms, job.wait.due_ms)
        if limit == REPEAT:
            found.releases = True
            return planned.options.slot is not Slot.KEEP
    elif job.phase == "running" and job.outside is not None and job.outside[1]:
        found.due_ms = min(found.due_ms, now_ms + LINE_CHECK_MS)
    elif job.phase == "placing" and job.since_ms is not None and now_ms >= job.since_ms + LINE_PATIENCE_MS:
        found.due_ms = min(found.due_ms, now_ms + LINE_CHECK_MS)
        if job.awaits == "worker":
            found.placed.append(planned)
    else:
        return job.phase == "done" or (job.phase == "ready" and job.times > 0 and node.full_children > 0)
    found.releases = True
    return planned.releases


def _has_worked(node: Node) -> bool:
    """Its waits are on record, but not its steps."""
    return bool(node.progress.processed or node.progress.sent or any(job.phase == "done" for job in node.jobs))


def is_needed(node: Node) -> bool:
    """Whether a node that records nothing would have to run again, for its own sake or its children's."""
    pending, seen = [node], {node}
    while pending:
        each = pending.pop()
        if each.progress.end is None:
            return True
        if not each.planned.recorded:
            pending += (child for child in each.children if child not in seen)
            seen.update(each.children)
    return False
