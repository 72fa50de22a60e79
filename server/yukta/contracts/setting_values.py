"""The kinds of value that settings take, as people write them."""

import hmac
import re
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from yarl import URL

from yukta.contracts.base import Id
from yukta.contracts.durations import Duration
from yukta.contracts.limits import Count
from yukta.contracts.sizes import parse_size

DIGEST_PREFIX, POOL_PREFIX = "sha256:", "pool:"

_SHORTEST_LEASE = timedelta(seconds=1)


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def check_secret(text: str) -> str:
    """A key or token, without the white space that files and shells add around it."""
    secret = text.strip()
    if not secret:
        raise ValueError("it is empty")
    if not (secret.isascii() and secret.isprintable()):
        raise ValueError("it must be one line of ASCII text, because it travels in an HTTP header")
    if secret.startswith(DIGEST_PREFIX) and not re.fullmatch("[0-9a-fA-F]{64}", secret.removeprefix(DIGEST_PREFIX)):
        raise ValueError(f"{DIGEST_PREFIX} must be followed by 64 hexadecimal digits")
    return secret


def check_secrets(text: str) -> list[str]:
    """Those of a file, which holds the old and the new one during a rotation."""
    lines = list(filter(str.strip, text.splitlines())) or [""]
    if len(lines) > 2:
        raise ValueError(f"it has {len(lines)} lines, and may have two: the old value and the new")
    return list(dict.fromkeys(map(check_secret, lines)))


def token_for_pool(token: str, pool: str) -> str:
    """From the token that opens every pool, one that opens this alone."""
    return f"{POOL_PREFIX}{pool}:{hmac.digest(token.encode(), pool.encode(), 'sha256').hex()}"


def _check_lease(lease: timedelta) -> timedelta:
    if lease < _SHORTEST_LEASE:
        raise ValueError("a lease must last at least 1s")
    return lease


def _check_database_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not text.startswith(("postgresql://", "postgres://")):
        raise ValueError("expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE; leave it out to use SQLite")
    return SecretStr(text)


def _check_proxy_url(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    with suppress(ValueError):  # Its text may quote the password.
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and url.port and url.path_qs == "/" and not url.fragment:
            return SecretStr(text)
    raise ValueError("expected http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with / ? # in a password escaped")


def _check_networks(hosts: tuple[str, ...]) -> tuple[str, ...]:
    for host in hosts:
        if "/" in host:
            ip_network(host.strip(), strict=False)
    return hosts


def _check_path(value: object) -> object:
    if isinstance(value, str) and (not value or "\0" in value):
        raise ValueError("expected the path of a file")
    return value


Size = Annotated[int, BeforeValidator(lambda value: parse_size(value, most_gb=1))]
Memory = Annotated[int, BeforeValidator(lambda value: parse_size(value, most_gb=65_536))]
Port = Annotated[Count, Field(le=65535)]
Lease = Annotated[Duration, AfterValidator(_check_lease)]
File = Annotated[Path, BeforeValidator(_check_path)]
Secret = Annotated[SecretStr, AfterValidator(lambda secret: SecretStr(check_secret(secret.get_secret_value())))]
Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
Hosts = Annotated[Names, AfterValidator(_check_networks)]
ProxyUrl = Annotated[SecretStr, AfterValidator(_check_proxy_url)]
SessionIds = Annotated[tuple[Id, ...], BeforeValidator(_split_commas), Field(min_length=1)]
DatabaseUrl = Annotated[SecretStr, AfterValidator(_check_database_url)]
