"""The tests that examples/saga comes with are part of the suite."""

from examples.saga.test_order import *  # noqa: F403
