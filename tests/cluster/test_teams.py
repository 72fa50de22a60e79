"""Two teams on one server, each with only `edit` in its own namespace. And the way there from the first release."""

import json
from dataclasses import dataclass

import pytest

from tests.cluster.test_faults_under_load import SETTINGS, Database
from tests.support.cluster import Cluster, wait_for
from tests.support.first_release import install_first_release
from tests.support.local_cluster import build_image
from tests.support.release import CHART, Release
from tests.support.server import chain
from tests.support.tools import CannotHost

pytestmark = pytest.mark.long

SEND = chain({"type": "MAPPER", "config": {"mapping": {"a": "1"}}})
ASK = chain({"type": "WAIT_FOR_SIGNAL", "config": {"message": "${payload}"}})


def using(secret):
    return chain(
        {"type": "PROCESS_EXECUTOR", "config": {"command": ["test", f"${{secret.{secret}}}", "=", "${payload}"]}}
    )


@dataclass
class Team:
    cluster: Cluster
    server_namespace: str

    @property
    def name(self):
        return self.cluster.namespace

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl(f"--as={self.name}", *arguments, **options)

    def apply(self, manifest, **options):
        return self.kubectl("apply", "-f", "-", input=json.dumps(manifest), **options)

    def join(self, image):
        self.cluster.kubectl("create", "rolebinding", "edit", "--clusterrole=edit", f"--user={self.name}")
        wait_for(lambda: "yes" in self.kubectl("auth", "can-i", "create", "yuktasessions", check=False).stdout, "edit")
        env = {"YUKTA_TOKEN_FILE": "/run/yukta/token", "YUKTA_SERVER_URL": f"http://main.{self.server_namespace}:9858"}
        container = {
            "name": "app",
            "image": image,
            "command": ["sleep", "900"],
            "env": [{"name": name, "value": value} for name, value in env.items()],
            "volumeMounts": [{"name": "yukta", "mountPath": "/run/yukta"}],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        token = {"serviceAccountToken": {"audience": "yukta", "path": "token"}}
        spec = {
            "containers": [container],
            "terminationGracePeriodSeconds": 0,
            "volumes": [{"name": "yukta", "projected": {"sources": [token]}}],
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        }
        self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec})
        self.kubectl("wait", "--for=condition=Ready", "pod/app", "--timeout=120s")

    def attach(self, reason="Serving", **spec):
        """The message of its condition, once that has this reason."""
        spec = {"serverRef": {"name": "main", "namespace": self.server_namespace}, **spec}
        self.apply(
            {"apiVersion": "yukta.io/v1alpha1", "kind": "YuktaSession", "metadata": {"name": "work"}, "spec": spec}
        )
        return self.condition(reason)

    def condition(self, reason):
        def probe():
            found = self.cluster.get("yuktasession", "work")
            self.ready = next(iter(found["status"].get("conditions", ())), {})
            return (self.ready.get("observedGeneration"), self.ready.get("reason")) == (
                found["metadata"]["generation"],
                reason,
            )

        try:
            wait_for(probe, reason, 60)
        except AssertionError as error:
            error.add_note(str(self.ready))
            raise
        return self.ready["message"]

    def yukta(self, *words):
        done = self.kubectl("exec", "app", "--", "yukta", *words, check=False)
        return done.stdout + (done.stderr or "")

    def start(self, workflow_id, payload="{}", team=None):
        return self.yukta(
            "workflow", "start", f"{(team or self).name}.work", workflow_id, "--wait", "--payload", payload
        )


