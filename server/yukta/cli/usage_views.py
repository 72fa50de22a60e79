"""What sessions, keys and throttles use, as text."""

from collections.abc import Sequence

from yukta.cli.output import note, print_table
from yukta.cli.times import relative
from yukta.client.answers import Holding, KeyUsage, Throttle, Usage
from yukta.contracts.sizes import about_size

_RUNS = ["SESSION", "WORKFLOW", "RUNNING", "QUEUED", "CAP", "PARKED"]
_SHARES = ["LOAD", "CORES", "CPU (S)", "MEMORY", "STORED", "ATTEMPTS", "CHILDREN", "HOLDS", "WAITS FOR"]


def print_usage(usages: Sequence[Usage]) -> None:
    rows = []
    for used in usages:
        cap = "held" if used["held"] else used["cap"] or None
        runs = [used["sessionId"], used["workflowId"], used["running"], used["queued"], cap, used.get("parked")]
        rows.append([*runs, *_shares(used)])
    print_table(_RUNS + _SHARES, rows, "Nothing is running or queued. --sort load lists idle sessions too.")
    if loaded := [used for used in usages if used.get("load")]:
        heaviest = max(loaded, key=lambda used: used["load"])
        note(f"Heaviest: {heaviest['sessionId']}, with {_load(heaviest)}.")


def print_key_usage(usages: Sequence[KeyUsage]) -> None:
    rows = ([used["key"], _load(used), *_cpu(used), *_holdings(used["resources"])] for used in usages)
    print_table(["KEY", "LOAD", "CORES", "CPU (S)", "HOLDS", "WAITS FOR"], rows, "No key's use is known to this key.")


def print_throttles(throttles: Sequence[Throttle]) -> None:
    rows = (
        [each["name"], each["inFlight"], each["limit"] or None, each["waiting"], each["keys"], _state(each)]
        for each in throttles
    )
    print_table(["THROTTLE", "IN FLIGHT", "LIMIT", "WAITING", "KEYS", "STATE"], rows, "The limits define no throttle.")


def _state(throttle: Throttle) -> str:
    if throttle["held"]:
        return "on hold"
    if until := throttle["pausedUntil"]:
        return f"{'paused' if throttle['keys'] is None else 'a key is paused'} until {until} ({relative(until)})"
    return "open"


def _shares(used: Usage) -> list[object]:
    if "load" not in used:
        return [None] * len(_SHARES)
    sizes = _size(used["memoryBytes"], used["maxMemoryBytes"]), _size(used["storedBytes"], used["maxStoredBytes"])
    return [_load(used), *_cpu(used), *sizes, used["attempts"], used["children"], *_holdings(used["resources"])]


def _load(used: Usage | KeyUsage) -> str | None:
    return used["loadOf"] and f"{used['load']:.0%} of {used['loadOf']}"


def _cpu(used: Usage | KeyUsage) -> list[str]:
    return [f"{used['cpuCores']:.2f}", f"{used['cpuSeconds']:.1f}"]


def _size(size_bytes: int, most_bytes: int) -> str:
    return about_size(size_bytes) + (f" of {about_size(most_bytes)}" if most_bytes else "")


def _holdings(resources: Sequence[Holding]) -> list[list[str]]:
    """Memory that is held has a column of its own."""
    return [
        [f"{each['held']} {each['name']}" for each in resources if each["held"] and each["name"] != "memory"],
        [f"{each['name']} ({each['waiting']})" for each in resources if each["waiting"]],
    ]
