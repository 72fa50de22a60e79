"""Logs and counts the clients and workers that were refused."""

import logging
import time

from yukta.api.auth.access import WrongKey
from yukta.api.auth.request_rate import Throttled
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.contracts.errors import YuktaError
from yukta.metrics import Metrics

log = logging.getLogger(__name__)

QUIET_S = 10


class RefusalLog:
    """Logs each kind of refusal at most every `QUIET_S`, so that a stranger can neither fill the log nor hide one."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._counters = {WrongKey: metrics.wrong_keys, TooManyWrongKeys: metrics.throttled_keys}
        self._quiet_until: dict[object, float] = {}

    def add(self, who: str, error: YuktaError) -> None:
        if counter := self._counters.get(type(error)):
            counter.inc()
        self._log(type(error), who, error)

    def add_throttled(self, key_name: str, error: Throttled) -> None:
        """Only a known caller has a rate, so each can be a kind of its own."""
        self._metrics.throttled.inc()
        self._metrics.key_throttled[key_name,].inc()
        self._log(key_name, f"the key {key_name!r}", error)

    def _log(self, kind: object, who: str, error: YuktaError) -> None:
        now_s = time.monotonic()
        if now_s >= self._quiet_until.get(kind, 0):
            self._quiet_until = {each: until_s for each, until_s in self._quiet_until.items() if until_s > now_s}
            self._quiet_until[kind] = now_s + QUIET_S
            log.warning("Refused %s: %s", who, error)
