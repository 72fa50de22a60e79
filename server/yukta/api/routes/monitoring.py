"""Probes and Prometheus metrics. The metrics port serves these routes alone."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import Response

from yukta.api.answers import plain
from yukta.api.auth.access import STRANGER
from yukta.api.call import Call
from yukta.api.routing import Routes
from yukta.contracts.settings import Role
from yukta.contracts.wire import Health

routes = Routes("monitoring")


@routes.add("GET", "/livez", None, gives=Health)
async def liveness(call: Call) -> Response:
    """The process answers."""
    return plain({"status": "UP"})


@routes.add("GET", "/readyz", None, gives=Health, errors=(503,))
async def readiness(call: Call) -> Response:
    """The server leads, or is a standby that could."""
    return plain({"status": "UP"}) if call.leadership.ready else plain({"status": "DOWN"}, 503)


@routes.add("GET", "/actuator/health", None, gives=Health, errors=(503,))
async def health(call: Call) -> Response:
    """As /readyz. The leader also tells a key that sees every session which session files are bad."""
    term = call.leadership.term
    if term and call.caller.sessions is None and (problems := term.session_files.problems):
        return plain({"status": "UP", "sessionFiles": problems})
    return await readiness(call)


@routes.add("GET", "/metrics", Role.VIEWER, gives=str)
@routes.add("GET", "/actuator/prometheus", Role.VIEWER, gives=str)
async def prometheus_metrics(call: Call) -> Response:
    """Every metric, as Prometheus text. A key that is limited to some sessions gets no series of the others."""
    # Only the metrics port lets a stranger this far, and it is there for Prometheus to read everything.
    sessions = None if call.caller is STRANGER else call.visible
    return Response(
        generate_latest(call.services.metrics.seen_by(sessions, call.pools)), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
