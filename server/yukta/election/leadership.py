"""A server's life: stand by, lead for a term, and stand by again.

The lease says who should lead; the epoch in the store says who may write. A term ends only when this server sees
another holder or a raised epoch, never because something is silent.
"""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NoReturn

from yukta.contracts.errors import first_cause
from yukta.contracts.settings import Settings
from yukta.control.services import Services
from yukta.election.campaign import Campaign, Deposed, Timing
from yukta.election.connect import Election, open_election
from yukta.election.elector import HEARTBEAT_S
from yukta.election.failure_log import FailureLog
from yukta.election.handover import Handover
from yukta.election.peers import HttpPeers
from yukta.election.routing import keep_labels
from yukta.eventloop.waiters import wake
from yukta.store.interface import Fenced, SharedStore, Store, StoreUnavailable
from yukta.term import Term

log = logging.getLogger(__name__)


class Leadership:
    def __init__(self, settings: Settings, store: Store, services: Services, peers: HttpPeers) -> None:
        self.peers = peers
        self._settings = settings
        self._store = store
        self._services = services
        self._timing = Timing(settings.ha.lease.total_seconds())
        self._stopping = asyncio.Event()
        self._role_changed = asyncio.Event()
        self._election: Election | None = None
        self._reaches_store = False
        self._store_failures = FailureLog("use the database")
        self._has_led = False
        self.term: Term | None = None
        """Set only while it is recovered and serving."""
        self.handover: Handover | None = None
        """Set from the moment at which a leader that is told to stop finds that it has a successor."""
        self.watchers: list[asyncio.Future[None]] = []
        """One for each standby that watches this leader; resolved when it releases the lease."""
        services.metrics.leader.set(0)

    @property
    def identity(self) -> str | None:
        return self._election.me.identity if self._election else None

    @property
    def ready(self) -> bool:
        """Serving, or able to take over from a leader. A lone server is not ready before it serves."""
        if self.term is not None or self.handover is not None:
            return True
        has_peer = self._election is not None and self._election.elector.saw_live_leader
        return has_peer and self._reaches_store and not self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Returns after `stop`. Raises CannotElect or SchemaTooNew if this server can never lead."""
        async with open_election(self._settings, self._store) as election:
            self._election = election
            work = [self._stand_by_and_lead(election)]
            if election.labels:
                work.append(keep_labels(election.labels, self._serving, self._role_changed, self._timing))
            try:
                await _race(*work)
            finally:
                self._election = None

    async def _stand_by_and_lead(self, election: Election) -> None:
        campaign = Campaign(election.lease, election.me, election.elector, self.peers)
        pause_s = 0.0
        while not self._stopping.is_set():
            try:
                await _race(self._stand_by(election, campaign, pause_s), self._stopping.wait())
                if not self._stopping.is_set():
                    await _race(self._serve(election), campaign.keep(self._fit_to_lead), self._stopped_before_serving())
            except* (Deposed, Fenced) as reasons:
                log.warning("No longer the leader: %s", first_cause(reasons))
            except* StoreUnavailable as reasons:
                self._reaches_store = False
                log.warning("Giving up the lease, as the term cannot begin: %s", first_cause(reasons))
            finally:
                await campaign.release()
                wake(self.watchers)
            pause_s = 2 * self._timing.poll_s  # Another server gets the first chance.
        await self._withdraw_standby(election)
        if self.handover is not None:
            await self.handover.finish(election, self.peers)

    async def _stand_by(self, election: Election, campaign: Campaign, pause_s: float) -> None:
        await asyncio.sleep(pause_s)
        await campaign.win(lambda: self._try_store(self._offer_standby(election)))

    async def _serve(self, election: Election) -> None:
        epoch = await self._store.take_epoch()
        term = Term(self._services, self._store, epoch, election.elector.saw_live_leader or self._has_led)

        def on_ready() -> None:
            self._has_led = True
            self._set_term(term)
            log.info("Leading as %s, in epoch %d", election.me.identity, epoch)

        async def supervise() -> None:
            try:
                await _race(self._keep_heartbeat(epoch), self._wind_down_on_stop(term))
            finally:
                # At once: the term may take a while to cancel its work.
                self._set_term(None)

        try:
            await _race(supervise(), term.run(on_ready))
        finally:
            self._set_term(None)

    async def _stopped_before_serving(self) -> None:
        await self._stopping.wait()
        if self.term is not None:
            await asyncio.Future()  # A term that serves winds down first.

    async def _wind_down_on_stop(self, term: Term) -> None:
        await self._stopping.wait()
        if self.term is None:
            return
        grace_s = self._settings.execution.shutdown_timeout.total_seconds()
        if successor := await self.standby() is not None:
            log.info("Handing over to a standby")
            self.handover = Handover(longest_wait_s=grace_s)
            grace_s = min(grace_s, self._settings.ha.handover_grace.total_seconds())
        await term.wind_down(grace_s, successor)

    async def _keep_heartbeat(self, epoch: int) -> NoReturn:
        """It also watches the epoch: a leader with nothing to commit would not notice the fence."""
        watched = True

        async def beat() -> None:
            nonlocal watched
            if isinstance(self._store, SharedStore):
                stored, watched = await self._store.heartbeat(epoch)
            else:
                stored, watched = await self._store.read_epoch(), False
            if stored != epoch:
                raise Fenced(f"the store is in epoch {stored}, not {epoch}")

        while True:
            await asyncio.sleep(min(HEARTBEAT_S, self._timing.renew_s) if watched else self._timing.renew_s)
            await self._try_store(beat())

    def _serving(self) -> bool | None:
        return None if self.handover is not None else self.term is not None

    def _fit_to_lead(self) -> bool:
        return self._reaches_store and not (self.term is not None and self.term.stalled)

    def _set_term(self, term: Term | None) -> None:
        if term is not self.term:
            self.term = term
            self._services.metrics.leader.set(term is not None)
            self._role_changed.set()

    async def _try_store(self, call: Coroutine[Any, Any, None]) -> bool:
        try:
            async with asyncio.timeout(2 * self._timing.call_s):
                await call
        except (StoreUnavailable, TimeoutError) as error:
            self._reaches_store = False
            self._store_failures.report(error)
        else:
            self._reaches_store = True
            self._store_failures.clear()
        return self._reaches_store

    async def _offer_standby(self, election: Election) -> None:
        await self._store.check_schema()
        if isinstance(self._store, SharedStore):
            loop = asyncio.get_running_loop()
            asked_at = loop.time()
            heartbeat = await self._store.offer_standby(election.me.identity, self._timing.lease_s)
            election.elector.observe_heartbeat(heartbeat, asked_at, loop.time())

    async def _withdraw_standby(self, election: Election) -> None:
        if isinstance(self._store, SharedStore) and self._reaches_store:
            with suppress(StoreUnavailable, TimeoutError):
                async with asyncio.timeout(self._timing.call_s):
                    await self._store.withdraw_standby(election.me.identity)

    async def standby(self) -> str | None:
        """Another server that has lately offered to take over."""
        if isinstance(self._store, SharedStore):
            with suppress(StoreUnavailable, TimeoutError):
                async with asyncio.timeout(self._timing.call_s):
                    offered = await self._store.standing_by()
                    return None if offered == self.identity else offered
        return None


async def _race(*work: Coroutine[Any, Any, object]) -> None:
    """Until the first one ends. The rest are cancelled and awaited, and an error is raised as it is, ungrouped."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    interruption: BaseException | None = None
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        # A cancellation that arrives now is not passed on, as a second one would cut their clean-up short.
        while not all(task.done() for task in tasks):
            try:
                await asyncio.wait(tasks)
            except asyncio.CancelledError as cancellation:
                interruption = cancellation
        errors = [error for task in tasks if not task.cancelled() and (error := task.exception())]
    if error := interruption or next(iter(errors), None):
        raise error
