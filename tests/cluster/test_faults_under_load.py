"""Rollouts and faults, while a client that never retries starts 100 runs a second through the Service."""

import signal
from dataclasses import dataclass

import pytest

from tests.support.certificates import create_tls_secret
from tests.support.cluster import wait_for
from tests.support.load import PER_SECOND
from tests.support.local_cluster import api_cut_off, signal_container
from tests.support.postgres import Postgres

SETTINGS = {"yukta.rate-limit-per-minute": 0}
LEASE_SECONDS = 6

pytestmark = pytest.mark.long


@dataclass(frozen=True)
class Database:
    postgres: Postgres
    name: str

    def sql(self, statement):
        return self.postgres.sql(statement, self.name)

    def epoch(self):
        return int(self.sql("SELECT epoch FROM yukta_epoch"))

    def assert_ran(self, load):
        """Each accepted start succeeded, and no refused one ran. One with an unknown outcome may have."""
        unfinished = "SELECT count(*) FROM yukta_runs WHERE status IN ('QUEUED', 'RUNNING')"
        wait_for(lambda: self.sql(unfinished) == "0", "every run to end", 60)
        accepted = {start.detail for start in load.accepted}
        rows = self.sql(f"SELECT id, status FROM yukta_runs WHERE id >= '{min(accepted)}'")
        statuses = dict(row.split("|") for row in rows.splitlines())
        assert len(accepted) == len(load.accepted)
        assert {run: statuses.get(run) for run in accepted if statuses.get(run) != "SUCCESS"} == {}
        unknown = [start for start in load.failed if start.status is None or "store_unavailable" in start.detail]
        assert len(statuses) - len(accepted) <= len(unknown)


@pytest.fixture(scope="module")
def database(cluster_postgres):
    return Database(cluster_postgres, cluster_postgres.create_database())


@pytest.fixture(scope="module")
def release(node_cluster, database):
    """One for the whole module. Each test leaves it able to settle."""
    with node_cluster.release() as release:
        release.install(database_url=database.postgres.url(database.name), spec={"settings": SETTINGS})
        yield release


@pytest.fixture(scope="module")
def client(release):
    return release.client()


def name(pod):
    return pod["metadata"]["name"]


def container(pod):
    return pod["status"]["containerStatuses"][0]["containerID"]


def leads(client, pod):
    """By its own account."""
    return "\nyukta_leader 1" in client.request("GET", "/metrics", address=f"{pod['status']['podIP']}:9859").text


def test_an_upgrade_fails_no_request_and_hands_over_once(release, client, database):
    leader, standby = release.wait_for_pair()
    epoch = database.epoch()

    with client.load() as load:
        release.upgrade(settings={**SETTINGS, "yukta.start.idempotency-ttl": "2h"})
        release.wait_until_ready()
        load.wait_until_served()

    assert load.failed == []
    database.assert_ran(load)
    assert sum(start.reused_connection for start in load.starts) > len(load.starts) / 2
    new_leader, new_standby = release.wait_for_pair()
    assert release.processes().isdisjoint(map(container, (leader, standby)))
    assert database.epoch() == epoch + 1
    assert (name(new_leader), name(new_standby)) == (name(standby), name(leader))


