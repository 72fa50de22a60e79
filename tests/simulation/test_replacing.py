"""Faults planted in start rules. The seeds without one are played in test_simulation.py."""

from tests.simulation.test_simulation import SEEDS
from tests.simulation.world import simulate
from yukta.runtime.key_lines import KeyLines


def test_it_catches_a_replacement_that_does_not_wait(monkeypatch):
    monkeypatch.setattr(KeyLines, "waits_for", lambda self, run: None)
    assert any("one run a key" in dict(simulate(seed).violations[:1]) for seed in range(SEEDS))
