"""The services that the saga calls, in memory. It prints what it holds after each call."""

from typing import Any

from aiohttp import web


def shop(records: dict[str, Any]) -> web.Application:
    async def change(request: web.Request) -> web.Response:
        if request.method == "DELETE":
            records.pop(request.path, None)
        else:
            record = await request.json()
            if request.match_info["service"] == "shipments" and "address" not in record:
                raise web.HTTPUnprocessableEntity(text="the order has no address")
            records[request.path] = record
        print(request.method, request.path, "leaves", list(records), flush=True)
        return web.json_response(records.get(request.path))

    app = web.Application()
    app.add_routes([web.route(method, "/{service}/{order}", change) for method in ("PUT", "DELETE")])
    return app


if __name__ == "__main__":
    web.run_app(shop({}), host="127.0.0.1", port=9000)
