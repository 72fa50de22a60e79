"""Logs and counts the clients and workers that were refused."""

import logging
import time

from yukta.api.auth.access import WrongKey
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.contracts.errors import YuktaError
from yukta.metrics import Metrics

log = logging.getLogger(__name__)

QUIET_S = 10


class RefusalLog:
    """Logs each kind of refusal at most every `QUIET_S`, so that a stranger can neither fill the log nor hide one."""

    def __init__(self, metrics: Metrics) -> None:
        self._counters = {WrongKey: metrics.wrong_keys, TooManyWrongKeys: metrics.throttled_keys}
        self._quiet_until: dict[type[YuktaError], float] = {}

    def add(self, who: str, error: YuktaError) -> None:
        kind, now_s = type(error), time.monotonic()
        if counter := self._counters.get(kind):
            counter.inc()
        if now_s >= self._quiet_until.get(kind, 0):
            self._quiet_until[kind] = now_s + QUIET_S
            log.warning("Refused %s: %s", who, error)
