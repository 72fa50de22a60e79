"""What the Roles hold, and what the author of a YuktaServer can reach through the operator."""

import json

from tests.kube_operator.harness import (
    DATABASE,
    audited,
    database_secret,
    limits,
    secret,
    server,
    token_of,
    until,
    verdict,
    yukta_session,
)

MAIN = "yuktaserver/main"
ACCOUNT = "yukta-server-main"


def granted(cluster, role):
    return {
        (group, resource, verb)
        for rule in cluster.get("role", role)["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def used(cluster, account):
    found = set()
    for request in audited(cluster, account):
        target, code = request.get("objectRef"), request["responseStatus"]["code"]
        if target and (code < 300 or code == 404):
            resource = "/".join(filter(None, (target["resource"], target.get("subresource"))))
            # An apply that makes its object is logged as a patch, and authorized as a create too.
            verbs = {request["verb"], "create"} if code == 201 else {request["verb"]}
            found |= {(target.get("apiGroup", ""), resource, verb) for verb in verbs}
    return found


def may(cluster, verb, target):
    identity = f"--as=system:serviceaccount:{cluster.namespace}:{ACCOUNT}"
    return {"yes": True, "no": False}[
        cluster.kubectl("auth", "can-i", verb, target, identity, check=False).stdout.split()[0]
    ]


def pod_like(original, name, **metadata):
    spec = original["spec"] | {"serviceAccount": "default", "serviceAccountName": "default"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def test_the_roles_hold_no_verb_that_is_never_needed(cluster, operator, leader_url):
    """Both accounts are this test's own, so the log shows what happened here and nothing else."""
    pool = {"name": "gpu", "replicas": 0}
    cluster.apply(
        limits(maxConcurrent=1),
        database_secret(),
        server(
            "pair",
            database=DATABASE,
            workerPools=[pool],
            hooks={"enabled": True},
            grants=[{"sessions": ["a"]}],
            sessions={"from": "Selector", "selector": {}},
        ),
        yukta_session(),
        yukta_session("other", "pair"),
    )
    verdict(cluster, "schedulerlimits/main", "Enforced")
    verdict(cluster, "yuktaserver/pair", "Starting")
    verdict(cluster, "yuktasession/work", "Serving")
    cluster.request("DELETE", "yuktasession", "work")
    cluster.apply(server("pair", database=DATABASE, replicas=1, image="example.test/yukta:2"))

    of_server = granted(cluster, "main")
    # Kubernetes lets the operator grant only what it holds.
    of_operator = granted(cluster, f"test-operator:{cluster.namespace}") - of_server
    for account, held in ((ACCOUNT, of_server), ("test-operator", of_operator)):
        assert held
        try:
            until(lambda account=account, held=held: held <= used(cluster, account), "every verb to be used")
        except AssertionError:
            raise AssertionError(f"{account} never used {sorted(held - used(cluster, account))}") from None
    refused = [
        each["requestURI"] for each in audited(cluster, "test-operator") if each["responseStatus"]["code"] == 403
    ]
    assert refused == []


def test_a_name_claims_no_rights_and_loses_those_to_what_others_make_later(cluster, operator):
    cluster.kubectl("create", "role", "left-behind", "--verb=create", "--resource=jobs")
    cluster.kubectl(
        "create", "rolebinding", "left-behind", "--role=left-behind", f"--serviceaccount={cluster.namespace}:main"
    )
    cluster.apply(
        database_secret(), server(database=DATABASE) | {"metadata": {"name": "main", "finalizers": ["a.test/b"]}}
    )
    own = until(lambda: cluster.get("pod", "main-1"), "the pods")
    assert own["spec"]["serviceAccountName"] == ACCOUNT
    until(lambda: may(cluster, "patch", "pod/main-1"), "the Role to hold")
    assert not may(cluster, "create", "jobs")

    # Its author leaves the names vacant, and stops the operator from applying anything more.
    cluster.apply(
        server(database=DATABASE, settings={"yukta.nope": 1})
        | {"metadata": {"name": "main", "finalizers": ["a.test/b"]}}
    )
    verdict(cluster, MAIN, "InvalidSpec")
    cluster.kubectl("scale", "statefulset/main", "--replicas=1")
    cluster.kubectl("wait", "--for=delete", "pod/main-1", "--timeout=60s")

    def prompt_operator():
        cluster.kubectl(
            "annotate", "--overwrite", "statefulset/main", f"touched={operator.reconciliations('YuktaServer')}"
        )

    cluster.apply(pod_like(own, "main-1"))
    prompt_operator()
    until(lambda: not may(cluster, "patch", "pod/main-1"), "the right to the other's pod to go")
    assert may(cluster, "patch", "pod/main-0")
    assert may(cluster, "update", "lease/main")

    cluster.kubectl("delete", MAIN, "--wait=false")
    cluster.kubectl("scale", "statefulset/main", "--replicas=0")
    cluster.kubectl("wait", "--for=delete", "pod/main-0", "--timeout=60s")
    cluster.kubectl("delete", "lease/main")
    cluster.apply(
        pod_like(own, "main-0"), {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "main"}}
    )
    prompt_operator()
    until(lambda: not cluster.get("role", "main")["rules"], "the last rights to go")
    cluster.kubectl("patch", MAIN, "--type=merge", "-p", json.dumps({"metadata": {"finalizers": None}}))


def test_secrets_reach_no_other_pod_and_show_nowhere(cluster, operator, new_leader):
    key = {"name": "shop", "role": "VIEWER", "secretRef": {"name": "shop", "key": "token"}}
    cluster.apply(secret("pg", uri="mysql://hidden-1"), secret("shop", token="hidden-2\nmore\nand more"))
    cluster.apply(server(database=DATABASE, apiKeys=[key], workerPools=[{"name": "gpu"}]), limits(maxConcurrent=1))
    assert "Secret pg" in verdict(cluster, MAIN, "InvalidSpec")["message"]
    cluster.apply(database_secret("hidden-3"), server(database=DATABASE, apiKeys=[key], replicas=1))
    assert "Secret shop" in verdict(cluster, MAIN, "InvalidSpec")["message"]
    cluster.apply(
        secret("shop", token="hidden-4"), server(database=DATABASE, apiKeys=[key], workerPools=[{"name": "gpu"}])
    )
    own = until(lambda: cluster.get("pod", "main-0"), "a pod to copy")

    # A server may write its Lease, and so name any pod as its holder.
    stranger = new_leader()
    cluster.kubectl("create", "configmap", "main")
    uid = cluster.get("configmap", "main")["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "main", "uid": uid, "controller": True}
    cluster.apply(pod_like(own, "main-5", ownerReferences=[owner]))
    stranger.lead(cluster, "main-5")
    cluster.apply(limits(maxConcurrent=2))
    verdict(cluster, "schedulerlimits/main", "NoLeader")
    assert stranger.keys == set()

    new_leader().lead(cluster, "main-0")
    verdict(cluster, "schedulerlimits/main", "Enforced")
    shown = json.dumps(cluster.list("yukta,events,all,configmaps,leases")) + operator.log_file.read_text()
    tokens = [token_of(cluster, f"main-{name}") for name in ("admin", "operator", "workers")]
    assert [value for value in ("hidden-", *tokens) if value in shown] == []
