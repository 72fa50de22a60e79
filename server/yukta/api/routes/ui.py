"""The web UI's files. They hold no data, so they need no key and a standby serves them too."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.responses import RedirectResponse, Response

from yukta.api.call import Call
from yukta.api.routing import Routes
from yukta.contracts.errors import NotFound

routes = Routes("ui", described=False)

_FOLDER = Path(__file__).parents[2] / "ui" / "static"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-cache",  # Ask each time, so that an upgrade never mixes old and new modules.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@routes.add("GET", "/", None, gives=str)
@routes.add("GET", "/ui", None, gives=str)
async def to_ui(call: Call) -> Response:
    """The address is relative, so it holds behind a proxy that adds a prefix."""
    return RedirectResponse("ui/")


@routes.add("GET", "/ui/", None, gives=str)
@routes.add("GET", "/ui/{name}", None, gives=str)
@routes.add("GET", "/ui/{folder}/{name}", None, gives=str)
async def ui_file(call: Call, folder: str = "", name: str = "index.html") -> Response:
    if (file := _files().get(f"{folder}/{name}" if folder else name)) is None:
        raise NotFound(f"there is no file {call.path}")
    content, etag = file
    headers = _HEADERS | {"ETag": etag}
    if etag.encode() in call.headers.get(b"if-none-match", b""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    """Each file's content and ETag. Requests are looked up here, so no path of theirs reaches the disk."""
    paths = [path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES]
    contents = {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}
    return {name: (content, f'"{hashlib.sha256(content).hexdigest()[:20]}"') for name, content in contents.items()}
