import asyncio

import pytest

from tests.support.server import chain, delay
from yukta.contracts.limits import Limits
from yukta.contracts.preview import LimitsPreview
from yukta.queries import preview as previews

PATH = "/api/scheduler/limits/preview"


async def test_a_preview_replays_real_traffic_and_changes_nothing(api):
    await api.set_limits(maxConcurrent=1, queueCapacity=2)
    ids = [await api.started("shop", "slow") for _ in range(3)]
    assert (await api.start("shop", "slow")).status == 429
    before = await api.limits()

    answer = (await api.post(PATH, {"maxConcurrent": 2, "sessions": [{"sessionId": "shpo"}]})).data
    LimitsPreview.model_validate(answer)
    assert answer["wouldStartNow"] == {"count": 1, "executionIds": [ids[1]]}
    assert (answer["window"]["arrivals"], answer["window"]["leftOut"]) == (4, 0)
    current, proposed = answer["current"], answer["proposed"]
    assert (current["started"], current["refusals"]["queue_full"], current["peakRunning"]) == (3, 1, 1)
    assert (proposed["started"], proposed["refusals"]["queue_full"], proposed["peakRunning"]) == (4, 0, 2)
    assert [entry["sessionId"] for entry in proposed["sessions"]] == ["shop"]
    assert [warning["sessionId"] for warning in answer["warnings"]] == ["shpo"]
    assert await api.limits() == before


async def test_a_preview_of_an_edit_says_what_making_it_does(api):
    limits = "/api/scheduler/limits"
    await api.set_limits(maxConcurrent=1, queueCapacity=50, sessions=[{"sessionId": "shop", "maxConcurrent": 5}])
    await api.set_limits(maxConcurrent=2, **{"for": "1h"})
    for _ in range(10):
        await api.started("shop", "slow")
    for query, body, changed, starting in (
        ("", {"maxConcurrent": 4, "for": "15m"}, ["maxConcurrent"], 2),
        ("?partial=true", {"maxConcurrent": 3}, [], 0),
        ("", {"maxConcurrent": 8, "lift": ["maxConcurrent"]}, ["maxConcurrent"], 1),
        ("?for=15m", {"remove": ["sessions[shop]"]}, ["sessions[shop]"], 3),
    ):
        before = await api.limits()
        answer = (await api.post(PATH + query, body)).data
        assert await api.limits() == before
        after = (await api.post(limits + query.replace("?partial=true", ""), body)).data
        assert ([*answer["changes"]], answer["wouldStartNow"]["count"]) == (changed, starting)
        assert after["running"] - before["running"] == starting


async def test_finished_runs_count_whoever_owns_the_limits(api):
    for _ in range(3):
        await api.finished(await api.started("shop", "echo"))
    assert (await api.put("/api/scheduler/limits?managedBy=team/main", {"maxConcurrent": 5})).status == 200
    answer = (await api.post(PATH, {"maxStartsPerMinute": 1})).data
    assert (answer["current"]["started"], answer["proposed"]["refusals"]["rate_limit"]) == (3, 2)
    assert answer["window"]["assumedDurations"] == 0
    bad = await api.post(PATH, {"maxConcurent": 1})
    assert (bad.status, bad.json["errors"][0]["field"]) == (400, "maxConcurent")


@pytest.fixture
async def backlog(leader):
    leader.settings["yukta.execution.max-concurrent"] = 1
    await leader.apply(chain(delay(3_600_000)))
    return await asyncio.gather(*(leader.start() for _ in range(2000)))


async def test_previews_take_turns_and_a_cancelled_one_gives_way(leader, backlog):
    asked = [asyncio.create_task(leader.term.previews.of(Limits(), "key/a")) for _ in range(previews.MAX_IN_LINE + 2)]
    await asyncio.sleep(0)
    asked[0].cancel()
    cancelled, *answers, refused = await asyncio.gather(*asked, return_exceptions=True)
    assert isinstance(cancelled, asyncio.CancelledError)
    assert isinstance(refused, previews.TooManyPreviews)
    assert [answer["wouldStartNow"]["count"] for answer in answers] == [1999] * previews.MAX_IN_LINE


async def test_one_keys_previews_leave_room_for_another_keys(leader, backlog):
    ended = []

    async def ask(owner):
        await leader.term.previews.of(Limits(), owner)
        ended.append(owner)

    await asyncio.gather(*map(ask, ["key/a"] * (previews.MAX_IN_LINE + 1) + ["key/b"]))
    assert ended.index("key/b") == 1


async def test_a_queue_too_deep_to_replay_says_what_is_left_out(leader, backlog, monkeypatch):
    monkeypatch.setattr(previews, "MAX_UNFINISHED", 500)
    await leader.control("set_priority", backlog[-1], 1)
    await leader.stop(backlog[0], "KILL")
    answer = await leader.term.previews.of(Limits.model_validate({"maxConcurrent": 3}), "key/a")
    assert (answer["window"]["leftOut"], answer["wouldStartNow"]["executionIds"]) == (1498, backlog[1:3])
