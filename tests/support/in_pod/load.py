"""Runs in the client pod: starts runs at a steady rate over keep-alive connections, and never retries.

It prints each start's outcome as a line, and stops when its input is closed.
"""

import asyncio
import json
import os
import ssl
import sys
import time

import aiohttp

LONGEST_S = 300
ANSWER_S = 20


async def start(http, url, body):
    sent_at, connection = time.time(), {"reused": False}
    try:
        async with http.post(url, json=body, trace_request_ctx=connection) as answer:
            status, text = answer.status, await answer.text()
    except (aiohttp.ClientError, OSError) as error:
        status, text = None, repr(error)
    detail = json.loads(text)["data"]["executionId"] if status == 202 else text
    print(json.dumps([sent_at, time.time(), connection["reused"], status, detail]), flush=True)


async def note_reuse(_session, context, _parameters):
    context.trace_request_ctx["reused"] = True


async def main(address, body, per_second):
    authority = os.environ.get("SERVER_CA")
    url = f"{'https' if authority else 'http'}://{address}/api/workflow/start"
    trace = aiohttp.TraceConfig()
    trace.on_connection_reuseconn.append(note_reuse)
    http = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cadata=authority)),
        headers={"X-API-Key": os.environ["YUKTA_TOKEN"]},
        timeout=aiohttp.ClientTimeout(ANSWER_S),
        trace_configs=[trace],
    )
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_reader(sys.stdin, stopped.set)
    began = time.monotonic()
    async with http, asyncio.TaskGroup() as tasks:
        for number in range(LONGEST_S * per_second):
            await asyncio.sleep(began + number / per_second - time.monotonic())
            if stopped.is_set():
                break
            tasks.create_task(start(http, url, body))
        asyncio.get_running_loop().remove_reader(sys.stdin)


asyncio.run(main(*json.loads(sys.argv[1])))
