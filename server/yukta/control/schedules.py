"""The schedules that exist. Each is a document, so a new leader finds them without compiling a session."""

from collections.abc import Callable, Iterable, Mapping

from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, Conflict, NotFound
from yukta.contracts.times import NEVER_MS
from yukta.control.audit import Audit
from yukta.control.schedule import Schedule
from yukta.engine.host import Host
from yukta.nodes.builtin.schedule import ScheduleTrigger
from yukta.workflow.plan import Plan
from yukta.workflow.timetable import steady_delay_ms

KIND = "schedule"
MAX_PER_SESSION = 1000
MAX_SCHEDULES = 100_000
_PAGE = 500

Triggers = Mapping[str, ScheduleTrigger]
"""By the name of their schedule."""


def triggers_of(plans: Iterable[Plan]) -> Triggers:
    return {
        f"{plan.workflow_id}/{node.node_id}": node.processor
        for plan in plans
        for node in plan.entrances
        if isinstance(node.processor, ScheduleTrigger)
    }


class Schedules:
    def __init__(self, host: Host, audit: Audit) -> None:
        self.by_session: dict[str, dict[str, Schedule]] = {}
        self.on_due_time: Callable[[Schedule, int], None] = lambda schedule, due_ms: None
        self.count = self.paused = 0
        self._host = host
        self._audit = audit

    async def load(self) -> None:
        self.by_session, self.count, self.paused, before = {}, 0, 0, None
        while page := await self._host.store.documents(KIND, _PAGE, before):
            for _, body in page:
                self._add(schedule := Schedule.decode(body))
                self.on_due_time(schedule, schedule.due_ms)
            before = page[-1][0]

    def exists(self, schedule: Schedule) -> bool:
        return self.by_session.get(schedule.session_id, {}).get(schedule.name) is schedule

    def of_workflow(self, session_id: str, workflow_id: str, node_id: str | None) -> list[Schedule]:
        schedules = self.by_session.get(session_id, {}).values()
        found = [each for each in schedules if each.workflow_id == workflow_id and node_id in (None, each.node_id)]
        if not found:
            which = "" if node_id is None else f" {node_id!r}"
            raise NotFound(f"Workflow {workflow_id[:300]!r} of session {session_id!r} has no SCHEDULE_TRIGGER{which}")
        return found

    def replace(self, session_id: str, triggers: Triggers) -> None:
        """With no await until the session is saved. If it raises, it has changed nothing."""
        old, now_ms = dict(self.by_session.get(session_id, {})), self._host.now_ms()
        if len(triggers) > MAX_PER_SESSION:
            raise BadInput.at("workflows", f"a session may have {MAX_PER_SESSION} schedules, not {len(triggers)}")
        if self.count - len(old) + len(triggers) > MAX_SCHEDULES:
            raise Conflict(f"There are {self.count} schedules already, and the limit is {MAX_SCHEDULES}")
        for name, trigger in triggers.items():
            if (schedule := old.pop(name, None)) is None:
                workflow_id, node_id = name.split("/")
                self._add(schedule := Schedule(session_id, workflow_id, node_id, trigger.timetable))
            before = schedule.encode()
            if schedule.timetable != trigger.timetable or schedule.next_ms == NEVER_MS:
                schedule.follow(trigger.timetable, now_ms)
            schedule.catch_up = trigger.options.catch_up
            schedule.delay_ms = steady_delay_ms(schedule.key, millis(trigger.options.jitter))
            if schedule.encode() != before:
                self.save(schedule)
        for schedule in old.values():
            self._remove(schedule)

    async def set_paused(
        self, session_id: str, workflow_id: str, node_id: str | None, paused: bool, actor: str
    ) -> list[Schedule]:
        schedules, writer = self.of_workflow(session_id, workflow_id, node_id), self._host.writer
        writer.require_available()
        for schedule in schedules:
            if schedule.paused != paused:
                schedule.paused = paused
                self.paused += 1 if paused else -1
                if not paused:
                    schedule.pass_over(self._host.now_ms() - schedule.delay_ms, "paused")
                self.save(schedule)
                detail = {"workflowId": workflow_id, "nodeId": schedule.node_id}
                self._audit.record(actor, "schedule.pause" if paused else "schedule.resume", session_id, detail)
        await writer.confirm(writer.latest)
        return schedules

    def save(self, schedule: Schedule) -> None:
        if self.exists(schedule):
            self._host.writer.put_document(KIND, schedule.key, schedule.encode())
            self.on_due_time(schedule, schedule.due_ms)

    def _add(self, schedule: Schedule) -> None:
        self.by_session.setdefault(schedule.session_id, {})[schedule.name] = schedule
        self.count += 1
        self.paused += schedule.paused

    def _remove(self, schedule: Schedule) -> None:
        del self.by_session[schedule.session_id][schedule.name]
        if not self.by_session[schedule.session_id]:
            del self.by_session[schedule.session_id]
        self.count -= 1
        self.paused -= schedule.paused
        self._host.writer.put_document(KIND, schedule.key, None)
        self.on_due_time(schedule, NEVER_MS)
