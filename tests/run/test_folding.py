"""A run that is cut anywhere, folded from its journal and carried on, ends as the uncut run does."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

from tests.run.driver import BEGINS_MS, Driver
from tests.support.seeds import seeds
from tests.support.term import graph
from yukta.contracts.documents import WorkflowDocument
from yukta.contracts.settings import Settings
from yukta.nodes.compiler import Compiler
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.registry import BUILT_IN_TYPES, NodeRegistry, function_type
from yukta.run.facts import Kind

SEEDS_A_TEST = 20
MOST_CUTS = 40


async def never_called(payload, ctx):
    raise AssertionError("the driver plays this node")


TYPES = [function_type(Declaration(name, never_called, name == "PURE", __name__)) for name in ("PURE", "EFFECT")]
COMPILER = Compiler(NodeRegistry([*BUILT_IN_TYPES, *TYPES]), NodeEnvironment.of(Settings()))


@dataclass
class Behaviour:
    copies: int = 1
    streams: bool = False
    longest_ms: int = 0
    troubled_in_seven: int = 0


class Workflow:
    """A `punctual` one has no join, full edge, unrecorded node or attempt that takes time. Even its times are fixed."""

    def __init__(self, rng, punctual):
        self.nodes = {"n0": Behaviour(rng.choice([1, 3, 6, 6 if punctual else 45]), rng.random() < 0.5)}
        documents, parents, in_order = {"n0": {"type": "PURE"}}, {"n0": ["in"]}, {"n0"}
        for name in (f"n{index}" for index in range(1, rng.randint(2, 6))):
            joined = 1 if punctual else rng.choice([1, 1, min(2, len(documents))])
            parents[name] = rng.sample(sorted(documents), joined)
            if joined == 1 and parents[name][0] in in_order:
                in_order.add(name)
            documents[name] = self._node(rng, name, punctual, name in in_order, parents[name] == ["n0"])
        parents["out"] = [name for name in documents if not any(name in each for each in parents.values())]
        document = graph(*(f"{parent}>{name}" for name in parents for parent in parents[name]), **documents)
        self.plan = COMPILER.workflow(WorkflowDocument.model_validate(document), "work")

    def _node(self, rng, name, punctual, in_order, is_second):
        behaviour = self.nodes[name] = Behaviour(longest_ms=0 if punctual else rng.choice([0, 40]))
        engine, config = {"slot": rng.choice(["RELEASE", "RELEASE", "RELEASE", None])}, {}
        kind = rng.choice(["PURE", "EFFECT", "EFFECT", "SLEEP", "DELAY", "SUB_WORKFLOW", *["AGGREGATE"] * in_order])
        if kind == "SLEEP":
            config["duration"] = rng.choice(["7919ms", "${payload}"])
        elif kind == "DELAY":
            config["delayMs"] = rng.choice([0, 1009])
        elif kind == "AGGREGATE":
            config = {"size": rng.choice([2, 4])} | ({"timeoutMs": 2503} if punctual else {})
        else:
            behaviour.troubled_in_seven = rng.choice([0, 2, 7])
            engine["retry"] = {"maxAttempts": 3, "backoffMs": 3001}
            engine["onError"] = rng.choice(["CONTINUE"] * 7 + ["FAIL"])
            if kind == "SUB_WORKFLOW":
                config = {"workflowId": "other", "concurrency": rng.choice([1, 3])}
                # Behind a node that runs again, a timeout that is on record may pass before its input is back.
                engine["elementTimeoutMs"] = rng.choice([0, 6007]) if punctual or is_second else 0
            else:
                behaviour.copies, behaviour.streams = rng.choice([1, 1, 2]), rng.random() < 0.4
        if punctual:
            engine["deadlineMs"] = rng.choice([0] * 7 + [15_013])
        else:
            engine["checkpoint"] = rng.choice(["ALL", "ALL", "ALL", "NONE"])
        return {"type": kind, "config": config | {"engine": engine}}


def ending(driver, punctual):
    """A failure cancels whatever else is at work in that very millisecond, so then only the earlier results count."""
    status, _ = driver.outcome
    results = sorted((entry["payload"], entry["at"] * punctual) for entry in driver.entries(Kind.RESULT))
    if status != "SUCCESS":
        return (status, driver.now_ms, [each for each in results if each[1] < driver.now_ms]) if punctual else status
    counts = {
        task.node_id: [task.status, *map(task.metadata.get, ("processed", "emitted", "failed"))]
        for task in driver.state.tasks()
    }
    return status, driver.now_ms * punctual, results, counts


def failures_on_record(journal):
    return sum(entry["kind"] == Kind.WAIT and entry["limit"] == "retry" for entry in journal)


@pytest.mark.parametrize("punctual", [True, False], ids=["punctual", "with joins and unrecorded nodes"])
@pytest.mark.parametrize("first", seeds(2 * SEEDS_A_TEST, 400, SEEDS_A_TEST))
def test_a_run_cut_anywhere_ends_as_the_uncut_run(first, punctual):
    seen = Counter()
    for seed in range(first, first + SEEDS_A_TEST):
        rng = random.Random(seed)
        work = Workflow(rng, punctual)
        whole = Driver(work.plan, work.nodes).finish()
        cuts = range(len(whole.journal) + 1)
        seen.update(entry["kind"] for entry in whole.journal)
        for cut in cuts if len(cuts) <= 2 * MOST_CUTS else rng.sample(cuts, MOST_CUTS // 4):
            now_ms = whole.journal[cut - 1]["at"] if cut else BEGINS_MS
            resumed = Driver(work.plan, work.nodes, whole.journal[:cut], now_ms).finish()
            assert ending(resumed, punctual) == ending(whole, punctual), f"seed {seed}, cut after {cut} entries"
            assert max(resumed.failed_calls.values(), default=0) <= 3
            if punctual and whole.outcome[0] == "SUCCESS":
                assert failures_on_record(resumed.journal) == failures_on_record(whole.journal), (seed, cut)
    assert {Kind.STEP, Kind.RESULT, Kind.NODE_END, Kind.CHILD, Kind.WAIT} <= seen.keys()


@pytest.mark.parametrize("punctual", [True, False], ids=["punctual", "with joins and unrecorded nodes"])
@pytest.mark.parametrize("first", seeds(2 * SEEDS_A_TEST, 400, SEEDS_A_TEST))
def test_a_run_that_parks_whenever_it_can_ends_as_one_that_never_does(first, punctual):
    parkings = 0
    for seed in range(first, first + SEEDS_A_TEST):
        work = Workflow(random.Random(seed), punctual)
        whole = Driver(work.plan, work.nodes).finish()
        parked = Driver(work.plan, work.nodes, parks=True).finish()
        assert ending(parked, punctual) == ending(whole, punctual), f"seed {seed}"
        if whole.outcome[0] == "SUCCESS":
            assert parked.failed_calls == whole.failed_calls, f"seed {seed}"
        parkings += parked.parkings
    assert parkings
