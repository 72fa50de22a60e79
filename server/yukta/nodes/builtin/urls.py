"""URLs that are sent as they were written, since a signature may cover their spelling."""

import re
from urllib.parse import quote, urljoin

from yarl import URL

_NOT_IN_A_URL = re.compile(r"%(?![0-9A-Fa-f]{2})|[^A-Za-z0-9%._~!$&'()*+,;=:@/?-]+")


def parse_url(text: object, base: URL | None = None) -> URL | None:
    """None unless it is an HTTP URL. Only what a URL cannot hold is escaped, and the fragment is dropped."""
    if not isinstance(text, str):
        return None
    try:
        # `URL.join` would unescape the base's path.
        text = (text if base is None else urljoin(str(base), text)).partition("#")[0]
        url, written = URL(text), URL(text, encoded=True)
        if url.scheme not in ("http", "https") or not url.host or not url.port:
            return None
        path, query = _escape(written.raw_path), _escape(written.raw_query_string)
        if not query and text.endswith("?"):
            path += "?"  # The library leaves out an empty query.
        return URL.build(scheme=url.scheme, authority=url.raw_authority, path=path, query_string=query, encoded=True)
    except ValueError:
        return None


def _escape(text: str) -> str:
    return _NOT_IN_A_URL.sub(lambda match: quote(match[0], errors="surrogateescape"), text)
