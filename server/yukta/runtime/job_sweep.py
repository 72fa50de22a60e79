"""Deletes the Jobs whose runs ended while no leader knew of them, and frees the permits of Jobs that are gone."""

import asyncio
from collections import Counter

from yukta.runtime.runs import Runs

_PERIOD_S = 60


async def keep_jobs(runs: Runs) -> None:
    jobs, permits = runs.host.jobs, runs.host.permits
    if jobs is None:  # Container steps have been turned off, and the server may no longer see their Jobs.
        for name in list(permits.with_jobs):
            permits.job_has_gone(name)
        return
    runs.host.metrics.container_jobs.read = lambda: Counter(
        each.standing.phase if not each.standing.is_over else "ended" for each in jobs.tracked.values()
    )
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(jobs.run())
        await jobs.listed()
        for name in permits.with_jobs.keys() - jobs.tracked.keys():
            permits.job_has_gone(name)
        while True:
            for run_id in list(jobs.by_run):
                if (run := await runs.find_stored(run_id)) is None or run.finished:
                    jobs.end_run(run_id)
            await asyncio.sleep(_PERIOD_S)
