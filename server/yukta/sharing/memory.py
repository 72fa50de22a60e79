"""The bytes that sessions' runs hold: messages in edges, batches and attempts, and the runs themselves."""

from collections.abc import Callable

from yukta.contracts.limits import Limits
from yukta.contracts.sizes import about_size, format_size
from yukta.sharing.resource import Lack, Resource
from yukta.sharing.turns import Weights

DEFAULT_BYTES = 2**30
_ASSURED_BYTES = 2**18


class Memory(Resource):
    def __init__(self, weights: Weights, container_bytes: int | None) -> None:
        self._default_bytes = container_bytes // 2 if container_bytes else DEFAULT_BYTES
        super().__init__("maxMemory", self._default_bytes, weights, assured=_ASSURED_BYTES)
        self.on_short: Callable[[str], None] = lambda owner: None
        """Hears of a session that has just taken more, and has no room left."""
        self.most_bytes = self.capacity
        self.ample = 0
        """While all together hold less, each has room."""
        self._frozen = False
        self._cap = 0
        self._caps: dict[str, int] = {}

    def set_limits(self, limits: Limits) -> None:
        self.most_bytes, self._cap = limits.max_memory or self._default_bytes, limits.max_memory_per_session
        self._caps = {each.session_id: each.max_memory for each in limits.sessions if each.max_memory is not None}
        self._resize()

    def set_frozen(self, frozen: bool) -> None:
        """While the process is nearly out of memory, runs together may hold no more than they do."""
        if frozen or self._frozen:
            self._frozen = frozen
            self._resize()

    def _resize(self) -> None:
        self.capacity = min(self.most_bytes, self.capacity, self.total) if self._frozen else self.most_bytes
        self.ample = min([self.capacity // 2, *filter(None, (self._cap, *self._caps.values()))])
        self.serve()
        for owner in [owner for owner in self.used if not self.has_room(owner)]:
            self.on_short(owner)

    def cap(self, owner: str) -> int:
        """0 is none of its own."""
        return self._caps.get(self._weights.share(owner), self._cap)

    def room(self, owner: str) -> int:
        room, cap = super().room(owner), self.cap(owner) if self._caps else self._cap
        return min(room, cap - self.held(owner)) if cap else room

    def grow(self, owner: str, amount: int) -> None:
        self.add(owner, amount)
        if amount > 0 and self.total >= self.ample and self.room(owner) <= 0:
            self.on_short(owner)

    def bound(self, owner: str) -> tuple[str, int]:
        """The field of the limits that it has reached, and its value."""
        if 0 < self.cap(owner) <= self.held(owner):
            is_own = self._weights.share(owner) in self._caps
            return "sessions[].maxMemory" if is_own else "maxMemoryPerSession", self.cap(owner)
        return "memory" if self._frozen else self.name, self.most_bytes

    def lack(self, owner: str) -> Lack:
        limit, value = self.bound(owner)
        holds = f"{self._holder(owner)} {about_size(self.held(owner))}"
        if limit == "memory":
            return Lack(limit, f"{holds}, and the server is near its container's limit")
        share = f", which is its share of the {about_size(self.total)} in use" if limit == self.name else ""
        return Lack(limit, f"{holds}{share}; {limit} is {format_size(value)}")
