"""Limits on attempts, across all runs, sessions and workers."""
