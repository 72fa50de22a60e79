"""Chooses the database."""

from pathlib import Path

from yukta.store.interface import Store, StoreError
from yukta.store.postgres import PostgresStore
from yukta.store.sqlite import SqliteStore, check_sqlite_version


async def open_store(database_url: str | None, data_dir: Path) -> Store:
    """PostgreSQL if there is a URL, else SQLite in `data_dir`.

    Nothing connects until it is used, so a server can start while its database is away. Raises StoreError for a
    URL, a folder or a SQLite that can never work.
    """
    if database_url:
        return PostgresStore(database_url.strip())
    check_sqlite_version()
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"the data directory {data_dir} cannot be created: {error.strerror}") from None
    return SqliteStore(data_dir)
