"""Loads the named statements in `sql/`."""

import re
from importlib.resources import files

from yukta.store.interface import RunRow

SQL_FOLDER = files("yukta.store") / "sql"
RUN_COLUMNS = ", ".join(RunRow._fields)


def load_statements(file_name: str) -> dict[str, str]:
    """Each begins with a `-- name:` line and a description."""
    _, *parts = re.split(r"^-- name: (\w+)\n(?:--.*\n)+", (SQL_FOLDER / file_name).read_text(), flags=re.MULTILINE)
    return {name: sql.strip().replace("{run}", RUN_COLUMNS) for name, sql in zip(parts[::2], parts[1::2], strict=True)}


SHARED = load_statements("shared.sql")
BOOTSTRAP = (SQL_FOLDER / "bootstrap.sql").read_text()
