"""Exports spans through OpenTelemetry, if its variables ask for that.

A run outlives its process, so no span is kept open: each is made whole when it ends, with an id that its children
could work out beforehand.
"""

import logging
import os
import random
import threading
from collections.abc import Mapping
from hashlib import blake2b
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from yukta.contracts.traces import Trace

if TYPE_CHECKING:
    from opentelemetry.context import Context

log = logging.getLogger(__name__)

_SWITCHES = ("OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_LAST_EXPORT_S = 2.0

Attributes = Mapping[str, str | int | None]


def span_id(name: str | None = None) -> str:
    return blake2b(name.encode(), digest_size=8).hexdigest() if name else f"{random.getrandbits(64) or 1:016x}"


def open_tracer(service: str) -> "Tracer | None":
    names = [name.strip() for name in (os.environ.get(_SWITCHES[0]) or "otlp").split(",")]
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or names == ["none"]
    if is_disabled or not any(map(os.environ.get, _SWITCHES)):
        return None
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    usual = {"otlp": "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http", "zipkin": "zipkin_json"}
    wanted, installed = [usual.get(name, name) for name in names], entry_points(group="opentelemetry_traces_exporter")
    if missing := set(wanted) - installed.names:
        log.warning(
            "No traces are exported: the exporter %s is missing. yukta[traces] has OTLP over HTTP", min(missing)
        )
        return None
    return Tracer(service, [installed[name].load() for name in wanted])


class Tracer:
    def __init__(self, service: str, exporters: list[type]) -> None:
        from opentelemetry import trace
        from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider, export, id_generator, sampling

        ids = self._ids = [0, 0]

        class GivenIds(id_generator.IdGenerator):
            def generate_trace_id(self) -> int:
                return ids[0]

            def generate_span_id(self) -> int:
                return ids[1]

        self._api, self._sampled = trace, sampling.Decision.RECORD_AND_SAMPLE
        # The configured sampler decides once for a run, and all of its spans follow.
        self._sampler = TracerProvider(shutdown_on_exit=False).sampler
        resource = Resource.create({SERVICE_NAME: service}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(sampling.ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=GivenIds())
        for exporter in exporters:
            self._provider.add_span_processor(export.BatchSpanProcessor(exporter()))
        self._tracer = self._provider.get_tracer("yukta")

    def begin(self, parent: Trace | None) -> Trace:
        trace = parent or Trace(f"{random.getrandbits(128) or 1:032x}", "", True)
        decided = self._sampler.should_sample(self._context(trace), int(trace.id, 16), "run")
        return trace._replace(sampled=decided.decision is self._sampled)

    def span(
        self, at: Trace, own_id: str, name: str, times_ms: tuple[int, int], attributes: Attributes, error: str | None
    ) -> None:
        if at.sampled:
            self._ids[:] = int(at.id, 16), int(own_id, 16)
            known = {f"yukta.{key}": value for key, value in attributes.items() if value is not None}
            span = self._tracer.start_span(name, self._context(at), attributes=known, start_time=times_ms[0] * 10**6)
            if error is not None:
                span.set_status(self._api.StatusCode.ERROR, error[:1000])
            span.end(max(times_ms) * 10**6)

    def _context(self, at: Trace) -> "Context":
        api, parent = self._api, self._api.INVALID_SPAN_CONTEXT
        if at.parent:
            parent = api.SpanContext(int(at.id, 16), int(at.parent, 16), True, api.TraceFlags(int(at.sampled)))
        context: Context = api.set_span_in_context(api.NonRecordingSpan(parent))
        return context

    def close(self) -> None:
        """A collector that is down must not hold up the exit."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        flushing.join(_LAST_EXPORT_S)
