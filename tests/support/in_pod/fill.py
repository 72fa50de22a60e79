"""Runs in the client pod: sends one start many times, as fast as it is answered, and prints the statuses' counts."""

import asyncio
import json
import os
import sys
from collections import Counter

import aiohttp

CONNECTIONS = 32


async def main(address, body, count):
    statuses, turns = Counter(), iter(range(count))

    async def converse(http):
        for _ in turns:
            async with http.post(f"http://{address}/api/workflow/start", json=body) as answer:
                await answer.read()
                statuses[answer.status] += 1

    async with aiohttp.ClientSession(headers={"X-API-Key": os.environ["YUKTA_TOKEN"]}) as http:
        await asyncio.gather(*(converse(http) for _ in range(CONNECTIONS)))
    return statuses


json.dump(asyncio.run(main(*json.load(sys.stdin))), sys.stdout)
