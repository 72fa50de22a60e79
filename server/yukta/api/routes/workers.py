"""Remote workers and their pools."""

from starlette.responses import Response

from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery, page, page_of_names
from yukta.api.routing import Routes
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.contracts.workers import PoolInfo, WorkerInfo
from yukta.dispatch.views import pool_views, worker_view

routes = Routes("workers")


@routes.add("GET", "/api/workers", Role.VIEWER, gives=Success[list[WorkerInfo]])
async def list_workers(call: Call, query: PageQuery) -> Response:
    """By pool and name. With grants, a key that is limited to some sessions sees only their pools."""
    pools = call.pools
    workers = {
        f"{worker.pool}\0{worker.name}\0{worker.id}": worker
        for worker in call.term.dispatcher.workers.values()
        if worker.pool in pools
    }
    names, next_cursor = page_of_names(sorted(workers), query)
    return page("Workers", [worker_view(workers[name]) for name in names], next_cursor)


@routes.add("GET", "/api/workers/pools", Role.VIEWER, gives=Success[list[PoolInfo]])
async def list_pools(call: Call, query: PageQuery) -> Response:
    """The pools that have a worker or a backlog. An autoscaler follows `busy` plus `backlog`."""
    pools = pool_views(call.term.dispatcher)
    names, next_cursor = page_of_names(sorted(filter(call.pools.__contains__, pools)), query)
    return page("Pools", [pools[name] for name in names], next_cursor)
