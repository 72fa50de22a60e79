"""The least that a durable start can do: plain ASGI, one row, group commit, and then 202."""

import asyncio
import json
import os
import uuid

import asyncpg
from pydantic import BaseModel


class Start(BaseModel):
    workflow: str
    input: dict


class GroupCommit:
    """One writer task; whatever arrives during a commit forms the next batch."""

    async def open(self):
        self.db = await asyncpg.connect(os.environ["DSN"])
        await self.db.execute("create table runs (id text primary key, workflow text not null, input jsonb not null)")
        self.pending, self.wake = [], asyncio.Event()
        self.task = asyncio.create_task(self.writer())

    def write(self, row):
        done = asyncio.get_running_loop().create_future()
        self.pending.append((row, done))
        self.wake.set()
        return done

    async def writer(self):
        while await self.wake.wait():
            self.wake.clear()
            batch, self.pending = self.pending, []
            columns = zip(*(row for row, _ in batch), strict=True)
            await self.db.execute(
                "insert into runs select * from unnest($1::text[], $2::text[], $3::jsonb[])", *columns
            )
            for _, done in batch:
                done.set_result(None)


store = GroupCommit()


async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        await store.open()
        for reply in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{reply}.complete"})
        return
    body, message = b"", {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
    start, run_id = Start.model_validate_json(body), str(uuid.uuid4())
    await store.write((run_id, start.workflow, json.dumps(start.input)))
    reply = b'{"id":"%s"}' % run_id.encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 202, "headers": headers})
    await send({"type": "http.response.body", "body": reply})
