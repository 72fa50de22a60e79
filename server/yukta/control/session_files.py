"""Keeps the sessions in step with a folder of JSON and YAML files, such as a mounted ConfigMap."""

import asyncio
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from yukta.contracts.errors import BadInput, Conflict, Refused
from yukta.control.session_source import SessionSource
from yukta.control.sessions import FILES, Sessions
from yukta.workflow.limits import printable

log = logging.getLogger(__name__)

_SUFFIXES = (".json", ".yaml", ".yml")
_PASSED_OVER = re.compile(r"\A\.|[\x00-\x1f\ud800-\udfff]")
"""Dot files are editors' and Kubernetes' own. A name that is not text could not be reported."""
_POLL_S = 1.0

_Stamp = tuple[int, int, int]


@dataclass(slots=True)
class _File:
    stamp: _Stamp
    session_id: str | None = None
    problem: str | None = None
    waits_for: str | None = None
    """The file that already defines its session."""


class SessionFiles:
    def __init__(self, folder: Path | None, sessions: Sessions) -> None:
        self._folder = folder
        self._sessions = sessions
        self._files: dict[str, _File] = {}
        self._folder_problem: str | None = None
        self._settled = False

    @property
    def problems(self) -> dict[str, str]:
        """By file name. The session of a bad file keeps its last good version."""
        problems = {name: file.problem for name, file in self._files.items() if file.problem}
        return {".": self._folder_problem, **problems} if self._folder_problem else problems

    def grants_changed(self) -> None:
        """A file that was refused may be in order now."""
        for file in self._files.values():
            file.stamp = (0, 0, 0) if file.problem else file.stamp

    async def watch(self) -> None:
        while self._folder is not None:
            await asyncio.sleep(_POLL_S)
            await self.synchronize()

    async def synchronize(self) -> None:
        if self._folder is None:
            return
        try:
            stamps = _stamps(self._folder)
        except OSError as error:
            if self._folder_problem is None:
                log.error("Cannot read the sessions folder; its sessions stay as they are: %s", error)
            self._folder_problem = f"cannot read the folder: {error.strerror}"
            return
        self._folder_problem = None
        with suppress(Refused):  # The store is away; what was not applied is tried again at the next poll.
            if not self._settled or stamps != {name: file.stamp for name, file in self._files.items()}:
                await self._catch_up(self._folder, stamps)
            await self._sessions.delete_retired()

    async def _catch_up(self, folder: Path, stamps: dict[str, _Stamp]) -> None:
        self._settled = False
        self._files = {name: file for name, file in self._files.items() if stamps.get(name) == file.stamp}
        owners = {session.file for session in self._sessions.stored.values()}
        # Files that own a session go first, so that a copy cannot take it from them. A copy's name is the longer.
        for name in sorted(stamps, key=lambda name: (name not in owners, len(name), name)):
            if name not in self._files or self._files[name].waits_for:
                self._files[name] = await self._apply(folder / name, name, _File(stamps[name]))
        for session_id, session in self._sessions.stored.items():
            file = self._files.get(session.file or "")
            if session.file:
                session.retiring = file is None or file.session_id not in (None, session_id)
                self._sessions.retiring.update([session_id] * session.retiring)
        self._settled = True

    async def _apply(self, path: Path, name: str, file: _File) -> _File:
        in_thread = self._sessions.compiling.in_thread
        try:
            source = await in_thread(FILES, partial(SessionSource, path))
            document = await in_thread(FILES, source.session)
            owner = self._sessions.stored.get(document.session_id)
            rival = self._files.get(owner.file) if owner and owner.file and owner.file != name else None
            if owner and rival and rival.session_id in (None, document.session_id):
                file.waits_for = owner.file
                raise Conflict(f"session {document.session_id!r} is already defined by {owner.file!r}")
            try:
                session = await self._sessions.apply(document, f"file:{name}", name)
            except BadInput as error:
                raise BadInput(await in_thread(FILES, partial(source.placed, error.problems))) from None
            file.session_id = document.session_id
            if warnings := self._sessions.warnings(session.definition.plans.values(), document.session_id):
                for warning in await in_thread(FILES, partial(source.placed, warnings)):
                    log.warning("The session file %s is applied, but check %s", name, printable(str(warning), 2000))
        except (BadInput, Conflict) as error:
            file.problem = printable(str(error), 2000)
            log.error("The session file %s is not applied: %s", name, file.problem)
        return file


def _stamps(folder: Path) -> dict[str, _Stamp]:
    stamps = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(_SUFFIXES) and not _PASSED_OVER.search(entry.name):
                with suppress(FileNotFoundError):
                    stamps[entry.name] = _stamp(entry)
    return stamps


def _stamp(entry: os.DirEntry[str]) -> _Stamp:
    try:
        stat = entry.stat()
    except FileNotFoundError:
        raise
    except OSError:  # A link that cannot be followed is that file's problem, not the folder's.
        stat = entry.stat(follow_symlinks=False)
    # Unlike the time of modification, this one also moves when permissions are mended or `cp -p` overwrites the file.
    return stat.st_ino, stat.st_ctime_ns, stat.st_size
