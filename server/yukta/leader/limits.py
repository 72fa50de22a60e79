"""The limits in force: the settings, then the fields that were changed live, then the on-call override."""

import asyncio
import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import orjson

from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, Conflict, StaleRevision
from yukta.contracts.limits import EXCEPTION_LISTS, MAX_EXCEPTIONS, Limits, LimitsSource
from yukta.contracts.times import format_time
from yukta.leader.audit import Audit
from yukta.leader.override import Override, changes, overlaid, set_fields
from yukta.leader.runs import Runs

log = logging.getLogger(__name__)

_KIND, _KEY = "state", "limits"
_LAPSE_ACTOR = "yukta"

Fields = Mapping[str, Any]
"""Some fields of a limits document, as JSON has them."""


class LiveLimits:
    """A `Limits` argument stands for the fields that were set in it. `if_match` is a revision."""

    def __init__(self, runs: Runs, audit: Audit, from_settings: Limits) -> None:
        self.revision = 0
        self.source = LimitsSource.SETTINGS
        self.managed_by: str | None = None
        self._fields: Fields = {}
        self._from_settings = from_settings.model_dump(mode="json")
        self.document = from_settings
        """The limits under the override."""
        self._override: Override | None = None
        self._lapse: asyncio.TimerHandle | None = None
        self._runs = runs
        self._audit = audit

    async def load(self) -> None:
        if (body := await self._runs.host.store.document(_KIND, _KEY)) is not None:
            stored = orjson.loads(body)
            self.revision, self.source = stored["revision"], LimitsSource(stored["source"])
            self.managed_by = stored["managedBy"]
            self._fields = {name: value for name, value in stored["fields"].items() if name in self._from_settings}
            self._override = Override.from_stored(stored["override"]) if stored.get("override") else None
        self.document = self._resolve(self._fields)
        if self._fields:
            log.info(
                "Limits changed live (source %s, revision %d) win over the settings: %s",
                self.source,
                self.revision,
                ", ".join(self._fields),
            )
        if self._override:
            log.info(
                "The limits have an override by %r until %s", self._override.actor, format_time(self._override.until_ms)
            )
        self._watch_override()
        self._enforce()

    def close(self) -> None:
        if self._lapse is not None:
            self._lapse.cancel()

    @property
    def in_force(self) -> Limits:
        return self._runs.scheduler.limits

    def view(self) -> dict[str, Any]:
        scheduler = self._runs.scheduler
        return {
            **scheduler.limits.model_dump(mode="json"),
            "maxPerWorkflow": scheduler.limits.max_concurrent_per_workflow,
            "running": scheduler.running,
            "queued": scheduler.queued,
            "revision": self.revision,
            "source": self.source,
            "managedBy": self.managed_by,
            "override": self._override and self._override.view(),
        }

    def if_replaced(self, document: Limits) -> Limits:
        """The limits that would be in force after `replace`. An override stays on top."""
        return self._overridden(self._resolve(set_fields(document)))

    async def update(self, fields: Limits, actor: str, if_match: int | None = None) -> None:
        self._require_editable(if_match, None)
        await self._change({**self._fields, **set_fields(fields)}, LimitsSource.API, None, actor)

    async def replace(
        self, document: Limits, actor: str, if_match: int | None = None, managed_by: str | None = None
    ) -> None:
        self._require_editable(if_match, managed_by)
        source = LimitsSource.KUBERNETES if managed_by else LimitsSource.API
        await self._change(set_fields(document), source, managed_by, actor)

    async def reset(self, actor: str, if_match: int | None = None, managed_by: str | None = None) -> None:
        """The operator, which gives `managed_by`, takes back only what it has set."""
        self._require_editable(if_match, managed_by)
        if managed_by is None or self.source is LimitsSource.KUBERNETES:
            await self._change({}, LimitsSource.SETTINGS, None, actor)

    async def override(self, fields: Limits, duration: timedelta, actor: str, if_match: int | None = None) -> None:
        """Joins an earlier override, and all of it then lasts for `duration`."""
        self._require_current(if_match)
        fields = overlaid(self._override.fields if self._override else Limits(), fields)
        if not any(value != [] for value in set_fields(fields).values()):
            raise BadInput.at("for", "there is nothing to override: give a limit too, such as maxConcurrent")
        for name in EXCEPTION_LISTS:
            if len(getattr(fields, name)) > MAX_EXCEPTIONS:
                raise BadInput.at(name, f"an override holds at most {MAX_EXCEPTIONS} exceptions")
        override = Override(fields, actor, self._runs.host.now_ms() + millis(duration))
        self._set_override(override, actor, "limits.override")
        await self._confirm()

    async def end_override(self, actor: str, if_match: int | None = None) -> None:
        self._require_current(if_match)
        if self._override:
            self._set_override(None, actor, "limits.override.end")
        await self._confirm()

    def _require_editable(self, if_match: int | None, managed_by: str | None) -> None:
        self._runs.host.writer.require_available()
        if self.source is LimitsSource.KUBERNETES and managed_by is None:
            raise Conflict(
                f"The limits are managed by Kubernetes: edit the SchedulerLimits {self.managed_by}, "
                "or override them for a while with a POST that has for=30m"
            )
        self._require_current(if_match)

    def _require_current(self, if_match: int | None) -> None:
        self._runs.host.writer.require_available()
        if if_match is not None and if_match != self.revision:
            raise StaleRevision(f"The limits are at revision {self.revision}, not {if_match}: read them again")

    async def _change(self, fields: Fields, source: LimitsSource, managed_by: str | None, actor: str) -> None:
        document = self._resolve(fields)
        changed = changes(self.document, document)
        new_owner = (source, managed_by) != (self.source, self.managed_by) and source is not LimitsSource.API
        # The operator's fields are kept even where they equal today's settings, which may change under them.
        if changed or new_owner or (managed_by and fields.keys() != self._fields.keys()):
            self.document, self._fields, self.source, self.managed_by = document, fields, source, managed_by
            self._revise(actor, "limits.change", {"source": source, "managedBy": managed_by, "changes": changed})
        await self._confirm()

    def _set_override(self, override: Override | None, actor: str, action: str) -> None:
        before, concerned = self._overridden(self.document), override or self._override
        self._override = override
        changed = changes(before, self._overridden(self.document))
        self._revise(actor, action, {"override": concerned and concerned.view(), "changes": changed})
        self._watch_override()

    def _watch_override(self) -> None:
        self.close()
        if self._override is None:
            return
        if (left_ms := self._override.until_ms - self._runs.host.now_ms()) > 0:
            self._lapse = asyncio.get_running_loop().call_later(left_ms / 1000, self._watch_override)
        else:
            self._set_override(None, _LAPSE_ACTOR, "limits.override.lapse")

    def _revise(self, actor: str, action: str, detail: Fields) -> None:
        self.revision += 1
        stored = {
            "revision": self.revision,
            "source": self.source,
            "managedBy": self.managed_by,
            "fields": self._fields,
            "override": self._override and self._override.stored(),
        }
        self._runs.host.writer.put_document(_KIND, _KEY, orjson.dumps(stored))
        self._audit.record(actor, action, detail={"revision": self.revision, **detail})
        self._enforce()

    async def _confirm(self) -> None:
        writer = self._runs.host.writer
        await writer.confirm(writer.latest)

    def _overridden(self, document: Limits) -> Limits:
        return overlaid(document, self._override.fields) if self._override else document

    def _resolve(self, fields: Fields) -> Limits:
        return Limits.model_validate({**self._from_settings, **fields})

    def _enforce(self) -> None:
        limits, host = self._overridden(self.document), self._runs.host
        self._runs.scheduler.set_limits(limits, host.now_ms())
        self._runs.advance()
        for name, field in Limits.model_fields.items():
            value = getattr(limits, name)
            if isinstance(value, int | timedelta):
                host.metrics.limit.labels(field.alias).set(value if isinstance(value, int) else value.total_seconds())
