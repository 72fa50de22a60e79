"""Workflows: their checks, their compiled plans, and the protocol of their nodes. No I/O."""
