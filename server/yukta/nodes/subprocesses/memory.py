"""Measures and limits memory. Without Linux's /proc, nothing is measured."""

import os
import re
import resource
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NO_LIMIT_BYTES = 2**60
"""Cgroup v1 writes "no limit" as a number above this."""
_INHERITED_DATA_LIMIT = resource.getrlimit(resource.RLIMIT_DATA)
# Pages of files are left out: the kernel drops those before it kills anything.
_UNRECLAIMABLE = re.compile(rb"^(?:anon|total_rss) (\d+)$", re.MULTILINE)
_RESIDENT = re.compile(rb"^(?:Rss|Pss_)(?:Anon|Shmem):\s+(\d+) kB", re.MULTILINE)


class Container(NamedTuple):
    limit_bytes: int
    folder: Path

    def used_bytes(self) -> int:
        return sum(map(int, _UNRECLAIMABLE.findall(_read(self.folder / "memory.stat"))))


def find_container(
    membership: Path = Path("/proc/self/cgroup"), mount: Path = Path("/sys/fs/cgroup")
) -> Container | None:
    """Of this process's cgroup and those above, the one with the lowest limit. It may see only its own, as the root."""
    found = []
    for line in _read(membership).decode().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root, file = mount, "memory.max"
        elif "memory" in controllers.split(","):
            root, file = mount / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = Path(path.lstrip("/"))
        found += [(_read(root / folder / file).strip(), root / folder) for folder in (group, *group.parents)]
    limited = (Container(int(text), folder) for text, folder in found if text.isdigit() and int(text) < _NO_LIMIT_BYTES)
    return min(limited, default=None)


def container_limit_bytes() -> int | None:
    container = find_container()
    return None if container is None else container.limit_bytes


def be_killed_first() -> None:
    """Make this process the kernel's first choice when memory runs out."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def limit_data(max_bytes: int) -> None:
    """Refuse this process an allocation past that, or past the limit that it was started with."""
    soft, hard = _INHERITED_DATA_LIMIT
    resource.setrlimit(
        resource.RLIMIT_DATA, (max_bytes if soft == resource.RLIM_INFINITY else min(max_bytes, soft), hard)
    )


def own_bytes() -> int:
    return _bytes_in("status", [os.getpid()])


def bytes_by_session(leaders: Collection[int], budget_bytes: int) -> dict[int, int]:
    """What each process holds, together with those that it started."""
    members: dict[int, list[int]] = {leader: [] for leader in leaders}
    with suppress(FileNotFoundError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError, KeyError):
                members[os.getsid(pid)].append(pid)
    sizes = {leader: _bytes_in("status", pids) for leader, pids in members.items()}
    if sum(sizes.values()) > budget_bytes:
        # Forks share pages. Counting those once is slow, so it is done only when it matters.
        for leader, pids in members.items():
            if len(pids) > 1:
                sizes[leader] = _bytes_in("smaps_rollup", pids) or sizes[leader]
    return sizes


def _bytes_in(file: str, pids: Iterable[int]) -> int:
    return 1024 * sum(int(kib) for pid in pids for kib in _RESIDENT.findall(_read(Path(f"/proc/{pid}/{file}"))))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
