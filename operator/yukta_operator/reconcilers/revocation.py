"""Keeps a server's Role off the pods and the Lease of others.

A Role names objects, whoever makes them. One of those names can fall vacant, and be taken by someone else.
"""

import logging

from yukta_operator.kube import Kube
from yukta_operator.manifests import names
from yukta_operator.objects import Json, Kind, is_controlled_by, name_of
from yukta_operator.pods import Fleet

log = logging.getLogger(__name__)


async def revoke_taken_names(kube: Kube, server: Json, fleet: Fleet) -> None:
    """It reads no spec: a server's author must not be able to prevent it with a bad one."""
    name, namespace = name_of(server), server["metadata"]["namespace"]
    role = await kube.get(Kind.Role, namespace, name)
    if role is None or not is_controlled_by(role, server):
        return

    async def is_taken(resources: list[str], granted: str) -> bool:
        if resources == [Kind.Lease.plural]:
            return fleet.lease is not None and not is_controlled_by(fleet.lease, server)
        if resources != [Kind.Pod.plural] or granted in fleet.pods:
            return False
        # By identity, not by owner: pods that have lost their StatefulSet must still be able to fail over.
        pod = await kube.get(Kind.Pod, namespace, granted)
        return pod is not None and pod["spec"].get("serviceAccountName") != names.service_account(name)

    before, after = role.get("rules") or [], []
    for rule in before:
        if "resourceNames" not in rule:
            after.append(rule)
        # Left with no names, it would reach every object.
        elif kept := [each for each in rule["resourceNames"] if not await is_taken(rule["resources"], each)]:
            after.append(rule | {"resourceNames": kept})
    if after != before:
        await kube.patch(role, {"rules": after})
        log.warning("Role %s/%s reached objects of others, and no longer does", namespace, name)
