"""The filter in front of the read for an Idempotency-Key never calls a used key new."""

import asyncio

from tests.support.rows import new_runs, run_row
from tests.support.server import eventually
from yukta.runtime import seen_keys
from yukta.store.interface import Batch


async def test_it_knows_stored_and_uncommitted_keys_and_forgets_deleted_ones(store, monkeypatch):
    monkeypatch.setattr(seen_keys, "_PAGE", 3)
    monkeypatch.setattr(seen_keys, "_RENEW_AFTER", 50)
    rows = [run_row(number, idempotency_key=f"ключ {number}") for number in range(10)]
    await store.commit(1, 1, new_runs(*rows))
    seen, numbers = seen_keys.SeenKeys(store, lambda: ["uncommitted"]), iter(range(10**6))
    filling = asyncio.create_task(seen.run())
    assert not seen.is_new("first")
    await eventually(lambda: seen.is_new(f"new {next(numbers)}"))
    assert not any(seen.is_new(key) for key in ["uncommitted", *(row.idempotency_key for row in rows)])
    assert [seen.is_new("twice"), seen.is_new("twice")] == [True, False]

    await store.commit(1, 2, Batch(deleted_runs=[rows[0].id]))
    old = seen._whole
    await eventually(lambda: seen.is_new(f"new {next(numbers)}") and seen._whole is not old, interval_s=0)
    assert [seen.is_new(row.idempotency_key) for row in rows[:2]] == [True, False]
    filling.cancel()
