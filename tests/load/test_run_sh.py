"""perf/run.sh finds or starts a server, says which, and keeps a report."""

import json
import os
import shlex
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.load.support import KEY, KEYED, run_sh
from tests.support.tools import REPOSITORY


def path_with_engines(folder, docker="exit 1"):
    """Hides the machine's own engines."""
    for name, script in {"docker": docker, "podman": "exit 1"}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.skipif(sys.platform != "linux", reason="pinning a process needs Linux")
async def test_without_an_engine_it_pins_a_process_and_ends_it(tmp_path):
    workflows = f"{REPOSITORY}/examples/sessions/hello.yaml#greet,filter"
    result = await run_sh(tmp_path, "load", PATH=path_with_engines(tmp_path), WORKFLOWS=workflows)
    assert result.failed_checks == set()
    assert "Testing a local process pinned to core" in result.output
    assert [row["of"].strip() for row in result.summary["latencyMs"][2:]] == ["greet", "filter"]
    [folder] = (tmp_path / "reports").iterdir()
    assert {file.name for file in folder.iterdir()} == {"report.html", "summary.json", "server.log"}
    report = (folder / "report.html").read_text()
    assert report.count("<polyline") == 6
    assert f"100.00% of {result.summary['starts']} starts" in report
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(result.summary["url"]).port))


async def test_with_an_engine_it_asks_for_a_bounded_container_and_removes_it(tmp_path):
    stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in_engine.py")), str(tmp_path)])
    path = path_with_engines(tmp_path, docker=f'exec {stand_in} "$@"')
    result = await run_sh(tmp_path, "perf", "-Dyukta.execution.max-starts-per-minute=1", PATH=path, MEMORY="1g")
    assert result.failed_checks == set()
    assert "Testing a docker container with 1 CPU and 1g of memory" in result.output
    assert list(result.summary["refusedByReason"]) == ["rate_limit"]
    _, build, create, _, remove = map(json.loads, (tmp_path / "commands").read_text().splitlines())
    assert (build[0], build[-1]) == ("build", str(REPOSITORY))
    assert {"--cpus=1", "--memory=1g", "--env=YUKTA_API_KEY"} <= set(create)
    assert remove == ["rm", "--force", "the-container"]


async def test_it_uses_the_server_at_base_url_and_fails_with_k6(serve, tmp_path):
    server = await serve(KEYED)
    refused = await run_sh(tmp_path, "perf", BASE_URL=server.url, API_KEY="not-the-key")
    assert refused.code != 0
    assert "the API key is not valid (API_KEY must be an ADMIN key)" in refused.output

    result = await run_sh(tmp_path, "perf", BASE_URL=server.url, API_KEY=KEY, PAYLOAD="{}")
    assert result.failed_checks == {"starts_failed"}
    assert "Testing the server at BASE_URL" in result.output
    assert KEY not in result.output + json.dumps(result.summary)
