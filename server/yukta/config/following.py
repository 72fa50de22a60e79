"""Reads the grants again when the settings file changes."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from yukta.contracts.errors import BadInput
from yukta.contracts.grants import Grant
from yukta.contracts.settings import Settings

log = logging.getLogger(__name__)


class GrantsFile:
    def __init__(self, path: Path, load: Callable[[], Settings]) -> None:
        self._path, self._load = path, load
        self._stamp: tuple[int, int, int] | None = None

    def changed(self, in_force: Sequence[Grant]) -> Sequence[Grant] | None:
        if not self._path.is_file():
            return None
        try:
            stat = self._path.stat()
            before, self._stamp = self._stamp, (stat.st_ino, stat.st_ctime_ns, stat.st_size)
            if self._stamp == before or (grants := self._load().grants) == in_force:
                return None
        except (OSError, BadInput) as error:
            log.error("The grants stay as they are, since the settings cannot be read: %s", error)
            return None
        if not grants:  # A file that is being written looks the same.
            log.error("The grants stay as they are: with none, every session may use all, and that needs a restart")
            return None
        log.info("Loaded %d grants", len(grants))
        return grants
