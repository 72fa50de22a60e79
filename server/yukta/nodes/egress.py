"""Which hosts a node may call: `yukta.egress.allowed-hosts`."""

import re
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult

from yukta.nodes.places import Claimant, time_limit
from yukta.workflow.protocol import NodeError

SETTING = "yukta.egress.allowed-hosts"

# These are not link-local, but give out a cloud's credentials too.
_METADATA_ADDRESSES = frozenset(
    ip_address(text)
    for text in (
        "fd00:ec2::254",  # EC2
        "fd00:ec2::23",  # EKS Pod Identity
        "fd20:ce::254",  # Google
        "100.100.100.200",  # Alibaba
        "168.63.129.16",  # Azure
        "fd00:a9fe:a9fe::1",  # Linode
        "fd00:42::42",  # Scaleway
        "fd00:c1::a9fe:a9fe",  # Oracle
    )
)
# Only a cloud's own resolver knows these, and a proxy may run in another cloud than this process.
_METADATA_NAMES = re.compile(r"metadata(\.google\.internal|\.goog|\.tencentyun\.com)?|instance-data(\..*\.internal)?")
_LOOK_UP_S = 2
_NAT64 = IPv6Network("64:ff9b::/96")
_NAME = re.compile(r"[A-Za-z0-9_.-]+")


class EgressRefused(NodeError):
    def __init__(self, host: str, reason: str) -> None:
        super().__init__(f"{host} {reason}")
        self.host = host
        self.reason = reason


class HostList:
    """Entries as for `EgressPolicy`, and also `.domain` and networks, which the variable `NO_PROXY` often has."""

    def __init__(self, entries: Sequence[str]) -> None:
        self._networks = [ip_network(text.strip(), strict=False) for text in entries if "/" in text]
        self._entries = [_entry(re.sub(r"^\.", "*.", text.strip())) for text in entries if "/" not in text]

    def has(self, host: str, port: int | None) -> bool:
        name, address = _canonical(host), _address(host)
        if address is not None and any(address in network for network in self._networks):
            return True
        return any(_matches(pattern, name) for pattern, only_port in self._entries if only_port in (None, port))


class EgressPolicy:
    """An entry is a host, `host:port`, `*.domain` or `*`. None allows any host, and an empty list none."""

    def __init__(self, allowed_hosts: Sequence[str] | None) -> None:
        self._entries = [_entry(text.strip()) for text in (["*"] if allowed_hosts is None else allowed_hosts)]

    def check_host(self, host: str, port: int | None) -> None:
        # A resolver stops reading at a NUL, so `b.test\0.a.test` would pass as `*.a.test` and be dialled as `b.test`.
        if not _NAME.fullmatch(host) and _address(host) is None:
            raise EgressRefused(ascii(host), "is not a host name or an address")
        name = _canonical(host)
        if not any(_matches(pattern, name) for pattern in self._patterns(port)):
            raise EgressRefused(host, f"is not in {SETTING}")
        self.check_address(host, host, port)

    def check_address(self, host: str, address_text: str, port: int | None) -> None:
        """A link-local address must itself be listed: whoever controls a name can point it anywhere."""
        address = _address(address_text)
        guarded = address is not None and (address.is_link_local or address in _METADATA_ADDRESSES)
        if guarded and str(address) not in self._patterns(port):
            raise EgressRefused(host, f"has a link-local or metadata address, which must itself be listed in {SETTING}")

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

    async def check_for_proxy(self, host: str, port: int, claimant: Claimant) -> None:
        """A proxy looks the name up itself. One that is unknown here passes: often only the proxy has outside DNS."""
        try:
            async with time_limit(claimant, _LOOK_UP_S):
                await self.resolve(host, port, socket.AF_UNSPEC)
        except OSError:
            if _METADATA_NAMES.fullmatch(_canonical(host)):
                raise EgressRefused(host, "is the name of a cloud's metadata service") from None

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
    try:
        if ":" not in host:  # inet_aton alone would ignore whatever follows a space.
            return IPv4Address(socket.inet_aton(host.rstrip("."))) if _NAME.fullmatch(host) else None
        address = IPv6Address(host.strip("[]").partition("%")[0])
    except (OSError, ValueError):
        return None
    return IPv4Address(address.packed[-4:]) if address.ipv4_mapped or address in _NAT64 else address
