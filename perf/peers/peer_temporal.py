"""Temporal dev server (SQLite); client and worker are this process. Steps are regular activities."""

import asyncio
import os
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from perf.peers.lab import HOST, free_port


@activity.defn
async def step(x: int) -> int:
    return x + 1


@workflow.defn
class Chain:
    @workflow.run
    async def run(self, steps: int) -> int:
        x = 0
        for _ in range(steps):
            x = await workflow.execute_activity(step, x, start_to_close_timeout=timedelta(seconds=30))
        return x


@workflow.defn
class Wait:
    signalled = False

    @workflow.run
    async def run(self, seconds: int) -> None:
        await (asyncio.sleep(seconds) if seconds else workflow.wait_condition(lambda: self.signalled))

    @workflow.signal
    def go(self) -> None:
        self.signalled = True


class Peer:
    has_limit, waits = False, True

    def __init__(self, variant):  # default | tuned | memory (tuned, not durable)
        self.variant, self.tuned = variant, variant != "default"

    async def start(self, lab):
        port = free_port()
        argv = [
            os.environ.get("TEMPORAL_BIN", "temporal"),
            "server",
            "start-dev",
            "--headless",
            "--ip",
            HOST,
            "--port",
            port,
            "--disable-config-file",
            "--dynamic-config-value",
            "frontend.enableServerVersionCheck=false",
        ]
        if self.variant != "memory":
            argv += ["--db-filename", lab.dir / "temporal.db"]
        if self.variant == "tuned":
            argv += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"]
        if self.tuned:
            for setting in (
                "system.enableActivityEagerExecution=true",
                "system.enableEagerWorkflowStart=true",
                "history.transferProcessorMaxPollRPS=2000",
            ):
                argv += ["--dynamic-config-value", setting]
        lab.spawn("server", argv, port, env={"TEMPORAL_VERSION_CHECK_DISABLED": "1"})
        await asyncio.sleep(1)
        self.client = await Client.connect(f"{HOST}:{port}")
        options = {}
        if self.tuned:
            from temporalio.worker import UnsandboxedWorkflowRunner

            options["workflow_runner"] = UnsandboxedWorkflowRunner()
        self.worker = Worker(self.client, task_queue="q", workflows=[Chain, Wait], activities=[step], **options)
        self.task = asyncio.create_task(self.worker.run())

    async def run(self, steps):
        result = await self.client.execute_workflow(
            Chain.run, steps, id=str(uuid.uuid4()), task_queue="q", request_eager_start=self.tuned
        )
        assert result == steps

    async def sleep(self, seconds):
        await self.await_signal(str(uuid.uuid4()), seconds)

    async def await_signal(self, name, seconds=0):
        await self.client.execute_workflow(Wait.run, seconds, id=name, task_queue="q", request_eager_start=self.tuned)

    async def signal(self, name):
        await self.client.get_workflow_handle(name).signal(Wait.go)

    async def stop(self):
        await self.worker.shutdown()
