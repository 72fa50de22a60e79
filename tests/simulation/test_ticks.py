"""Faults planted in schedules. The seeds without one are played in test_simulation.py."""

import asyncio

import pytest

from tests.simulation.test_simulation import SEEDS
from tests.simulation.world import simulate
from yukta.control.schedule import Schedule
from yukta.control.schedules import Schedules


def store_the_schedule_after_its_run(monkeypatch):
    save = Schedules.save

    def later(self, schedule):
        if schedule.last and not schedule.paused:
            asyncio.get_running_loop().call_later(1, save, self, schedule)
        else:
            save(self, schedule)

    monkeypatch.setattr(Schedules, "save", later)


def begin_afresh_at_a_takeover(monkeypatch):
    monkeypatch.setattr(Schedule, "drop_missed", lambda self, before_ms: self.pass_over(before_ms + 60_000, "late"))


@pytest.mark.parametrize(
    ("mutate", "promise"),
    [(store_the_schedule_after_its_run, "one run a tick"), (begin_afresh_at_a_takeover, "no tick lost")],
)
def test_it_catches_a_planted_fault(monkeypatch, mutate, promise):
    mutate(monkeypatch)
    assert any(promise in dict(simulate(seed).violations[:1]) for seed in range(SEEDS))
