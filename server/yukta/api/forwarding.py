"""Passes requests on to the successor of a leader that hands over."""

import asyncio
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import aiohttp
from starlette.responses import Response
from yarl import URL

from yukta.api.answers import EVENT_STREAM
from yukta.api.call import LONGEST_WAIT, Call, not_leader
from yukta.contracts import payloads
from yukta.contracts.durations import parse_duration
from yukta.contracts.errors import Refused
from yukta.contracts.statuses import RefusalReason
from yukta.election.handover import Handover

MAX_HELD_BYTES = 64 * 2**20

_REQUEST_BYTES = 8192
"""What a held request costs beyond its body."""
_LAST_ANSWER_S = 1.0
_FORWARDED = b"x-yukta-forwarded"
_OF_ONE_HOP = {b"connection", b"keep-alive", b"transfer-encoding", b"content-length", b"expect", b"upgrade", b"te"}
_SET_HERE = _OF_ONE_HOP | {b"date", b"x-request-id"}


def may_repeat(call: Call, error: Refused) -> bool:
    """Whether a request that the end of the term has cut short can safely go to the successor."""
    if call.leadership.handover is None:
        return False
    unknown_outcome = error.reason is RefusalReason.STORE_UNAVAILABLE
    return error.reason is RefusalReason.NOT_LEADER or (unknown_outcome and call.method == "GET")


async def forward(call: Call) -> Response:
    """Raises Refused."""
    return await _pass_on(call, call.method, call.path, call.body)


async def follow(call: Call, run_id: str) -> dict[str, Any] | None:
    """The run as the successor shows it after the rest of the call's `?wait`; None if it does not."""
    response = await _pass_on(call, "GET", f"/api/executions/{run_id}", b"")
    return payloads.decode(bytes(response.body))["data"] if response.status_code == 200 else None


async def _pass_on(call: Call, method: str, path: str, body: bytes) -> Response:
    handover = call.leadership.handover
    if handover is None or handover.held_bytes > MAX_HELD_BYTES:
        raise not_leader()
    # The successor may itself be handing over by now; a longer chain would be a loop.
    hops = call.headers.get(_FORWARDED, b"") + b"1"
    if len(hops) > 3:
        raise not_leader()
    with handover.holding(len(body) + _REQUEST_BYTES):
        if (successor := await handover.successor()) is None:
            raise not_leader()
        url = URL(f"{successor.advertise_url.rstrip('/')}{quote(path)}?{_query(call, handover)}", encoded=True)
        headers = {
            name.decode("latin-1"): value.decode(errors="replace")
            for name, value in {**call.headers, _FORWARDED: hops}.items()
            if name not in _OF_ONE_HOP
        }
        peers = call.leadership.peers
        try:
            async with (
                asyncio.timeout_at(handover.ends_by + _LAST_ANSWER_S),
                peers.http.request(
                    method, url, headers=headers, data=body or None, allow_redirects=False, **peers.tls_options()
                ) as answer,
            ):
                # A stream would outlive this process. Its reader reconnects, and reaches the successor itself.
                content = b"retry: 200\n\n" if answer.content_type == EVENT_STREAM else await answer.read()
        except aiohttp.ClientConnectorError:
            raise not_leader() from None
        except (aiohttp.ClientError, OSError):
            cause = "The new leader did not answer. The outcome is unknown: retry with the same Idempotency-Key."
            raise Refused(RefusalReason.STORE_UNAVAILABLE, cause) from None
    response = Response(content, answer.status, {"Connection": "close"})
    response.raw_headers += [
        (name.lower(), value) for name, value in answer.raw_headers if name.lower() not in _SET_HERE
    ]
    return response


def _query(call: Call, handover: Handover) -> str:
    """With what is left of a `wait`, as far as this process can stay for it."""
    fields = parse_qsl(call.query_string.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    now = asyncio.get_running_loop().time()

    def shortened(wait: str) -> str:
        try:
            asked = parse_duration(wait)
        except ValueError:
            return wait  # The successor says what is wrong with it.
        if not asked or asked > LONGEST_WAIT:
            return wait
        left_s = min(call.arrived_at + asked.total_seconds(), handover.ends_by - _LAST_ANSWER_S) - now
        return f"{max(1, round(left_s * 1000))}ms"

    return urlencode(
        [(name, shortened(value) if name == "wait" else value) for name, value in fields], encoding="latin-1"
    )
