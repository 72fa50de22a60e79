"""Logging for calls that are retried for as long as it takes."""

import logging

log = logging.getLogger("yukta.election")


class FailureLog:
    """Says when something starts to fail, when the cause changes, and when it works again."""

    def __init__(self, action: str) -> None:
        self._action = action
        self._cause: str | None = None

    def report(self, error: Exception) -> None:
        cause = str(error) or "no answer in time"
        if cause != self._cause:
            log.warning("Cannot %s, and will keep trying: %s", self._action, cause)
        self._cause = cause

    def clear(self) -> None:
        if self._cause is not None:
            log.info("Can %s again", self._action)
        self._cause = None
