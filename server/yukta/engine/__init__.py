"""Carries out a run's effects: attempts, replays and the journal."""
