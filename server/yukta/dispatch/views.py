"""Workers and pools as the API and the metrics show them."""

from collections import Counter

from yukta.contracts.times import format_time
from yukta.contracts.workers import WorkerState
from yukta.dispatch.dispatcher import Dispatcher
from yukta.dispatch.pool import Pool
from yukta.dispatch.worker import Worker
from yukta.metrics import Metrics


def worker_view(worker: Worker) -> dict[str, object]:
    present_state = WorkerState.DRAINING if worker.leaving else WorkerState.READY
    return {
        "workerId": worker.id,
        "name": worker.name,
        "pool": worker.pool,
        "state": WorkerState.AWAY if worker.outbox is None else present_state,
        "capacity": worker.capacity,
        "busy": worker.busy,
        "nodeTypes": sorted(worker.types),
        "joinTime": format_time(worker.joined_at_ms),
    }


def pool_views(dispatcher: Dispatcher) -> dict[str, dict[str, object]]:
    expected = Counter(dispatcher.expected.values())
    pools = dict.fromkeys(expected, Pool({})) | dispatcher.pools
    return {
        name: {
            "pool": name,
            "workers": len(pool.workers),
            "capacity": sum(worker.capacity for worker in pool.workers.values()),
            "busy": sum(worker.busy for worker in pool.workers.values()),
            "backlog": pool.backlog,
            "expected": expected[name],
        }
        for name, pool in pools.items()
    }


def show_workers(dispatcher: Dispatcher, metrics: Metrics) -> None:
    workers, pools = dispatcher.workers, dispatcher.pools
    metrics.workers.set_function(lambda: len(workers))
    metrics.worker_slots.set_function(lambda: sum(worker.free_slots for worker in workers.values()))
    metrics.worker_backlog.read = lambda: {name: pool.backlog for name, pool in pools.items()}
    metrics.pool_workers.read = lambda: {name: len(pool.workers) for name, pool in pools.items()}
