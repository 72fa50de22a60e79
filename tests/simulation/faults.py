"""What goes wrong. Faults overlap, most of them hit a leader, and each ends by itself."""

import asyncio


class Faults:
    def __init__(self, world):
        self._world = world
        self._rng = world.rng

    async def strike_until(self, end_s):
        world, rng = self._world, self._rng
        # Each seed has only some kinds, so that they meet each other often.
        kinds = rng.sample(list(KINDS), rng.randint(2, len(KINDS)))
        while world.loop.time() + (pause_s := rng.expovariate(1 / 3.5)) < end_s:
            await asyncio.sleep(pause_s)
            if targets := (rng.random() < 0.75 and world.leaders()) or world.servers():
                kind, server = rng.choice(kinds), rng.choice(targets)
                duration_s = rng.uniform(0.1, world.setup.lease_s + 6)
                world.record.count(kind, f"{server.name}, {duration_s:.3f} s")
                KINDS[kind](self, server, duration_s)

    def _kill(self, server, duration_s):
        server.kill()

    def _terminate(self, server, duration_s):
        async def on_signal():
            server.leadership.stop()

        server.spawn(on_signal())

    def _freeze(self, server, duration_s):
        server.suspend()
        self._world.loop.call_outside(duration_s, lambda: server.alive and server.resume())

    def _freeze_in_commit(self, server, duration_s):
        self._world.network.afflict("slow writes", [server.host], 1)
        self._world.loop.call_outside(1, self._freeze, server, duration_s)

    def _reject_peers(self, server, duration_s):
        """Looks like a death from outside, but the heartbeat goes on."""
        self._world.network.afflict("peers rejected", [server.host], duration_s)
        self._world.network.reset_connections(server.host)

    def _skew(self, server, duration_s):
        self._world.skew_ms[server.host] = round(self._rng.uniform(-1, 1) * self._rng.choice([50, 2_000, 120_000]))


def _trouble(name, everywhere=False):
    def strike(faults, server, duration_s):
        world = faults._world
        world.network.afflict(name, world.hosts if everywhere else [server.host], duration_s)

    return strike


KINDS = {
    "kill -9": Faults._kill,
    "SIGTERM": Faults._terminate,
    "freeze": Faults._freeze,
    "freeze in a commit": Faults._freeze_in_commit,
    "lossy network": _trouble("lossy"),
    "slow disk": _trouble("slow writes", everywhere=True),
    "full disk": _trouble("failing commits", everywhere=True),
    "database down": _trouble("database down", everywhere=True),
    "database silent": _trouble("database silent", everywhere=True),
    "cut off from the database": _trouble("database silent"),
    "partition, silent": _trouble("peers silent"),
    "partition, rejecting": Faults._reject_peers,
    "clock step": Faults._skew,
}
