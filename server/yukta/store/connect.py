"""Chooses the database."""

import re
from pathlib import Path

from yukta.store.interface import Store, StoreError
from yukta.store.postgres import PostgresStore
from yukta.store.sqlite import SqliteStore

_HOST = r"(\[[^\]/@]+\]|[^\[\]:,/?#@]*)(:[0-9]{1,5})?"
# Strict about where `@` may stand: a password with a bare `/` would be taken for a host, and shown in errors.
_POSTGRES_URL = re.compile(rf"postgres(ql)?://([^/?#@]*@)?{_HOST}(,{_HOST})*(/[^?#@]*)?(\?([^=#@]+=[^#]*)?)?")


async def open_store(database_url: str | None, data_dir: Path) -> Store:
    """PostgreSQL if there is a URL, else SQLite in `data_dir`.

    Nothing connects until it is used, so a server can start while its database is away. Raises StoreError for a
    URL or a folder that can never work.
    """
    if database_url:
        if not _POSTGRES_URL.fullmatch(database_url.strip()):
            raise StoreError(
                "yukta.database.url must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @, /, ? or # in the password percent-encoded"
            )
        return PostgresStore(database_url.strip())
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"the data directory {data_dir} cannot be created: {error.strerror}") from None
    return SqliteStore(data_dir)
