"""Workflow graphs and the state of their runs. No I/O."""
