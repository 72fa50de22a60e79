"""The saga's own tests. They need no server and no services: `pytest examples/saga`."""

import asyncio
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from yukta.testing import Harness

ORDER = {"id": 17, "total": 250, "address": "1 Main St"}


@pytest.fixture
def calls():
    return []


@pytest.fixture
def yukta(calls):
    def service(payload, ctx):
        calls.append(f"{ctx.config['method']} {urlsplit(ctx.config['url']).path}")
        return {"status": 200}

    with Harness(Path(__file__).with_name("session.yaml")) as yukta:
        for node in ("reserve", "charge", "ship", "release", "refund", "report"):
            yukta.replace(node, service)
        yield yukta


def test_an_approved_order_is_shipped(yukta, calls):
    run = yukta.start("order", ORDER)
    yukta.signal("approval", key=17)
    assert run.status == "SUCCESS"
    assert calls == ["PUT /stock/17", "PUT /payments/17", "PUT /shipments/17", "PUT /outcomes/17"]


def test_an_order_that_nobody_approves_is_released_after_three_days_despite_a_crash(yukta, calls):
    began, run = yukta.now, yukta.start("order", ORDER)
    yukta.advance("2d")
    yukta.crash()
    assert calls == ["PUT /stock/17"]

    assert run.wait().status == "FAILURE"
    assert yukta.now - began == timedelta(days=3)
    assert calls == ["PUT /stock/17", "DELETE /stock/17", "PUT /outcomes/17"]


def test_an_order_that_cannot_be_shipped_is_refunded(yukta, calls):
    def refuse(payload, ctx):
        raise ValueError("no such street")

    yukta.replace("ship", refuse)
    run = yukta.start("order", ORDER)
    run.signal("approval")
    assert "no such street" in run.wait().error
    assert calls[1:] == ["PUT /payments/17", "DELETE /payments/17", "DELETE /stock/17", "PUT /outcomes/17"]


def test_a_charge_that_a_crash_interrupts_is_repeated_with_the_same_id(yukta):
    ids = []

    async def slow_bank(payload, ctx):
        ids.append(ctx.message_id)
        await asyncio.sleep(10)
        return {"status": 200}

    yukta.replace("charge", slow_bank)
    run = yukta.start("order", ORDER)
    run.signal("approval")
    yukta.crash()
    assert run.wait().status == "SUCCESS"
    assert ids == [ids[0], ids[0]]
