"""Test workflows and nodes without a server: the real engine, on a virtual clock."""

from yukta.testing.context import make_context
from yukta.testing.harness import Harness, Run, Stuck

__all__ = ["Harness", "Run", "Stuck", "make_context"]
