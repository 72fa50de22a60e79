"""The limits in force: the settings, with the fields that were changed live on top."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import orjson

from yukta.contracts.errors import Conflict, StaleRevision
from yukta.contracts.limits import Limits, LimitsSource
from yukta.leader.audit import Audit
from yukta.leader.runs import Runs

log = logging.getLogger(__name__)

_KIND, _KEY = "state", "limits"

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
        self._runs = runs
        self._audit = audit

    async def load(self) -> None:
        if (body := await self._runs.host.store.document(_KIND, _KEY)) is not None:
            stored = orjson.loads(body)
            self.revision, self.source = stored["revision"], LimitsSource(stored["source"])
            self.managed_by = stored["managedBy"]
            self._fields = {name: value for name, value in stored["fields"].items() if name in self._from_settings}
        if self._fields:
            log.info(
                "Limits changed live (source %s, revision %d) win over the settings: %s",
                self.source,
                self.revision,
                ", ".join(self._fields),
            )
        self._enforce()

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
            "override": None,
        }

    def if_replaced(self, document: Limits) -> Limits:
        """The limits that `replace` would give, with no override on top."""
        return self._resolve(_given(document))

    async def update(self, changes: Limits, actor: str, if_match: int | None = None) -> None:
        self._require_editable(if_match, None)
        await self._change({**self._fields, **_given(changes)}, LimitsSource.API, None, actor)

    async def replace(
        self, document: Limits, actor: str, if_match: int | None = None, managed_by: str | None = None
    ) -> None:
        self._require_editable(if_match, managed_by)
        source = LimitsSource.KUBERNETES if managed_by else LimitsSource.API
        await self._change(_given(document), source, managed_by, actor)

    async def reset(self, actor: str, if_match: int | None = None, managed_by: str | None = None) -> None:
        """The operator, which gives `managed_by`, takes back only what it has set."""
        self._require_editable(if_match, managed_by)
        if managed_by is None or self.source is LimitsSource.KUBERNETES:
            await self._change({}, LimitsSource.SETTINGS, None, actor)

    def _require_editable(self, if_match: int | None, managed_by: str | None) -> None:
        self._runs.host.writer.require_available()
        if self.source is LimitsSource.KUBERNETES and managed_by is None:
            raise Conflict(f"The limits are managed by Kubernetes: edit the SchedulerLimits {self.managed_by}")
        if if_match is not None and if_match != self.revision:
            raise StaleRevision(f"The limits are at revision {self.revision}, not {if_match}: read them again")

    async def _change(self, fields: Fields, source: LimitsSource, managed_by: str | None, actor: str) -> None:
        writer = self._runs.host.writer
        before, after = (
            self._resolve(self._fields).model_dump(mode="json"),
            self._resolve(fields).model_dump(mode="json"),
        )
        changed = {
            name: {"before": before[name], "after": after[name]} for name in after if before[name] != after[name]
        }
        new_owner = (source, managed_by) != (self.source, self.managed_by) and source is not LimitsSource.API
        # The operator's fields are kept even where they equal today's settings, which may change under them.
        if changed or new_owner or (managed_by and fields.keys() != self._fields.keys()):
            self.revision += 1
            self._fields, self.source, self.managed_by = fields, source, managed_by
            stored = {"revision": self.revision, "source": source, "managedBy": managed_by, "fields": fields}
            writer.put_document(_KIND, _KEY, orjson.dumps(stored))
            detail = {"revision": self.revision, "source": source, "managedBy": managed_by, "changes": changed}
            self._audit.record(actor, "limits.change", detail=detail)
            self._enforce()
        await writer.confirm(writer.latest)

    def _resolve(self, fields: Fields) -> Limits:
        return Limits.model_validate({**self._from_settings, **fields})

    def _enforce(self) -> None:
        limits, host = self._resolve(self._fields), self._runs.host
        self._runs.scheduler.set_limits(limits, host.now_ms())
        self._runs.advance()
        for name, field in Limits.model_fields.items():
            value = getattr(limits, name)
            if isinstance(value, int | timedelta):
                host.metrics.limit.labels(field.alias).set(value if isinstance(value, int) else value.total_seconds())


def _given(limits: Limits) -> Fields:
    return limits.model_dump(mode="json", exclude_unset=True)
