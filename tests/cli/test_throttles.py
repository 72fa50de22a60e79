"""Throttles in the CLI."""

import json

from tests.api.test_throttles import calling, in_force
from tests.cli.test_parked import shop as shop
from tests.support.server import eventually, session


async def test_a_throttle_is_set_held_listed_and_named_by_the_run_that_waits(shop, tmp_path):
    api, said = shop
    assert "The limits define no throttle" in await said("scheduler throttles")
    printed = await said("scheduler limits set --throttle a.b.maxConcurrent=1 --throttle llm.sessions=ml,lab")
    assert "throttle a.b maxConcurrent=1" in printed
    await api.apply(session("shop", work=calling("a.b")))
    runs = [await api.started("shop", "work") for _ in range(2)]

    async def waits():
        return "a.b 1 1 1 - open" in await said("scheduler throttles")

    await eventually(waits)
    why = await said(f"workflow executions why {runs[1]}")
    assert "throttle 'a.b' has 1 in flight, and its maxConcurrent is 1" in why and runs[0] in why

    await said("scheduler limits set --throttle a.b.hold=true --throttle a.b.maxPerSecond=1 --for 1h")
    assert "a.b 1 1 1 - on hold" in await said("scheduler throttles")
    assert "on top of throttles[a.b].maxPerSecond" in await said("scheduler limits set --throttle a.b.maxPerSecond=7")
    await said("scheduler limits reset --override")
    llm = {"name": "llm", "sessions": ["ml", "lab"]}
    assert await in_force(api) == [{"name": "a.b", "maxConcurrent": 1, "maxPerSecond": 7}, llm]
    assert "no limits define the throttle 'a.b'" in await said("scheduler limits set --remove throttles[a.b]")

    (tmp_path / "shop.json").write_text(json.dumps(session("shop", work=calling("llm"))))
    assert "does not list session 'shop'" in await said(f"session validate {tmp_path / 'shop.json'}")
    for flag, cause in {"llm.hold=1": "true or false", "llm.most=1": "NAME.FIELD=VALUE"}.items():
        assert cause in await said(f"scheduler limits set --throttle {flag}", code=1)


async def test_the_example_calls_its_carrier_twice_at_a_time(shop):
    _, said = shop
    await said("scheduler limits set -f examples/throttle/limits.yaml")
    assert "Warning" not in await said("session apply examples/throttle/session.yaml")
    for _ in range(3):
        await said('workflow start parcels book --payload {"parcels":[1,2,3]}')

    async def full():
        return "carrier 2 2 1 - open" in await said("scheduler throttles")

    await eventually(full)
