import uuid
from dataclasses import dataclass
from typing import Any

import pytest

from tests.support.s3 import BUCKET, running_s3


@dataclass
class Place:
    settings: dict
    env: dict
    objects: Any


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.xdist_group("s3"))])
def place(request, tmp_path):
    if request.param == "folder":
        folder = tmp_path / "shared"
        return Place({"yukta.blobs.url": str(folder)}, {}, lambda: [path.name for path in folder.glob("*/*/*")])
    s3, prefix = request.getfixturevalue("s3"), uuid.uuid4().hex
    return Place({"yukta.blobs.url": f"s3://{BUCKET}/{prefix}"}, s3.env, lambda: s3.objects(prefix))
