"""Store rows with defaults for all that a test does not care about."""

from yukta.store.interface import Batch, RunRow


def run_row(number, status="SUCCESS", **fields):
    ended_at_ms = None if status in ("QUEUED", "RUNNING") else number + 1
    row = RunRow(f"r{number:06}", "shop", "greet", 1, status, number, ended_at_ms, None, None, None, None, None, b"{}")
    return row._replace(**fields)


def new_runs(*rows):
    return Batch(runs=[(row, b"null") for row in rows])
