"""The versions of the schema.

A migration is a file `sql/migrations/DATABASE/NNN_name.sql` that begins with `-- oldest reader: N`: the earliest
version whose release can still use the store afterwards. Migrations only add, so that number seldom moves, and a
rollback works.
"""

from collections.abc import Sequence
from typing import NamedTuple

from yukta.store.interface import SchemaTooNew
from yukta.store.statements import SQL_FOLDER


class Migration(NamedTuple):
    version: int
    oldest_reader: int
    script: str


def load_migrations(database: str) -> list[Migration]:
    migrations = []
    for file in (SQL_FOLDER / "migrations" / database).iterdir():
        script = file.read_text()
        oldest_reader = script.partition("\n")[0].removeprefix("-- oldest reader:")
        migrations.append(Migration(int(file.name.partition("_")[0]), int(oldest_reader), script))
    return sorted(migrations)


def pending_migrations(known: Sequence[Migration], stored_version: int, oldest_reader: int) -> list[Migration]:
    """Raises SchemaTooNew if this release may not use the store at all."""
    if known[-1].version < oldest_reader:
        raise SchemaTooNew(
            f"the store has schema version {stored_version}, which needs a release that knows version {oldest_reader} "
            f"or later, and this one knows {known[-1].version}: upgrade Yukta, or restore an earlier backup"
        )
    return [migration for migration in known if migration.version > stored_version]
