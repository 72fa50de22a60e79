"""What each of libpq's parameters means here. It is obeyed, or it is refused by name."""

import getpass
import os
import random
import re
import socket
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlencode

from yukta.store.url import read_parameters, unusable

_CONNECT_TIMEOUT_S = 5
_LARGEST_INTEGER = 2**31 - 1
_TLS_VERSIONS = ("TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3")
_CHECKING_MODES = ("require", "verify-ca", "verify-full")
_CHOICES = {
    "sslmode": ("disable", "allow", "prefer", *_CHECKING_MODES),
    "sslnegotiation": ("postgres", "direct"),
    "ssl_min_protocol_version": _TLS_VERSIONS,
    "ssl_max_protocol_version": _TLS_VERSIONS,
    "gsslib": ("gssapi", "sspi"),
    "load_balance_hosts": ("disable", "random"),
    "target_session_attrs": ("any", "read-write", "primary", "prefer-standby"),
}
# The driver lacks these. It behaves as the values listed allow, and any other value is refused.
_FIXED = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "sslcertmode": ("allow",),
    "sslcompression": ("0",),
    "sslsni": ("1",),
    "replication": ("0", "false", "off", "no"),
    "min_protocol_version": ("3.0",),
    "max_protocol_version": ("3.0", "3.2", "latest"),
}
_UNSUPPORTED = re.compile(r"require_auth|requirepeer|requiressl|ssl|sslcrldir|sslkeylogfile|scram_\w+_key|oauth_\w+")
# With the name of the socket option and its largest value.
_TCP_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE" if hasattr(socket, "TCP_KEEPIDLE") else "TCP_KEEPALIVE", 32767),
    "keepalives_interval": ("TCP_KEEPINTVL", 32767),
    "keepalives_count": ("TCP_KEEPCNT", 127),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT", _LARGEST_INTEGER),
}


@dataclass(frozen=True, slots=True)
class Parameters:
    hosts: list[tuple[str | None, int]]
    """With None, the driver tries the usual sockets and localhost."""
    dsn: str = field(repr=False)
    """All that is left to the driver, which sends what it does not know to the server as a setting."""
    connect_timeout_s: float
    socket_options: list[tuple[int, int, int]]


def interpret(url: str) -> Parameters:
    """Raises StoreError for a URL that cannot work as it says."""
    given = read_parameters(url)
    _check_values(given)
    _check_tls(given)
    hosts = _take_hosts(given)
    if given.pop("load_balance_hosts", None) == "random":
        random.shuffle(hosts)
    if given.get("target_session_attrs") not in ("read-write", "primary"):
        # Every server writes, so of several hosts only the primary will do.
        given["target_session_attrs"] = "read-write" if len(hosts) > 1 else "any"
    given.setdefault("application_name", given.pop("fallback_application_name", "yukta"))
    if given.get("client_encoding") == "auto":
        del given["client_encoding"]
    if "user" not in given:
        try:
            given["user"] = getpass.getuser()
        except (KeyError, OSError):
            raise unusable("user", "is needed, as this process's user has no name") from None
    timeout_s = _take_integer(given, "connect_timeout", _CONNECT_TIMEOUT_S)
    socket_options = _take_socket_options(given)
    dsn = f"postgresql://?{urlencode(given)}"
    return Parameters(hosts, dsn, timeout_s if timeout_s > 0 else _LARGEST_INTEGER, socket_options)


def _check_values(given: dict[str, str]) -> None:
    # The driver also takes these with an underscore.
    for name, mark in (("sslmode", "-"), ("ssl_min_protocol_version", "."), ("ssl_max_protocol_version", ".")):
        if name in given:
            given[name] = given[name].replace("_", mark)
    for name, value in list(given.items()):
        if _UNSUPPORTED.fullmatch(name):
            raise unusable(name, "is not supported")
        if name in _FIXED and given.pop(name) not in _FIXED[name]:
            raise unusable(name, f"is supported only as {' or '.join(_FIXED[name])}")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise unusable(name, f"must be one of {', '.join(_CHOICES[name])}")


def _check_tls(given: dict[str, str]) -> None:
    """It loads the files as the driver will for each connection, whose errors would name none of them."""
    if given.get("sslrootcert") == "system":
        if given.setdefault("sslmode", "verify-full") != "verify-full":
            raise unusable("sslmode", "must be verify-full with sslrootcert=system")
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise unusable("sslrootcert", "finds no file with the system's authorities: set SSL_CERT_FILE")
        given["sslrootcert"] = bundle
    mode = given.get("sslmode", "prefer")
    if given.get("sslnegotiation") == "direct" and mode not in _CHECKING_MODES:
        raise unusable("sslnegotiation", "can be direct only with sslmode require, verify-ca or verify-full")
    if mode.startswith("verify"):
        given.setdefault("sslrootcert", os.path.expanduser("~/.postgresql/root.crt"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in ("sslrootcert", "sslcrl"):
        if name in given and mode in _CHECKING_MODES:
            try:
                context.load_verify_locations(given[name])
            except OSError as error:
                raise unusable(name, f"must name a PEM file that can be read ({error.strerror})") from None
    if "sslcert" in given and mode != "disable":
        usual_key = os.path.expanduser("~/.postgresql/postgresql.key")
        key = given.get("sslkey", usual_key if os.path.exists(usual_key) else None)
        try:
            context.load_cert_chain(given["sslcert"], key, lambda: given.get("sslpassword", ""))
        except (OSError, ValueError) as error:
            raise unusable("sslcert", f"cannot be loaded with sslkey and sslpassword ({error})") from None


def _take_hosts(given: dict[str, str]) -> list[tuple[str | None, int]]:
    if "hostaddr" in given and "host" in given:
        raise unusable("hostaddr", "is supported only in place of a host")
    hosts = (given.pop("host", "") or given.pop("hostaddr", "")).split(",")
    ports = [port or "5432" for port in given.pop("port", "").split(",")]
    if any(host.startswith("@") for host in hosts):
        raise unusable("host", "cannot be an abstract socket")
    if len(ports) not in (1, len(hosts)):
        raise unusable("port", "must have one number, or one for each host")
    if not all(re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536 for port in ports):
        raise unusable("port", "must be from 1 to 65535")
    return [(host or None, int(ports[index % len(ports)])) for index, host in enumerate(hosts)]


def _take_socket_options(given: dict[str, str]) -> list[tuple[int, int, int]]:
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, int(_take_integer(given, "keepalives", 1) != 0))]
    for name, (option, largest) in _TCP_OPTIONS.items():
        if name == "tcp_user_timeout" and not given.get(name, "0").isdecimal():
            continue  # With a unit, it is the server's setting of that name.
        value = _take_integer(given, name, 0, largest)
        if value > 0 and hasattr(socket, option):  # As in libpq, 0 is the system's default.
            options.append((socket.IPPROTO_TCP, getattr(socket, option), value))
    return options


def _take_integer(given: dict[str, str], name: str, default: int, largest: int = _LARGEST_INTEGER) -> int:
    text = given.pop(name, str(default)).strip()
    if not re.fullmatch(r"-?[0-9]{1,10}", text) or int(text) > largest:
        raise unusable(name, f"must be a whole number up to {largest}")
    return int(text)
