"""Brings the installed CRDs up to this release, which Helm does not do on an upgrade."""

import logging
import re

from yukta_operator.crds import RELEASE_ANNOTATION, definitions
from yukta_operator.kube import Kube
from yukta_operator.objects import Json, Kind, name_of

log = logging.getLogger(__name__)


async def apply_crds(kube: Kube) -> None:
    """Newer ones stay: they are shared by the whole cluster, and an older schema would drop fields from resources."""
    for crd in definitions():
        installed = await kube.get(Kind.CustomResourceDefinition, None, name_of(crd))
        if installed and _release(installed) > _release(crd):
            log.info("%s is from a newer release and stays as it is", name_of(crd))
        else:
            await kube.apply(crd, installed)
            log.info("%s is up to date", name_of(crd))


def _release(crd: Json) -> tuple[int, ...]:
    text = crd["metadata"].get("annotations", {}).get(RELEASE_ANNOTATION, "")
    return tuple(map(int, re.findall("[0-9]+", text)[:3]))
