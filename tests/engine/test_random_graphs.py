"""Seeded graphs with diamonds, failures, pauses, stops and crashes always end, and account for every message."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import pytest

from tests.support.seeds import seeds
from tests.support.term import both_ways, graph
from yukta.contracts.errors import Conflict

pytestmark = both_ways


class RandomGraph:
    """A payload is the path that it has taken, so each is unique and what should arrive can be worked out."""

    def __init__(self, leader, rng, troubles):
        self.count = rng.choice([1, 5, 50])
        self.parents, self.copies, self.calls = {"n0": ["in"]}, {"n0": self.count}, Counter()
        self.fails_on = {}
        nodes = {"n0": leader.step(self._function("n0", rng))}
        for name in (f"n{index}" for index in range(1, rng.randint(2, 7))):
            self.parents[name] = rng.sample(sorted(nodes), rng.randint(1, min(2, len(nodes))))
            self.copies[name] = rng.choice([1, 1, 1, 2])
            engine = {"checkpoint": rng.choice(["ALL", "ALL", "NONE"])}
            if troubles:
                engine["trigger"] = rng.choice(["ALL_SUCCESS", "ALL_DONE", "ONE_SUCCESS"])
                engine["onError"] = rng.choice(["FAIL", "CONTINUE"])
                engine["edgeBuffer"] = rng.choice([None, None, {"size": 3}])
                engine["elementTimeoutMs"] = rng.choice([0, 60_000])
                self.fails_on[name] = rng.choice([None, None, rng.randint(1, 20)])
            nodes[name] = leader.step(self._function(name, rng), rng.random() < 0.7, **engine)
        fed = {parent for parents in self.parents.values() for parent in parents}
        self.parents["out"] = [name for name in nodes if name not in fed]
        self.document = graph(*(f"{p}>{name}" for name, parents in self.parents.items() for p in parents), **nodes)

    def _function(self, name, rng):
        turns = rng.choice([0, 0, 3])

        async def step(payload, ctx):
            self.calls[name] += 1
            for _ in range(turns):
                await asyncio.sleep(0)
            if self.calls[name] == self.fails_on.get(name):
                raise ValueError("as planned")
            for copy in range(self.copies[name]):
                yield f"{payload}/{name}.{copy}"

        return step

    def expected(self, name="out"):
        inputs = [
            path for parent in self.parents[name] for path in (["s"] if parent == "in" else self.expected(parent))
        ]
        return inputs if name == "out" else [f"{p}/{name}.{copy}" for p in inputs for copy in range(self.copies[name])]


async def some_turns(rng):
    for _ in range(rng.randint(0, 150)):
        await asyncio.sleep(0)


@pytest.mark.parametrize("seed", seeds(20, 80))
async def test_every_message_is_accounted_for(leader, seed):
    rng = random.Random(seed)
    work = RandomGraph(leader, rng, troubles=True)
    run_id = await leader.start(work.document, "s")
    with suppress(Conflict):
        for _ in range(rng.randint(0, 2)):
            await some_turns(rng)
            await leader.control("pause", run_id)
            await some_turns(rng)
            await leader.control("resume", run_id)
    if mode := rng.choice([None, None, None, "DRAIN", "CANCEL", "KILL"]):
        await some_turns(rng)
        await leader.stop(run_id, mode)

    run = await leader.finished(run_id)

    counts = {node_id: Counter(task["metadata"]) for node_id, task in run["tasks"].items()}
    for name, parents in work.parents.items():
        sent = sum(counts[parent]["emitted"] for parent in parents)
        accounted = counts[name]["processed"] + counts[name]["dropped"] + counts[name]["discarded"]
        if run["tasks"][name]["status"] == "SUCCESS":
            assert (accounted, counts[name]["discarded"]) == (sent, 0), name
        else:
            assert accounted == sent, name
        assert run["tasks"][name]["endTime"]
    results = await leader.results(run_id)
    assert len(results) == len(set(results)) == counts["out"]["processed"]
    assert set(results) <= set(work.expected())
    assert (leader.term.runs.scheduler.running, leader.term.runs.live) == (0, {})


@pytest.mark.parametrize("seed", seeds(10, 40))
async def test_crashes_lose_and_double_no_result(leader, seed):
    rng = random.Random(seed)
    leader.settings["yukta.restart.auto-resume"] = seed % 2 == 0
    work = RandomGraph(leader, rng, troubles=False)
    run_id = await leader.start(work.document, "s")
    for _ in range(3):
        for _ in range(rng.randint(0, 6)):
            await some_turns(rng)
            await leader.committed()
        await leader.take_over()
        if (run := await leader.term.reads.find(run_id)).status == "ABORTED":
            run_id = (await leader.term.restarts.recover(run, "test")).run_id

    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert sorted(await leader.results(run_id)) == sorted(work.expected())
