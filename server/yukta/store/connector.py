"""Opens a connection to the first of a URL's hosts that will do."""

import asyncio
import socket
import ssl
from typing import Any

import asyncpg

from yukta.store.interface import StoreUnavailable
from yukta.store.parameters import interpret

FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)


class Connection(asyncpg.Connection):
    def __init__(self, protocol: Any, transport: asyncio.Transport, *others: Any) -> None:
        super().__init__(protocol, transport, *others)
        self.socket = transport.get_extra_info("socket")
        self.skipped_replication = False
        """A commit's wait for the synchronous replica was cancelled. PostgreSQL only warns, and reports success."""

    def hear(self, _: object, message: asyncpg.PostgresLogMessage) -> None:
        # The text is translated, and the code is that of any warning.
        if message.as_dict().get("server_source_function") == "SyncRepWaitForLSN":
            self.skipped_replication = True


class Connector:
    def __init__(self, url: str) -> None:
        self._parameters = interpret(url)
        self._first = 0

    async def connect(self) -> Connection:
        """It begins after the last host that failed: a caller's deadline may be too short to get past a silent one."""
        hosts, first, causes = self._parameters.hosts, self._first, {}
        for index in (*range(first, len(hosts)), *range(first)):
            host, port = hosts[index]
            try:
                connection = await self._connect_to(host, port)
            except BaseException as error:
                if self._first == index:
                    self._first = (index + 1) % len(hosts)
                if not isinstance(error, (*FAILURES, ValueError)):
                    raise
                causes[index] = f"{host or 'localhost'}:{port}: {_cause(error)}" if len(hosts) > 1 else _cause(error)
            else:
                self._first = index
                return connection
        raise StoreUnavailable("; ".join(cause for _, cause in sorted(causes.items())))

    async def _connect_to(self, host: str | None, port: int) -> Connection:
        # With no statement cache every statement is unnamed, as PgBouncer's transaction mode needs.
        connection = await asyncpg.connect(
            self._parameters.dsn,
            host=host,
            port=port,
            timeout=self._parameters.connect_timeout_s,
            statement_cache_size=0,
            connection_class=Connection,
        )
        try:
            connection.add_log_listener(connection.hear)
            if connection.socket.family != socket.AF_UNIX:
                for option in self._parameters.socket_options:
                    connection.socket.setsockopt(*option)
        except BaseException:
            connection.terminate()
            raise
        return connection


def _cause(error: BaseException) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"PostgreSQL's certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS with PostgreSQL failed: {error}"
        case TimeoutError():
            return "PostgreSQL did not answer in time"
        case asyncpg.TargetServerAttributeNotMatched():
            return "PostgreSQL is a standby, or read-only"
        case asyncpg.PostgresError():
            return f"PostgreSQL refuses the connection: {error.args[0]}"
        case ValueError():
            # The driver's text may quote the password.
            return "yukta.database.url has a host, user or password that is not valid"
        case _:
            return f"the connection to PostgreSQL failed: {error}"
