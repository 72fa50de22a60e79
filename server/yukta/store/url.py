"""Reads a libpq URL into its parameters. No message quotes a value, since a misplaced password may be one."""

import configparser
import os
import re
from urllib.parse import unquote, unquote_plus

from yukta.store.interface import StoreError

_HOST = r"(?:\[[^\]/@]+\]|[^\[\]:,/?#@]*)(?::[0-9]{0,5})?"
# Strict about where `@` may stand: a password with a bare `/` would be taken for a host, and shown in errors.
_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:/?#@]*)(?::(?P<password>[^/?#@]*))?@)?"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<dbname>[^?#@]*))?(?:\?(?P<query>[^=#@]+=[^#]*)?)?"
)
_HOST_AND_PORT = re.compile(r"(?:\[(.+)\]|([^:/]*))(?::([0-9]*))?")
_ALIASES = {
    ("ssl", "true"): ("sslmode", "require"),
    ("requiressl", "1"): ("sslmode", "require"),
    ("requiressl", "0"): ("sslmode", "prefer"),
}
# As in libpq, `sslmode` defaults to PGSSLMODE. The driver reads the variables of the other parameters that it is given.
_FROM_ENVIRONMENT = (
    "host hostaddr port user connect_timeout target_session_attrs load_balance_hosts "
    "sslmode sslnegotiation sslrootcert sslcrl sslcrldir sslcert sslkey sslcertmode sslsni "
    "ssl_min_protocol_version ssl_max_protocol_version channel_binding require_auth requirepeer gssencmode"
)


def unusable(name: str, reason: str) -> StoreError:
    return StoreError(f"yukta.database.url cannot be used: the parameter {name} {reason}")


def read_parameters(url: str) -> dict[str, str]:
    """The URL's own, then its service's, then the environment's. None is empty. `host` and `port` may be lists."""
    match = _URL.fullmatch(url)
    if not match or not all("=" in pair for pair in (match["query"] or "").split("&") if pair):
        raise StoreError(
            "yukta.database.url must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, "
            "with any @, /, ? or # in the password percent-encoded"
        )
    parts = {name: match[name] or "" for name in ("user", "password", "dbname")} | _split_hosts(match["hosts"])
    given = {name: unquote(value) for name, value in parts.items() if value}
    for name, value in _read_query(match["query"] or "").items():
        # Drivers disagree on which of the two counts, and a wrong guess would open another database.
        if given.setdefault(name, value) != value:
            raise unusable(name, "is given both before and after the ?, with different values")
    if service := given.pop("service", os.environ.get("PGSERVICE")):
        given = _read_service(service) | given
    parameters = _read_environment() | given
    parameters = _split_hosts(parameters.get("host", "")) | {k: v for k, v in parameters.items() if k != "host"}
    for name, value in parameters.items():
        if "\0" in name + value:
            raise unusable(name.replace("\0", "%00"), "contains %00")
    return {name: value for name, value in parameters.items() if value}


def _split_hosts(text: str) -> dict[str, str]:
    hosts, ports = [], []
    for each in text.split(","):
        match = _HOST_AND_PORT.fullmatch(each)  # A socket's folder or a bare IPv6 address does not match.
        hosts.append(match[1] or match[2] if match else each)
        ports.append(match[3] or "" if match else "")
    return {"host": ",".join(hosts), "port": ",".join(ports) if any(ports) else ""}


def _read_query(query: str) -> dict[str, str]:
    parameters = {}
    for pair in query.split("&"):
        name, _, value = map(unquote_plus, pair.partition("="))
        name, value = _ALIASES.get((name, value), (name, value))
        if value:
            parameters["dbname" if name == "database" else name] = value
    return parameters


def _read_service(service: str) -> dict[str, str]:
    path = os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")
    services = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        services.read(path)
        found = dict(services[service])
    except (configparser.Error, UnicodeError, KeyError):
        raise unusable("service", f"names no service that can be read from {path}") from None
    pairs = (_ALIASES.get(pair, pair) for pair in found.items())
    return {"dbname" if name == "database" else name: value for name, value in pairs if value}


def _read_environment() -> dict[str, str]:
    parameters = {"sslmode": "require"} if os.environ.get("PGREQUIRESSL") == "1" else {}
    for name in _FROM_ENVIRONMENT.split():
        variable = "PGCONNECT_TIMEOUT" if name == "connect_timeout" else f"PG{name.replace('_', '').upper()}"
        if value := os.environ.get(variable):
            parameters[name] = value
    return parameters
