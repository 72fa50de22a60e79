"""One repetition under wrk, on fresh servers: `floor`, or `yukta` with W1 and `?wait`. Prints one JSON line."""

import asyncio
import json
import os
import subprocess
import sys
import uuid

from perf.peers import peer_yukta
from perf.peers.lab import HERE, HOST, PG_BIN, Lab, free_port

CONNECTIONS, SECONDS = 64, 4


def wrk(port, path, body, seconds):
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "-s",
        HERE / "post.lua",
        f"http://{HOST}:{port}{path}",
    ]
    env = os.environ | {"BODY": json.dumps(body), "API_KEY": peer_yukta.KEY, "ROUND": uuid.uuid4().hex[:16]}
    text = subprocess.check_output(command, text=True, env=env)
    out = json.loads(text.splitlines()[-1])
    assert not out["errors"], text
    return out


async def floor(lab):
    port, url = free_port(), lab.postgres()
    server = ["uvicorn", "perf.peers.floor_app:app", "--host", HOST, "--port", port, "--no-access-log"]
    lab.spawn("server", [sys.executable, "-m", *server, "--loop", "uvloop", "--http", "httptools"], port, {"DSN": url})
    body = {"workflow": "orders", "input": {"order_id": 12345, "customer": "acme", "items": [1, 2, 3]}}
    warm, out = wrk(port, "/start", body, 1), wrk(port, "/start", body, SECONDS)
    rows = int(subprocess.check_output([PG_BIN / "psql", "-Atc", "select count(*) from runs", url]))
    assert rows >= warm["n"] + out["n"], "fewer rows than 202s"
    return out


async def yukta(lab):
    peer = peer_yukta.Peer("local")
    await peer.start(lab)
    try:
        request = (peer.port, peer_yukta.START_PATH, peer_yukta.start_body(1))
        warm, out = wrk(*request, 1), wrk(*request, SECONDS)
        assert await peer.succeeded() >= warm["n"] + out["n"], "fewer successful runs than answers"
    finally:
        await peer.stop()
    return out


if __name__ == "__main__":
    with Lab() as lab:
        out = asyncio.run({"floor": floor, "yukta": yukta}[sys.argv[1]](lab))
    print(json.dumps({"name": f"wrk:{sys.argv[1]}", "w1": {"rate": out["n"] / out["seconds"]}}))
