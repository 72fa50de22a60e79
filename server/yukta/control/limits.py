"""The limits in force: the settings, then the fields that were changed live, then the on-call override."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

import orjson

from yukta.admission.scheduler import Scheduler
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, Conflict, NotFound, StaleRevision
from yukta.contracts.limits import ADAPTIVE_NEEDS_MOST, Limits, LimitsSource, ThrottleLimits
from yukta.contracts.times import format_time
from yukta.control.audit import Audit
from yukta.control.limit_edits import Edit, changes, defaults_for, exception_names, lists_without, overlaid, set_fields
from yukta.control.limit_patterns import Member, has_patterns, spelled_out
from yukta.control.override import Override, Part, values_of
from yukta.control.sessions import Sessions
from yukta.control.stored_limits import Fields, for_first_release, uses_later_limits, without_later_nulls
from yukta.engine.host import Host
from yukta.store.interface import PARKING_VERSION

log = logging.getLogger(__name__)

_KIND, _KEY = "state", "limits"
_LAPSE_ACTOR = "yukta"
_NAMES = "a name looks like sessions[shop]"
_SIZING = {"adaptive", "max_concurrent"}


class LiveLimits:
    """A `Limits` argument stands for the fields that were set in it. `if_match` is a revision."""

    def __init__(
        self,
        host: Host,
        scheduler: Scheduler,
        sessions: Sessions,
        audit: Audit,
        from_settings: Limits,
        on_change: Callable[[], None],
    ) -> None:
        self.revision = 0
        self.source = LimitsSource.SETTINGS
        self.managed_by: str | None = None
        self._fields: Fields = {}
        self._from_settings = from_settings.model_dump(mode="json")
        self.document = from_settings
        """The limits under the override."""
        self.in_force = Limits()
        """As they are written. The scheduler has them spelled out."""
        self._sessions = sessions
        self._override = Override()
        self._enforced_revision = 0
        self._lapse: asyncio.TimerHandle | None = None
        self._host = host
        self._scheduler = scheduler
        self._on_change = on_change
        self._audit = audit

    async def load(self) -> None:
        if (body := await self._host.store.document(_KIND, _KEY)) is not None:
            stored = orjson.loads(body)
            self.revision, self.source = stored["revision"], LimitsSource(stored["source"])
            self.managed_by = stored["managedBy"]
            self._fields = {name: value for name, value in stored["fields"].items() if name in self._from_settings}
            self._override = Override.from_stored(stored.get("override"))
        self.document = self._resolve(self._fields)
        if self._fields:
            log.info(
                "Limits changed live (source %s, revision %d) win over the settings: %s",
                self.source,
                self.revision,
                ", ".join(self._fields),
            )
        for part in self._override.parts:
            log.info("The limits have an override by %r until %s", part.actor, format_time(part.until_ms))
        self._drop_lapsed()
        self._enforce()

    def close(self) -> None:
        if self._lapse is not None:
            self._lapse.cancel()

    def spelled_out(self, limits: Limits) -> Limits:
        if not (self._host.shares.accounts.weights.teams or has_patterns(limits)):
            return limits
        stored = self._sessions.stored.items()
        return spelled_out(limits, {name: Member(it.team, it.managed and it.managed.limits) for name, it in stored})

    def sessions_changed(self) -> None:
        if (limits := self.spelled_out(self.in_force)) is not self._scheduler.limits:
            self._scheduler.set_limits(limits, self._host.now_ms())
            self._on_change()

    def view(self) -> dict[str, Any]:
        scheduler = self._scheduler
        return {
            **self.in_force.model_dump(mode="json"),
            "maxPerWorkflow": self.in_force.max_concurrent_per_workflow,
            "running": scheduler.running,
            "queued": scheduler.queued,
            "parked": scheduler.parked,
            "revision": self.revision,
            "source": self.source,
            "managedBy": self.managed_by,
            "override": self._override.view(),
        }

    def if_replaced(self, document: Limits) -> Limits:
        """The limits that would be in force after `replace`. An override stays on top."""
        return self._overridden(self._resolve(set_fields(document)))

    def if_edited(self, edit: Edit) -> Limits:
        """The limits that would be in force after `edit`."""
        document = self._resolve(self._fields_after(edit)) if edit.is_lasting else self.document
        return overlaid(document, self._override_after(edit, "")[0].fields)

    async def edit(self, edit: Edit, actor: str, if_match: int | None = None) -> None:
        """All of it comes into force at once."""
        if edit.is_lasting:
            self._require_editable(if_match, None)
        else:
            self._require_current(if_match)
        override, concerned = self._override_after(edit, actor)
        if edit.is_lasting:
            self._set_document(self._fields_after(edit), LimitsSource.API, None, actor)
        self._set_override(override, concerned, actor, "limits.override" if edit.lasts else "limits.override.end")
        await self._confirm()

    async def replace(
        self, document: Limits, actor: str, if_match: int | None = None, managed_by: str | None = None
    ) -> None:
        self._require_editable(if_match, managed_by)
        source = LimitsSource.KUBERNETES if managed_by else LimitsSource.API
        self._set_document(set_fields(document), source, managed_by, actor)
        await self._confirm()

    async def reset(self, actor: str, if_match: int | None = None, managed_by: str | None = None) -> None:
        """The operator, which gives `managed_by`, takes back only what it has set."""
        self._require_editable(if_match, managed_by)
        if managed_by is None or self.source is LimitsSource.KUBERNETES:
            self._set_document({}, LimitsSource.SETTINGS, None, actor)
            await self._confirm()

    async def end_override(self, actor: str, if_match: int | None = None, part_id: int | None = None) -> None:
        """One part of it, or all."""
        self._require_current(if_match)
        kept, ended = self._override.split(lambda part, _: part_id in (None, part.id))
        if part_id is not None and not ended.parts:
            raise NotFound(f"The override has no part {part_id}: it may have ended already")
        self._set_override(kept, ended, actor, "limits.override.end")
        await self._confirm()

    def _fields_after(self, edit: Edit) -> Fields:
        fields = {**self._fields, **set_fields(edit.fields)}
        return fields | lists_without(self._resolve(fields), edit.remove) if edit.remove else fields

    def _override_after(self, edit: Edit, actor: str) -> tuple[Override, Override]:
        """And what the edit sets in it or, failing that, takes from it."""
        if unknown := edit.lift - self._override.names:
            raise BadInput.at("lift", f"no override sets {min(unknown)!r}; {_NAMES}, sessions[shop].hold or timeout")
        if edit.remove and (unknown := edit.remove - exception_names(self.in_force)):
            names = f"{_NAMES}, workflows[shop/invoice] or throttles[vendor]"
            raise BadInput.at("remove", f"there is no exception {min(unknown)!r}; {names}")
        if edit.lasts is None:
            return self._override.lifted(edit.lift | edit.remove)
        kept, lifted = self._override.lifted(edit.lift)
        until_ms = self._host.now_ms() + millis(edit.lasts)
        if values := {**values_of(set_fields(edit.fields)), **values_of(defaults_for(self.in_force, edit.remove))}:
            part = Part(self.revision + 1, values, actor, until_ms)
            joined = kept.joined(part)
            # A throttle that the end of another part has left faulty can still be held.
            sized = {each.name for each in edit.fields.throttles if each.model_fields_set & _SIZING}
            _require_whole(each for each in overlaid(self.document, joined.fields).throttles if each.name in sized)
            return joined, Override((part,))
        if lifted.parts or not kept.parts:
            raise BadInput.at("for", "there is nothing to override: give a limit too, such as maxConcurrent")
        moved = kept.moved(actor, until_ms)
        return moved, moved

    def _require_editable(self, if_match: int | None, managed_by: str | None) -> None:
        self._host.writer.require_available()
        if self.source is LimitsSource.KUBERNETES and managed_by is None:
            raise Conflict(
                f"The limits are managed by Kubernetes: edit the SchedulerLimits {self.managed_by}, "
                "or override them for a while with a POST that has for=30m"
            )
        self._require_current(if_match)

    def _require_current(self, if_match: int | None) -> None:
        self._host.writer.require_available()
        if if_match is not None and if_match != self.revision:
            raise StaleRevision(f"The limits are at revision {self.revision}, not {if_match}: read them again")

    def _set_document(self, fields: Fields, source: LimitsSource, managed_by: str | None, actor: str) -> None:
        document = self._resolve(fields)
        changed = changes(self.document, document)
        new_owner = (source, managed_by) != (self.source, self.managed_by) and source is not LimitsSource.API
        # The operator's fields are kept even where they equal today's settings, which may change under them.
        if changed or new_owner or (managed_by and fields.keys() != self._fields.keys()):
            self.document, self._fields, self.source, self.managed_by = document, fields, source, managed_by
            self._revise(actor, "limits.change", {"source": source, "managedBy": managed_by, "changes": changed})

    def _set_override(self, override: Override, concerned: Override, actor: str, action: str) -> None:
        if concerned.parts:
            before, self._override = self._overridden(self.document), override
            changed = changes(before, self._overridden(self.document))
            self._revise(actor, action, {"override": concerned.view(), "changes": changed})

    def _drop_lapsed(self) -> None:
        now_ms = self._host.now_ms()
        kept, lapsed = self._override.split(lambda part, _: part.until_ms <= now_ms)
        self._set_override(kept, lapsed, _LAPSE_ACTOR, "limits.override.lapse")

    def _await_lapse(self) -> None:
        self.close()
        if parts := self._override.parts:
            left_ms = min(part.until_ms for part in parts) - self._host.now_ms()
            self._lapse = asyncio.get_running_loop().call_later(left_ms / 1000, self._on_lapse)

    def _on_lapse(self) -> None:
        self._drop_lapsed()
        self._enforce()

    def _revise(self, actor: str, action: str, detail: Fields) -> None:
        self.revision += 1
        override = self._override.stored()
        if any(
            uses_later_limits(fields, self._from_settings)
            for fields in (self._fields, override["fields"] if override else {})
        ):
            self._host.writer.require_reader(PARKING_VERSION)
        if override is not None:
            override["fields"] = for_first_release(override["fields"])  # Later releases read the parts instead.
        stored = {
            "revision": self.revision,
            "source": self.source,
            "managedBy": self.managed_by,
            "fields": without_later_nulls(self._fields),
            "override": override,
        }
        self._host.writer.put_document(_KIND, _KEY, orjson.dumps(stored))
        self._audit.record(actor, action, detail={"revision": self.revision, **detail})

    async def _confirm(self) -> None:
        if self._enforced_revision != self.revision:
            self._enforce()
        writer = self._host.writer
        await writer.confirm(writer.latest)

    def _overridden(self, document: Limits) -> Limits:
        return overlaid(document, self._override.fields)

    def _resolve(self, fields: Fields) -> Limits:
        document = Limits.model_validate({**self._from_settings, **fields})
        _require_whole(document.throttles)
        return document

    def _enforce(self) -> None:
        self._enforced_revision = self.revision
        self._await_lapse()
        limits, host = self._overridden(self.document), self._host
        self.in_force = limits
        self._scheduler.set_limits(self.spelled_out(limits), host.now_ms())
        self._on_change()
        for name, field in Limits.model_fields.items():
            value = getattr(limits, name)
            if isinstance(value, int | timedelta):
                host.metrics.limit.labels(field.alias).set(value if isinstance(value, int) else value.total_seconds())


def _require_whole(throttles: Iterable[ThrottleLimits]) -> None:
    for throttle in throttles:
        if throttle.lacks_most:
            raise BadInput.at(f"throttles[{throttle.name}]", ADAPTIVE_NEEDS_MOST)
