import asyncio
import random
from collections import Counter

import pytest

from yukta.sharing.processor import ROUND_S, ProcessorTime
from yukta.sharing.resource import Resource
from yukta.sharing.shares import Accounts
from yukta.sharing.turns import Turns, Weights


@pytest.mark.parametrize("weights", [{"a": 3}, {"a": 1}, {"a": 1_000_000, "b": 250_000, "c": 250_000}, {"b": 10}])
def test_those_that_always_wait_are_served_by_weight_whatever_their_steps_cost(weights):
    turns, rng, served = Turns(weights), random.Random(1), Counter()
    longest_s = {"a": 0.001, "b": 0.02, "c": 0.005}

    def ask(owner):
        turns.join(owner, lambda: owner)

    for owner in longest_s:
        ask(owner)
    for _ in range(50_000):
        owner = turns.next(bool)()
        served[owner] += (seconds := rng.random() * longest_s[owner])
        turns.spend(owner, seconds)
        ask(owner)
    for owner in longest_s:
        due = weights.get(owner, 1) / sum(weights.get(each, 1) for each in longest_s)
        assert served[owner] / served.total() == pytest.approx(due, abs=0.01)


@pytest.mark.parametrize(("owners", "each"), [(1, 888), (2, 470), (5, 195)])
async def test_greedy_sessions_get_equal_parts_and_leave_some(owners, each):
    """With n of them, each comes to hold x = 8 * (1000 - n * x)."""
    resource = Resource("things", 1000)
    claims = [resource.claim(str(owner)) for _ in range(1000) for owner in range(owners)]
    assert all(abs(used - each) <= 2 for used in resource.used.values())
    assert resource.claim("late").granted
    for claim in claims:
        claim.release()
    assert resource.used == {"late": 1}


async def test_a_session_that_came_first_gives_way_as_it_lets_go():
    resource = Resource("things", 100)
    first = [resource.claim("first") for _ in range(500)]
    second = [resource.claim("second") for _ in range(500)]
    for _ in range(100):
        next(claim for claim in first if claim.granted).release()
    assert abs(resource.used["first"] - resource.used["second"]) <= 2
    assert [claim.granted for claim in second] == sorted((claim.granted for claim in second), reverse=True)


@pytest.mark.parametrize("seed", range(10))
async def test_cancelled_holders_and_waiters_leak_nothing_and_the_bound_holds(seed):
    resource, rng, inside = Resource("things", 4, Weights({"a": 2})), random.Random(seed), []

    async def use(owner):
        async with resource.hold(owner):
            inside.append(owner)
            try:
                assert len(inside) <= 4 and inside.count(owner) <= 3
                for _ in range(rng.randint(0, 5)):
                    await asyncio.sleep(0)
            finally:
                inside.remove(owner)

    tasks = [asyncio.create_task(use(rng.choice("abc"))) for _ in range(200)]
    for task in rng.sample(tasks, 100):
        await asyncio.sleep(0)
        task.cancel()
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {type(None), asyncio.CancelledError}
    assert (resource.total, resource.used, resource.turns.first()) == (0, {}, None)


class Machine:
    """Its clock moves only when work says that it has computed."""

    def __init__(self, **weights):
        self.now_s, self.accounts = 0.0, Accounts(Weights(weights))
        self.processor = ProcessorTime(self.accounts.weights, self.accounts.cpu_seconds, lambda: self.now_s)

    def compute(self, owner, step_s, until_s):
        async def work():
            while self.now_s < until_s:
                self.now_s += step_s
                await asyncio.sleep(0)

        return asyncio.create_task(self.processor.run(owner, work))


@pytest.mark.parametrize("tasks", [(1, 1), (1, 200), (50, 3)])
async def test_the_processor_is_divided_by_weight_however_many_tasks_each_has(tasks):
    machine = Machine(heavy=3)
    work = [machine.compute("heavy", 0.0003, 5) for _ in range(tasks[0])]
    await asyncio.gather(*work, *(machine.compute("light", 0.001, 5) for _ in range(tasks[1])))
    assert machine.accounts.cpu_seconds["heavy"] == pytest.approx(3.75, rel=0.03)


async def test_a_round_is_short_and_a_newcomer_goes_next():
    machine, rounds_s = Machine(), []
    work = [machine.compute("busy", 0.001, 2) for _ in range(500)]

    async def at_once():
        return machine.now_s

    while (began_s := machine.now_s) < 1:
        await asyncio.sleep(0)
        rounds_s.append(machine.now_s - began_s)
    assert max(rounds_s) <= 2 * ROUND_S + 0.002
    asked_s = machine.now_s
    assert await asyncio.create_task(machine.processor.run("quiet", at_once)) - asked_s <= 3 * ROUND_S
    for task in work:
        task.cancel()
    await asyncio.wait(work)
