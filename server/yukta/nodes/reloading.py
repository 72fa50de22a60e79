"""Follows the files of users' node modules, for `yukta serve --reload`.

Python cannot unload a module, so the server starts afresh. Another process tries the change first: run as a program,
this file loads the modules and says what came of it.
"""

import asyncio
import json
import logging
import os
import site
import sys
import sysconfig
import time
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple, NoReturn

from yukta.contracts.errors import BadInput
from yukta.nodes.registry import NodeRegistry, load_registry

log = logging.getLogger(__name__)

_POLL_S = 0.3
_LOAD_TIMEOUT_S = 120
_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), str(Path(__file__).parents[1]))
)

_Stamps = dict[str, tuple[int, int, int]]


class _Outcome(NamedTuple):
    error: str | None
    files: list[str]


class Reloader:
    def __init__(self, modules: Sequence[str]) -> None:
        self._changed = self._cancelled = False
        self._modules = modules
        self._files: set[str] = set()
        self._broken = False
        self._stamps: _Stamps = {}

    @property
    def due(self) -> bool:
        """The modules have changed and they load, and nobody has asked the server to stop."""
        return self._changed and not self._cancelled

    def cancel(self) -> None:
        self._cancelled = True

    async def load(self) -> NodeRegistry:
        """If the modules have an error, this waits until it is mended, and then starts the program again."""
        began_ns = time.time_ns()
        registry, outcome = _load(self._modules)
        self._note(outcome, began_ns)
        if registry is None:
            log.error("The server starts when this is mended: %s", outcome.error)
            await self.until_changed()
            self.restart()
        return registry

    async def until_changed(self) -> None:
        while not self._changed:
            await asyncio.sleep(_POLL_S)
            stamps = await asyncio.to_thread(self._look)
            if stamps == self._stamps:
                continue
            _forget_bytecode(file for file in stamps if stamps[file] != self._stamps.get(file))
            self._stamps, began_ns = stamps, time.time_ns()
            self._note(outcome := await _load_elsewhere(self._modules), began_ns)
            if outcome.error:
                log.error("Not reloaded: %s", outcome.error)
            # A file that was saved again meanwhile has yet to be tried.
            self._changed = not outcome.error and self._look() == self._stamps
        log.info("The node modules have changed: reloading")

    def restart(self) -> NoReturn:
        """The process keeps its id, so a terminal or a supervisor can still stop it."""
        sys.stdout.flush()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])

    def _note(self, outcome: _Outcome, began_ns: int) -> None:
        self._broken = outcome.error is not None
        self._files = {*outcome.files, *(self._files if self._broken else ())}
        # A file that is new to the watch, and was saved while the modules loaded, counts as changed.
        self._stamps = {
            file: self._stamps.get(file, stamp)
            for file, stamp in self._look().items()
            if file in self._stamps or not began_ns <= stamp[0] <= time.time_ns()
        }

    def _look(self) -> _Stamps:
        files = set(self._files)
        if self._broken:  # What mends it may be a file that does not exist yet.
            folders = {*map(os.path.dirname, files), *filter(_is_users, map(os.path.abspath, sys.path))}
            for folder in map(Path, folders):
                files.update(map(str, (*folder.glob("[!.]*.py"), *folder.glob("*/__init__.py"))))
        stamps = {}
        for file in files:
            with suppress(OSError):
                stat = os.stat(file)
                stamps[file] = stat.st_ctime_ns, stat.st_ino, stat.st_size
        return stamps


def _is_users(path: str) -> bool:
    return not os.path.join(path, "").startswith(_LIBRARIES)


def _forget_bytecode(files: Iterable[str]) -> None:
    """Python takes a file for unchanged if it has the same size and was saved in the same second."""
    for file in files:
        with suppress(OSError):
            os.unlink(cache_from_source(file))


def _load(modules: Sequence[str]) -> tuple[NodeRegistry | None, _Outcome]:
    registry, error, before = None, None, set(sys.modules)
    files: list[object] = []
    try:
        registry = load_registry(modules)
    except BadInput as refusal:
        error = str(refusal)
        if cause := refusal.__cause__:  # A module that fails is not kept in sys.modules.
            files += (frame.filename for frame in traceback.extract_tb(cause.__traceback__))
            files.append(getattr(cause, "filename", None))
    files += (getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if name not in before)
    paths = (os.path.abspath(file) for file in files if isinstance(file, str) and file.endswith(".py"))
    return registry, _Outcome(error, list(filter(_is_users, paths)))


async def _load_elsewhere(modules: Sequence[str]) -> _Outcome:
    quiet = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, *modules, stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet
    )
    assert process.stdout is not None
    try:
        async with asyncio.timeout(_LOAD_TIMEOUT_S):
            if answer := await process.stdout.read():
                return _Outcome(*json.loads(answer))
            return _Outcome(f"loading the modules ends the process, with code {await process.wait()}", [])
    except TimeoutError:
        return _Outcome(f"loading the modules takes more than {_LOAD_TIMEOUT_S} s", [])
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _report(modules: Sequence[str]) -> None:
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # What the modules print is no part of the answer.
        json.dump(_load(modules)[1], answer)


if __name__ == "__main__":
    _report(sys.argv[1:])
