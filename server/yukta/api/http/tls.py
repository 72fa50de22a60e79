"""A certificate that can be replaced while the server runs."""

import logging
import ssl
from pathlib import Path

from yukta.config.documents import read_text
from yukta.contracts.errors import BadInput

log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, cert_file: Path, key_file: Path) -> None:
        """Raises BadInput if the files are not a usable pair."""
        self._cert_file = cert_file
        self._key_file = key_file
        self._fault = ""
        self._contents = self._read()
        self._current = self.context = self._load()
        # A listener keeps its context for good, so each handshake is moved to the newest one.
        self.context.sni_callback = self._use_current

    def reload(self) -> None:
        """Files that are not a usable pair, as in the middle of a renewal, leave the last good one in use."""
        try:
            if (contents := self._read()) != self._contents:
                self._current, self._contents = self._load(), contents
                log.info("Loaded a new TLS certificate from %s", self._cert_file)
            self._fault = ""
        except BadInput as error:
            if str(error) != self._fault:
                log.warning("Keeping the previous TLS certificate: %s", error)
            self._fault = str(error)

    def _use_current(self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, context: object) -> None:
        connection.context = self._current

    def _read(self) -> tuple[str, str]:
        return read_text(self._cert_file), read_text(self._key_file)

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self._cert_file, self._key_file, password=lambda: "")
        except OSError as error:
            cause = f"{self._cert_file} and {self._key_file} are not a PEM certificate and its unencrypted key"
            raise BadInput.at("yukta.server.tls", f"{cause}: {error}") from None
        return context
