"""The proxy of HTTP nodes: `yukta.egress.proxy`."""

from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import unquote

from yarl import URL

from yukta.nodes.egress import HostList


class Proxy:
    """Its `url` has no credentials, so no error of the client library can quote them."""

    def __init__(self, url: str, direct_hosts: Sequence[str]) -> None:
        parsed = URL(url)
        self.url = parsed.origin()
        self.headers: dict[str, str] = {}
        self.secrets: tuple[str, ...] = ()
        if parsed.raw_user or parsed.raw_password:
            user, password = (
                unquote(part or "", errors="surrogateescape") for part in (parsed.raw_user, parsed.raw_password)
            )
            credentials = b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
            self.headers["Proxy-Authorization"] = f"Basic {credentials}"
            self.secrets = (credentials, password or user)
        self._direct = HostList(direct_hosts)

    def serves(self, url: URL) -> bool:
        return not self._direct.has(url.raw_host or "", url.port)
