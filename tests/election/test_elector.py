import pytest

from yukta.contracts.settings import Settings
from yukta.election.connect import advertise_url
from yukta.election.elector import Elector
from yukta.election.lease import Holder, LeaseRecord


def held(version, identity="main-1_b", duration_s=6):
    return LeaseRecord(str(version), identity and Holder(identity, "", duration_s))


def watch(elector, record, seconds):
    for now in seconds:
        elector.observe(record, now)
    return elector.claim_in_s()


@pytest.fixture
def elector():
    return Elector("main-0_a")


def test_a_free_or_own_lease_is_claimed_at_once(elector):
    assert elector.claim_in_s() is None
    assert watch(elector, held(1, None), [0]) == 0
    assert watch(elector, held(2, "main-0_a"), [1]) == 0
    assert elector.holds and not elector.saw_live_leader


def test_expiry_counts_from_the_last_change_seen_by_the_holders_duration(elector):
    assert watch(elector, held(1), range(100, 106)) == 1
    assert watch(elector, held(2, duration_s=9), range(106, 115)) == 1
    assert watch(elector, held(2, duration_s=9), [115]) == 0


def test_the_wait_starts_over_after_an_outage(elector):
    assert watch(elector, held(1), range(7)) == 0
    elector.lose_contact()
    assert elector.claim_in_s() is None
    assert watch(elector, held(1), [60]) == 6


def test_a_long_gap_between_looks_does_not_expire_the_lease(elector):
    assert watch(elector, held(1), [0, 1, 600]) == 3


@pytest.mark.parametrize(
    ("then", "live"), [(held(1), False), (held(2, "main-0_a"), False), (held(2), True), (held(2, None), True)]
)
def test_only_a_write_shows_a_live_leader(elector, then, live):
    elector.observe(held(1), 0)
    elector.observe(then, 1)
    assert elector.saw_live_leader is live


@pytest.mark.parametrize(
    ("alone", "holder", "wait_s"), [(True, "main-0_old", 0), (True, "main-1_b", 6), (False, "main-0_old", 6)]
)
def test_a_predecessor_is_waited_for_unless_a_lock_proves_it_dead(alone, holder, wait_s):
    assert watch(Elector("main-0_a", alone_in_pod=alone), held(1, holder), [0]) == wait_s


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({}, "http://127.0.0.1:9858"),
        ({"server": {"host": "::", "port": 80}}, "http://[fd00::7]:80"),
        ({"ha": {"advertise_url": "https://a.example"}}, "https://a.example"),
    ],
)
def test_the_advertised_url(monkeypatch, settings, url):
    monkeypatch.setenv("POD_IP", "fd00::7")
    assert advertise_url(Settings.model_validate(settings)) == url


@pytest.mark.parametrize(
    ("gone", "heartbeats", "claim_in_s"),
    [("main-1_b", [7, 7], 0), (None, [7, 7], 5), ("main-1_b", [7, 8], 5), ("main-1_earlier", [7, 7], 5)],
)
def test_an_early_claim_takes_both_signs_of_that_process(elector, gone, heartbeats, claim_in_s):
    elector.gone = gone
    for now, count in enumerate(heartbeats):
        elector.observe_heartbeat(count, now, now)
    assert watch(elector, held(1), [0, 1]) == claim_in_s


def test_a_heartbeat_has_not_stopped_because_the_database_was_away_or_slow(elector):
    elector.gone = "main-1_b"
    elector.observe_heartbeat(7, 0, 0)
    elector.lose_contact()
    elector.observe_heartbeat(7, 10, 12)
    elector.observe_heartbeat(7, 12.1, 14)
    assert watch(elector, held(1), [14]) == 6
