"""The manifests in docs/gitops.md."""

import json
import re

import yaml

from tests.support.release import CHART
from tests.support.tools import REPOSITORY

BLOCKS = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/gitops.md").read_text(), re.DOTALL)
SPECS = {each["kind"]: each.get("spec") for block in BLOCKS for each in yaml.safe_load_all(block)}


def test_the_database_promotes_only_a_replica_that_has_every_commit():
    cluster = SPECS["Cluster"]
    synchronous = cluster["postgresql"]["synchronous"]
    assert (synchronous["failoverQuorum"], synchronous["dataDurability"]) == (True, "required")
    # Commits wait for a replica, and go on while one is down.
    assert 0 < synchronous["number"] < cluster["instances"] - 1


def test_the_values_give_what_the_api_server_accepts_and_the_health_checks_name(cluster):
    values = SPECS["HelmRelease"]["values"]
    assert SPECS["Application"]["source"]["helm"]["valuesObject"] == values
    here = f"--set=operator.watchNamespaces={{{cluster.namespace}}}"
    command = ("template", "main", CHART, "--include-crds", "--skip-tests", "--values=-", here)
    rendered = cluster.helm(*command, input=json.dumps(values)).stdout

    # A client-side apply, as Argo CD's is: it fails for a CRD that is too large for its annotation.
    accepted = cluster.kubectl("apply", "--dry-run=server", "-o", "json", "-f", "-", input=rendered).stdout
    made = {(each["apiVersion"], each["kind"], each["metadata"]["name"]) for each in json.loads(accepted)["items"]}
    _, *checks = SPECS["Kustomization"]["healthChecks"]
    assert {(check["apiVersion"], check["kind"], check["name"]) for check in checks} < made