def test_a_bad_image_or_setting_stops_at_the_standby_until_it_is_corrected(release, client, database):
    leader, standby = release.wait_for_pair()
    epoch = database.epoch()
    settings = release.cluster.get("yuktaserver", "main")["spec"]["settings"]

    def assert_stalls(reason, *causes, **changes):
        release.upgrade("--no-hooks", **changes)

        def stalled():
            (condition,) = (each for each in release.status()["conditions"] if each["type"] == "Stalled")
            return (condition["status"], condition["reason"]) == ("True", reason) and condition["message"]

        message = wait_for(stalled, f"Stalled with {reason}", 90, 0.5)
        assert all(cause in message for cause in causes), message
        assert container(release.pods()[name(leader)]) == container(leader)

    with client.load() as load:
        assert_stalls("InvalidSpec", "yukta.ha.lease", settings={**SETTINGS, "yukta.ha.lease": "soon"})
        assert release.processes() == {container(leader), container(standby)}

        image = "localhost/yukta:missing"
        assert_stalls("ImagePullFailed", name(standby), image, settings=settings, image=image)

        # The operator cannot check a setting that comes from the environment.
        template = {"env": [{"name": "YUKTA_HA_LEASE", "value": "soon"}]}
        assert_stalls("PodCrashing", name(standby), "YUKTA_HA_LEASE", image=None, podTemplate=template)

        release.upgrade("--no-hooks", podTemplate=None)
        release.wait_until_ready()

    assert load.failed == []
    database.assert_ran(load)
    assert container(release.wait_for_pair()[0]) == container(leader)
    assert database.epoch() == epoch


def test_service_goes_on_without_the_kubernetes_api(release, client, database):
    cluster = release.cluster
    leader, standby = release.wait_for_pair()
    epoch, processes = database.epoch(), release.processes()

    def renewal():
        return cluster.get("lease", "main")["spec"]["renewTime"]

    with client.load() as load:
        with api_cut_off(cluster, leader, standby):
            load.wait_until_served()
            last_renewal = renewal()
            load.wait_until_served(LEASE_SECONDS * PER_SECOND)
            assert renewal() == last_renewal
        wait_for(lambda: renewal() != last_renewal, "the lease to be renewed again")
        load.wait_until_served(2 * PER_SECOND)
    assert load.failed == []
    database.assert_ran(load)
    assert (release.leaders(), database.epoch()) == ([name(leader)], epoch)
    assert (leads(client, leader), leads(client, standby)) == (True, False)

    with client.load() as load, api_cut_off(cluster, leader):
        wait_for(lambda: release.leaders() == [name(standby)], "the standby to lead")
        # The old leader can learn of this only from the database.
        start = {"sessionId": "load", "workflowId": "work"}
        answer = client.request("POST", "/api/workflow/start", start, address=f"{leader['status']['podIP']}:9858")
        assert answer.status == 503, answer
        assert (leads(client, leader), leads(client, standby)) == (False, True)
        load.wait_until_served(2 * PER_SECOND)
    assert {start.status for start in load.failed} <= {503}, load.failed
    database.assert_ran(load)
    assert name(release.wait_for_pair()[0]) == name(standby)
    assert (release.processes(), database.epoch()) == (processes, epoch + 1)


def test_a_killed_leader_is_replaced_early_with_the_operator_away(release, client, database):
    leader, standby = release.wait_for_pair()
    epoch = database.epoch()

    with release.operator_away(), client.load() as load:
        signal_container(release.cluster, leader, signal.SIGKILL)
        wait_for(lambda: release.leaders() == [name(standby)], "the standby to lead")
        load.wait_until_served()

    assert "its process has died" in release.cluster.kubectl("logs", name(standby)).stdout
    database.assert_ran(load)
    assert tuple(map(name, release.wait_for_pair())) == (name(standby), name(leader))
    assert database.epoch() == epoch + 1


def test_a_handover_with_tls_fails_no_request(node_cluster, cluster_postgres, tmp_path):
    database = Database(cluster_postgres, cluster_postgres.create_database())
    with node_cluster.release() as release:
        authority = create_tls_secret(release.cluster, tmp_path)
        spec = {"settings": SETTINGS, "tls": {"secretName": "main-tls"}}
        release.install(database_url=cluster_postgres.url(database.name), spec=spec)
        leader, standby = release.wait_for_pair()

        with release.client(authority).load() as load:
            release.cluster.kubectl("delete", "pod", name(leader))
            load.wait_until_served()

        assert load.failed == []
        database.assert_ran(load)
        assert release.leaders() == [name(standby)]
