"""Every kind of credential is replaced under load, and no request fails."""

import asyncio
from itertools import count

from tests.support.issuers import RULES, signer
from tests.support.server import chain, eventually, session
from tests.support.worker import placed
from yukta.client import AsyncClient


def write(file, *lines):
    file.with_suffix(".next").write_text("".join(f"{line}\n" for line in lines))
    file.with_suffix(".next").replace(file)


async def test_a_key_a_secret_a_workers_token_and_a_signing_key(serve, worker, service, tmp_path):
    (secrets := tmp_path / "secrets").mkdir()
    key, clients_key, token, workers_token = (tmp_path / name for name in ("key", "own-key", "token", "own-token"))
    for file, value in {key: "k1", clients_key: "k1", token: "t1", workers_token: "t1", secrets / "hub": "s1"}.items():
        write(file, value)
    async with signer() as issuer:
        server = await serve(
            {
                "yukta.api-key": "admin",
                "yukta.api-keys": [{"name": "ci", "role": "OPERATOR", "key-file": str(key)}],
                "yukta.auth.issuers": [{"url": issuer.url, "audience": "yukta", "rules": RULES}],
                "yukta.workers.tokens": [{"pool": "default", "token-file": str(token)}],
                "yukta.workers.lease": "5s",
                "yukta.rate-limit-per-minute": 0,
            }
        )
        remote = await worker(
            server, settings={"yukta.workers.token-file": workers_token, "yukta.secrets.dir": secrets}
        )
        call = {"type": "HTTP_REQUEST", "config": {"url": service.url, "headers": {"X-Key": "${secret.hub}"}}}
        await server.api.apply(session("ml.a", work=chain(placed(call))))
        statuses, is_over, numbers = [], False, count()

        async def load(**credentials):
            async with AsyncClient(server.url, **credentials) as client:
                while not is_over:
                    started = await client.start("ml.a", "work")
                    statuses.append((await client.wait(started["executionId"]))["status"])

        async def goes_on():
            enough = len(statuses) + 20
            await eventually(lambda: len(statuses) > enough)

        async def works(credential):
            return (await server.api.with_key(credential).get("/api/whoami")).status == 200

        async with asyncio.TaskGroup() as tasks:
            for _ in range(2):
                tasks.create_task(load(token_file=clients_key))
                tasks.create_task(load(token=lambda: issuer.token(jti=str(next(numbers)))))
            await goes_on()
            write(key, "k1", "k2"), write(token, "t1", "t2")
            await eventually(
                lambda: "new value for the API key" in server.log and "for the token of pool" in server.log
            )
            write(clients_key, "k2"), write(workers_token, "t2"), write(secrets / "hub", "s2")
            old_token = issuer.token()
            assert await works(old_token)
            issuer.add_key()
            await goes_on()
            write(key, "k2"), write(token, "t2")
            await remote.connected(times=2)
            del issuer.keys[0]
            issuer.add_key()
            assert await works(issuer.token())
            await goes_on()
            is_over = True

        assert set(statuses) == {"SUCCESS"} and len(service.requests) == len(statuses)
        assert [service.requests[index]["X-Key"] for index in (0, -1)] == ["s1", "s2"]
        assert [await works(each) for each in ("k1", "k2", old_token)] == [False, True, False]
