"""The token that `yukta login` got for one server, in a file that only its user can read."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from yukta.client import Client, Unauthorized
from yukta.client.answers import SignedIn
from yukta.contracts.errors import BadInput

_EARLY_S = 60


class SavedLogin:
    def __init__(self, url: str, connect: Callable[[], Client]) -> None:
        self._url, self._connect = url.rstrip("/"), connect

    @cached_property
    def _file(self) -> Path:
        from platformdirs import user_config_path

        return user_config_path("yukta") / f"login-{hashlib.sha256(self._url.encode()).hexdigest()[:16]}.json"

    def token(self) -> str | None:
        """It is renewed shortly before it expires."""
        try:
            saved = json.loads(self._file.read_text())
        except (OSError, ValueError):
            return None
        if time.time() > saved["renewAt"] and saved["refreshToken"]:
            with suppress(Unauthorized):
                signed_in = self._connect().sign_in({name: saved[name] for name in ("issuer", "refreshToken")})
                self.save(saved["issuer"], signed_in)
                return signed_in["token"]
        return str(saved["token"])

    def save(self, issuer: str, signed_in: SignedIn) -> None:
        lasts_s = signed_in["expiresInSeconds"]
        saved = {**signed_in, "issuer": issuer, "renewAt": time.time() + max(lasts_s - _EARLY_S, lasts_s / 2)}
        unfinished = self._file.with_suffix(f".{os.getpid()}")
        try:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            unfinished.touch(0o600)
            unfinished.write_text(json.dumps(saved))
            unfinished.replace(self._file)
        except OSError as error:
            raise BadInput.at(str(self._file), f"cannot save the sign-in: {error.strerror}") from None

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
