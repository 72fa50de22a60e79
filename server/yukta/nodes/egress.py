"""Which hosts a node may call: `yukta.egress.allowed-hosts`."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp.abc import AbstractResolver, ResolveResult

from yukta.nodes.protocol import NodeError

SETTING = "yukta.egress.allowed-hosts"

# The IPv6 twin of EC2's metadata address is not link-local, but gives out the same credentials.
_METADATA_ADDRESSES = frozenset({IPv6Address("fd00:ec2::254")})


class EgressRefused(NodeError):
    def __init__(self, host: str, reason: str) -> None:
        super().__init__(f"{host} {reason}")
        self.host = host
        self.reason = reason


class EgressPolicy:
    """An entry is a host, `host:port`, `*.domain` or `*`. None allows any host, and an empty list none."""

    def __init__(self, allowed_hosts: Sequence[str] | None) -> None:
        self._entries = [_entry(text.strip()) for text in (["*"] if allowed_hosts is None else allowed_hosts)]

    def check_host(self, host: str, port: int | None) -> None:
        name = _canonical(host)
        if not any(_matches(pattern, name) for pattern in self._patterns(port)):
            raise EgressRefused(host, f"is not in {SETTING}")
        self.check_address(host, host, port)

    def check_address(self, host: str, address_text: str, port: int | None) -> None:
        """A link-local address must itself be listed: whoever controls a name can point it anywhere."""
        address = _address(address_text)
        guarded = address is not None and (address.is_link_local or address in _METADATA_ADDRESSES)
        if guarded and str(address) not in self._patterns(port):
            raise EgressRefused(host, f"has a link-local address, which must itself be listed in {SETTING}")

    def _patterns(self, port: int | None) -> list[str]:
        return [pattern for pattern, only_port in self._entries if only_port in (None, port)]


class GuardedResolver(AbstractResolver):
    """Checks the very addresses that will be dialled, so that a name cannot change between check and use."""

    def __init__(self, policy: EgressPolicy, resolver: AbstractResolver) -> None:
        self._policy = policy
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await self._resolver.resolve(host, port, family)
        for result in results:
            self._policy.check_address(host, result["host"], port)
        return results

    async def close(self) -> None:
        await self._resolver.close()


def _entry(text: str) -> tuple[str, int | None]:
    host, _, port = text.rpartition(":")
    if host and port.isdecimal() and (":" not in host or host.endswith("]")):
        return _canonical(host), int(port)
    return _canonical(text), None


def _matches(pattern: str, name: str) -> bool:
    return pattern in ("*", name) or (pattern.startswith("*.") and name.endswith(pattern[1:]))


def _canonical(host: str) -> str:
    return str(_address(host) or host.lower().rstrip("."))


def _address(host: str) -> IPv4Address | IPv6Address | None:
    """Reads an address as the system would, which also takes forms such as `0x7f.1`."""
    text = host.strip("[]").partition("%")[0].rstrip(".")
    try:
        address = ip_address(text if ":" in text else socket.inet_aton(text))
    except (OSError, ValueError):
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
