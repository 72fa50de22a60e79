import pytest


def seeds(quick, most, step=1):
    """For `parametrize`: those from `quick` on are left to `make test-all`."""
    return [pytest.param(seed, marks=[pytest.mark.long] * (seed >= quick)) for seed in range(0, most, step)]
