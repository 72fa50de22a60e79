"""A real S3 server, SeaweedFS, on loopback. Each test gets a prefix of its own in one bucket."""

import json
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.ports import free_port
from tests.support.tools import CACHE, conda_programs

BUCKET, KEY_ID, SECRET = "blobs", "yukta", "not-a-real-secret"


@dataclass
class S3:
    endpoint: str
    filer: str

    @property
    def env(self):
        credentials = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}
        return credentials | {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ALLOW_HTTP": "true"}

    def store(self, prefix=None):
        config = {"endpoint": self.endpoint, "access_key_id": KEY_ID, "secret_access_key": SECRET}
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        return S3Store(BUCKET, prefix=prefix, config=config, **options)

    def objects(self, prefix):
        return [meta["path"] for page in self.store(prefix).list() for meta in page]

    def unfinished_uploads(self):
        request = urllib.request.Request(
            f"{self.filer}/buckets/{BUCKET}/.uploads/", headers={"Accept": "application/json"}
        )
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)["Entries"] or []


@contextmanager
def running_s3(folder, host="127.0.0.1"):
    weed = conda_programs(CACHE / "seaweedfs", "seaweedfs") / "weed"
    identity = {"name": "yukta", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
    (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = ports | {"dir": folder, "ip": host, "ip.bind": host, "s3.config": config, "s3.port.iceberg": 0}
    options |= {"volume.max": 100, "master.volumeSizeLimitMB": 1024, "master.telemetry": "false"}
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    s3 = S3(f"http://{host}:{ports['s3.port']}", f"http://{host}:{ports['filer.port']}")
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process:
        try:
            _wait_until_writable(s3, process, folder / "log")
            yield s3
        finally:
            process.kill()


def _wait_until_writable(s3, process, log):
    due = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < due:
        with suppress(OSError, BaseError):
            s3.store().put("ready", b"yes")
            return
        time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")
