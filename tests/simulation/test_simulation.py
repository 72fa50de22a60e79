import gc
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tests.simulation.database import Database
from tests.simulation.faults import KINDS
from tests.simulation.world import simulate, verdict
from tests.support.seeds import seeds
from yukta.admission.scheduler import Scheduler
from yukta.admission.throttles.gate import Gate
from yukta.engine.permits import Permits
from yukta.run.facts import Kind
from yukta.run.progress import Progress
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.runs import Runs
from yukta.store.writer import Writer
from yukta.workflow.ids import arrival_of

SEEDS = 200
SEEDS_A_TEST = 40
OUTCOMES = (
    "takeovers",
    "early takeovers",
    "takeovers at expiry",
    "handovers",
    "fenced commits",
    "repeated commits",
    "failed commits",
    "slow writes",
    "lost replies",
    "lost answers to clients",
    "replayed starts",
    "steps resumed",
    "aborted runs",
    "retries",
    "parkings",
    "wakings",
    "push-backs",
    "signals in time",
    "timeouts that won",
    "runs undone",
    "ticks",
    "replaced runs",
    "debounced starts",
)


@pytest.mark.parametrize("first", seeds(SEEDS_A_TEST, SEEDS, SEEDS_A_TEST))
def test_promises_hold_under_faults(first):
    counts = Counter()
    gc.collect()  # Or the `finally` blocks of other tests' coroutines could run on the virtual loop.
    for seed in range(first, first + SEEDS_A_TEST):
        record = simulate(seed)
        assert not record.violations, verdict(seed, record)
        counts += record.counts
    assert [what for what in (*KINDS, *OUTCOMES) if not counts[what]] == [], "these never happened"


def test_a_seed_gives_the_same_trace_in_any_process():
    trace = simulate(7).trace
    assert simulate(8).trace != trace
    assert simulate(7).trace == trace
    replay = subprocess.run(
        [sys.executable, "-m", "tests.simulation", "--seed", "7"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert replay.stdout.startswith("\n".join(trace))


def remove_the_fence(monkeypatch):
    monkeypatch.setattr(Database, "fences", lambda self, epoch: False)


def forget_running_slots(monkeypatch):
    release = Scheduler.release
    monkeypatch.setattr(Scheduler, "restore_running", lambda self, ticket: None)
    monkeypatch.setattr(
        Scheduler, "release", lambda self, ticket, now: ticket in self.holders and release(self, ticket, now)
    )


def forget_to_resume(monkeypatch):
    monkeypatch.setattr(Lifecycle, "carry_on", lambda self, live: None)


def forget_priorities(monkeypatch):
    enqueue = Runs._enqueue_stored
    monkeypatch.setattr(Runs, "_enqueue_stored", lambda runs, run: enqueue(runs, replace(run, priority=0)))


def serve_the_newest_first(monkeypatch):
    monkeypatch.setattr("yukta.runtime.live.arrival_of", lambda run_id: -arrival_of(run_id))


def forget_keys(monkeypatch):
    monkeypatch.setattr(Database, "run_with_key", lambda *_: None)


def forget_finished_steps(monkeypatch):
    monkeypatch.setattr("yukta.run.flow.BARRIER", None)


def forget_waits(monkeypatch):
    fold = Progress.fold
    monkeypatch.setattr(Progress, "fold", lambda self, entry: entry["kind"] == Kind.WAIT or fold(self, entry))


def forget_parked_runs(monkeypatch):
    monkeypatch.setattr(Database, "parked_workflows", lambda self: [])


def forget_holders(monkeypatch):
    monkeypatch.setattr(Gate, "limit", 0)


def forget_windows(monkeypatch):
    monkeypatch.setattr(Gate, "restore", lambda self, stored, now_ms: None)


def never_pause(monkeypatch):
    monkeypatch.setattr(Gate, "pause", lambda *_: None)


def keep_permits(monkeypatch):
    monkeypatch.setattr(Permits, "release", lambda self, permit: None)


def ignore_signals(monkeypatch):
    monkeypatch.setattr("yukta.run.signals.signal_for", lambda node, wait: None)
    monkeypatch.setattr("yukta.run.parking.signal_for", lambda node, wait: None)


def forget_what_to_undo(monkeypatch):
    monkeypatch.setattr("yukta.run.attempts.will_call", lambda node, job: None)


def answer_before_the_commit(monkeypatch):
    async def confirm(*_):
        pass

    monkeypatch.setattr(Writer, "confirm", confirm)


@pytest.mark.parametrize(
    ("mutate", "promise"),
    [
        (remove_the_fence, "one writer an epoch"),
        (forget_running_slots, "caps hold"),
        (forget_to_resume, "everything ends"),
        (forget_priorities, "order kept"),
        (serve_the_newest_first, "order kept"),
        (forget_keys, "started once"),
        pytest.param(forget_finished_steps, "started once", marks=pytest.mark.long),
        (forget_waits, "timers are kept"),
        (forget_parked_runs, "everything ends"),
        (forget_holders, "throttles hold"),
        (forget_windows, "windows hold"),
        (never_pause, "pauses hold"),
        (keep_permits, "everything ends"),
        (ignore_signals, "one winner"),
        (forget_what_to_undo, "undone once"),
        (answer_before_the_commit, "no run lost"),
    ],
)
def test_it_catches_a_planted_fault(monkeypatch, mutate, promise):
    mutate(monkeypatch)
    for seed in range(SEEDS):
        record = simulate(seed)
        if record.violations and record.violations[0][0] == promise:
            assert f"--seed {seed}" in verdict(seed, record)
            return
    pytest.fail(f"no seed broke {promise!r}")
