"""A Kubernetes cluster as tests see it: kubectl, helm and namespaces of their own."""

import json
import secrets
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.support.tools import run


def wait_for(probe, what, timeout_seconds=180, interval_seconds=0.25):
    """Call `probe` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout_seconds
    while not (seen := probe()):
        assert time.monotonic() < deadline, f"waited {timeout_seconds} s for {what}; last saw {seen!r}"
        time.sleep(interval_seconds)
    return seen


@dataclass(frozen=True)
class Cluster:
    """A cluster, and the namespace that its commands use."""

    kubeconfig: Path
    context: str
    kubectl_program: Path
    helm_program: Path
    launcher: tuple = ()
    """A prefix that runs a command in the cluster's network."""
    environment: dict | None = field(default=None, repr=False)
    state: Path | None = None
    """The folder of a cluster that the tests started; log/audit.jsonl has each service account's requests."""
    namespace: str = "default"

    def run(self, *command, **options):
        """Run any program in the cluster's network."""
        return run(*self.launcher, *command, env=self.environment, **options)

    def kubectl_command(self, *arguments):
        target = (f"--kubeconfig={self.kubeconfig}", f"--context={self.context}", f"--namespace={self.namespace}")
        return (self.kubectl_program, *target, *arguments)

    def kubectl(self, *arguments, **options):
        """Return the finished process. `input=` feeds it; a failure raises unless `check=False`."""
        return self.run(*self.kubectl_command(*arguments), **options)

    def helm_command(self, *arguments):
        target = (f"--kubeconfig={self.kubeconfig}", f"--kube-context={self.context}", f"--namespace={self.namespace}")
        return (self.helm_program, *target, *arguments)

    def helm(self, *arguments, **options):
        return self.run(*self.helm_command(*arguments), **options)

    def apply(self, *manifests, **options):
        return self.kubectl("apply", "-f", "-", input="\n".join(map(json.dumps, manifests)), **options)

    def get(self, *arguments):
        """What `kubectl get` finds, parsed; None if the object does not exist."""
        output = self.kubectl("get", *arguments, "--ignore-not-found", "-o", "json").stdout
        return json.loads(output) if output else None

    def list(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json").stdout)["items"]

    @contextmanager
    def fresh_namespace(self):
        """This cluster, aimed at a new namespace that enforces the `restricted` Pod Security level."""
        inside = replace(self, namespace=f"yukta-test-{secrets.token_hex(4)}")
        metadata = {"name": inside.namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        try:
            wait_for(lambda: inside.get("serviceaccount", "default"), "the namespace's service account")
            yield inside
        finally:
            self.kubectl("delete", "namespace", inside.namespace, "--ignore-not-found", "--wait=false")

    def diagnostics(self):
        """What someone would look at first when a test in this namespace fails."""
        commands = [
            ("get", "pods,statefulsets,deployments,services,leases,persistentvolumeclaims", "--show-labels"),
            ("get", "yukta", "-o", "yaml"),
            ("events",),
        ]
        for pod in self.kubectl("get", "pods", "-o", "name", check=False).stdout.split():
            commands += [("logs", pod, "--tail=60"), ("logs", pod, "--tail=30", "--previous")]
        results = ((command, self.kubectl(*command, check=False)) for command in commands)
        return "\n".join(f"$ kubectl {' '.join(command)}\n{each.stdout}" for command, each in results if each.stdout)
