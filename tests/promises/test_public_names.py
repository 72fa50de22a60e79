"""A program written against a release keeps working. When a test here fails, mend the code, never the record."""

from pathlib import Path

import pytest

from tests.promises.surface import breaks, surface

RELEASES = sorted(Path(__file__).with_name("released").glob("*.txt"))


@pytest.fixture(scope="module")
def today():
    return surface()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.stem)
def test_every_released_name_is_still_there(release, today):
    assert breaks(set(release.read_text().splitlines()), today) == []


@pytest.mark.parametrize(
    "name",
    [
        "route POST /api/workflow/start body.options.priority",
        "model Run.attempt",
        "setting yukta.ha.lease",
        "command yukta workflow start --wait",
        "command yukta-operator --namespace",
        "metric yukta_executions_queued",
        "metric yukta_operator_watched",
        "resource v1alpha1 SchedulerLimits.spec.maxConcurrent",
        "chart values.image.tag",
        "node DELAY.delayMs",
        "python yukta.client.Client.start priority",
    ],
)
def test_a_name_that_goes_is_noticed(name, today):
    without = {line for line in today if not line.startswith(f"{name}: ")}
    assert any(name in line for line in breaks(set(RELEASES[0].read_text().splitlines()), without))


def test_a_new_demand_is_noticed_unless_it_is_part_of_something_new(today):
    demand = "node DELAY.unit: required"
    assert breaks(today, today | {demand, "node NAP: object", "node NAP.unit: required"}) == [f"new: {demand}"]
