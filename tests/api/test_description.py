"""Requests generated from the OpenAPI description, valid and not, get the answers that it describes."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hooks import hooked
from tests.support.server import chain, delay, session
from tests.support.term import graph

KEY = "the-key-of-generated-requests"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
EXAMPLES = os.environ.get("YUKTA_TEST_EXAMPLES")


@pytest.mark.long
async def test_generated_requests_get_described_answers(serve, tmp_path):
    server = await serve(
        {"yukta.api-key": KEY, "yukta.egress.allowed-hosts": ["localhost:1"], "yukta.rate-limit-per-minute": 0}
    )
    greet = {"type": "MAPPER", "config": {"mapping": {"greeting": "'Hello, ' + payload.name"}}}
    shop = session("shop", greet=chain(greet), slow=chain(delay(3_600_000), {"type": "WAIT_FOR_SIGNAL"}))
    leap_days = graph("tick>out", tick={"type": "SCHEDULE_TRIGGER", "config": {"cron": "0 0 29 2 *"}})
    shop["workflows"] |= {"rare": leap_days, "push": hooked()}
    await server.api.apply(shop)
    ended = [(await server.api.start("shop", "greet", payload, wait="1m")).data for payload in ({"name": "Ada"}, 1)]
    scene = {"url": server.url, "key": KEY, "session": shop, "ended": [run["executionId"] for run in ended]}
    scene["leader"] = (await server.api.get("/api/control/leader")).data["identity"]
    (tmp_path / "scene.json").write_text(json.dumps(scene))

    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        f"--header=Authorization: Bearer {KEY}",
        f"--checks={','.join(CHECKS)}",
        f"--phases={'coverage,fuzzing,stateful' if EXAMPLES else 'fuzzing'}",
        f"--max-examples={EXAMPLES or 10}",
        f"--seed={os.environ.get('YUKTA_TEST_SEED', 1)}",
        *("--no-shrink", "--no-color", "--generation-database=none", "--suppress-health-check=all"),
        "--request-timeout=30",
    ]
    env = os.environ | {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("description_hooks.py"))}
    done = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "Traceback" not in server.log

    description = (await server.api.get("/openapi.json")).json
    operations = {f"{method.upper()} {path}" for path, item in description["paths"].items() for method in item}
    # Every route did its work at least once, but for three: they need a crash, do not end, or need an issuer.
    assert operations - set((tmp_path / "succeeded").read_text().splitlines()) == {
        "POST /api/executions/{execution_id}/recover",
        "GET /peer/vigil/{identity}",
        "POST /auth/token",
    }
