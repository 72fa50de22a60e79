import asyncio

import pytest

from tests.support.nodes import build, result
from yukta.contracts.errors import BadInput


@pytest.mark.parametrize("node_type", ["API_TRIGGER", "CONSOLE_TERMINAL"])
async def test_a_payload_passes_whole(environment, node_type):
    payload = {"z": 2**80, "a": "x\0y"}
    assert await result(build(environment, node_type), payload) == payload


async def test_constant_source_nests_dots_and_ignores_the_start_payload(environment):
    source = build(environment, "CONSTANT_SOURCE", {"variables": {"a.b": 1, "a.c": [2], "d": None}})
    assert await result(source, {"x": 1}) == {"a": {"b": 1, "c": [2]}, "d": None}
    assert await result(build(environment, "CONSTANT_SOURCE")) == {}


@pytest.mark.parametrize(("variables", "message"), [({"a": 1, "a.b": 2}, "inside 'a'"), ({"a..b": 1}, "empty")])
def test_ambiguous_field_names_are_refused(environment, variables, message):
    with pytest.raises(BadInput, match=message):
        build(environment, "CONSTANT_SOURCE", {"variables": variables})


async def test_delay_holds_a_message(environment):
    assert await result(build(environment, "DELAY", {"delayMs": 1}), 5) == 5
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(result(build(environment, "DELAY", {"delayMs": 10_000})), 0.05)


@pytest.mark.parametrize(
    ("node_type", "config", "instant", "side_effects"),
    [
        ("API_TRIGGER", {}, True, False),
        ("CONSTANT_SOURCE", {}, True, False),
        ("MAPPER", {"mapping": {}}, True, False),
        ("FILTER", {"condition": True}, True, False),
        ("CONSOLE_TERMINAL", {}, True, False),
        ("DELAY", {"delayMs": 0}, False, False),
        ("HTTP_REQUEST", {"url": "http://127.0.0.1/"}, False, True),
    ],
)
def test_what_each_type_tells_the_engine(environment, node_type, config, instant, side_effects):
    processor = build(environment, node_type, config)
    assert (processor.instant, processor.side_effects) == (instant, side_effects)