def test_two_teams_manage_their_own_sessions_and_call_with_their_service_accounts(release, node_cluster):
    home = release.cluster
    with home.fresh_namespace() as one, home.fresh_namespace() as other:
        ml, web = teams = [Team(cluster, home.namespace) for cluster in (one, other)]
        rule = {"claim": "sub", "role": "OPERATOR"}
        rules = [
            rule | {"value": f"system:serviceaccount:{team.name}:*", "sessions": [f"{team.name}.*"]} for team in teams
        ]
        grants = [{"sessions": [f"{team.name}.*"], "commands": ["test"]} for team in teams]
        spec = {
            "sessions": {"from": "Selector", "selector": {"matchLabels": {"team": "yes"}}},
            "grants": grants,
            "issuers": [{"kubernetes": True, "audience": "yukta", "rules": rules}],
            "settings": {"yukta.process.allowed-commands": "test"},
            "podTemplate": {"env": [{"name": "YUKTA_SECRET_SHARED", "value": "ours"}]},
            "workerPools": [{"name": "gpu", "replicas": 1}],
        }
        release.install(spec=spec, operator={"watchNamespaces": [home.namespace, ml.name, web.name], "teamRoles": True})
        for team in teams:
            team.join(release.image)
            assert "does not admit this namespace" in team.attach("NotAllowed", workflows={"send": SEND})
            home.kubectl("label", "namespace", team.name, "team=yes")
            for resource in ("yuktaservers", "schedulerlimits"):
                assert team.kubectl("auth", "can-i", "create", resource, check=False).stdout.startswith("no")
        for team in teams:
            team.kubectl("wait", "--for=condition=Ready", "yuktasession/work", "--timeout=60s")
            assert "SUCCESS" in team.start("send")
        assert f"system:serviceaccount:{ml.name}:default" in ml.yukta("whoami")
        assert "There is no session" in ml.start("send", team=web)
        assert "not valid here" in ml.yukta(
            "whoami", "--token-file=/var/run/secrets/kubernetes.io/serviceaccount/token"
        )

        broken = ml.attach("InvalidSpec", workflows={"send": chain({"type": "MAPER"})})
        assert "workflows.send.nodes[step1].type" in broken and "last good version keeps serving" in broken
        assert "SUCCESS" in ml.start("send")

        ml.kubectl("create", "secret", "generic", "hub", "--from-literal=token=mine")
        own = {"workflows": {"own": using("hub.token"), "ask": ASK}, "secretRefs": [{"name": "hub"}]}
        assert "with the label yukta.io/offer=work" in ml.attach("SecretMissing", **own)
        ml.kubectl("label", "secret", "hub", "yukta.io/offer=work")
        ml.condition("Serving")
        assert "SUCCESS" in ml.start("own", '"mine"')
        assert "'hub.token' is not granted" in web.attach("NotGranted", workflows={"own": using("hub.token")})

        assert "'shared' is not granted" in web.attach("NotGranted", workflows={"own": using("shared")})
        processes, [worker] = release.processes(), release.workers().values()
        assert worker["spec"]["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]["name"].startswith(
            "main-worker-gpu-"
        )
        release.upgrade("--no-hooks", grants=[*grants, {"sessions": [f"{web.name}.*"], "secrets": ["shared"]}])
        web.condition("Serving")
        assert "SUCCESS" in web.start("own", '"ours"')
        assert (release.processes(), release.status()["workers"]) == (processes, 1)

        run_id = json.loads(ml.yukta("workflow", "start", f"{ml.name}.work", "ask", "-o", "json"))["executionId"]
        wait_for(
            lambda: (
                ml.kubectl("get", "yuktasession", "work", "--no-headers").stdout.split()[2:6] == ["True", "0", "0", "1"]
            ),
            "a parked run",
        )
        ml.kubectl("delete", "yuktasession", "work", "--timeout=10s")
        wait_for(lambda: "its YuktaSession has been removed" in ml.start("own"), "starts to stop")
        ml.yukta("signal", "run", run_id, "step1")
        assert "SUCCESS" in ml.yukta("workflow", "status", run_id, "--wait")
        wait_for(lambda: ml.name not in ml.yukta("session", "list"), "the session to go")
        home.helm("uninstall", release.name)
        web.cluster.kubectl("delete", "yuktasession", "work", "--timeout=10s")  # No finalizer waits for an operator.


def test_an_upgrade_from_the_first_release_under_load_loses_no_run(release, cluster_postgres):
    cluster, source = release.cluster, install_first_release().parents[2] / "source"
    if not cluster.state:
        raise CannotHost("the first release's image is built only for the local cluster")
    build_image(cluster, "localhost/yukta:first", source)
    cluster.kubectl("delete", "--ignore-not-found", "-f", CHART / "crds")
    first, database = (
        Release(cluster, "localhost/yukta:first"),
        Database(cluster_postgres, cluster_postgres.create_database()),
    )
    first.install(
        database_url=cluster_postgres.url(database.name), spec={"settings": SETTINGS}, chart=source / "charts/yukta"
    )
    client = first.client()
    first.enforce_limits(
        maxConcurrentPerWorkflow=50, workflows=[{"sessionId": "shop", "workflowId": "hold", "maxConcurrent": 2}]
    )
    held = [answer.data["executionId"] for answer in client.start("abcde")]
    first.wait_for_pair()

    with client.load() as load:
        release.upgrade(f"--set=image.tag={release.image.rpartition(':')[2]}")
        wait_for(
            lambda: {pod["spec"]["containers"][0]["image"] for pod in release.pods().values()} == {release.image},
            "the new image",
            300,
        )
        release.wait_for_pair()
        load.wait_until_served()
    client.drain()

    database.assert_ran(load)
    print(f"{len(load.accepted)} starts were accepted, and {len(load.failed)} were not: {load.failed[:5]}")
    assert {client.request("GET", f"/api/executions/{run}").data["status"] for run in held} == {"SUCCESS"}
    assert cluster.get("crd", "yuktasessions.yukta.io")
