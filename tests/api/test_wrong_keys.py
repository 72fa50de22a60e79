import aiohttp
import pytest

from tests.support.server import Api
from yukta.api.auth import wrong_keys
from yukta.api.auth.wrong_keys import MAX_WRONG_KEYS, WINDOW_S, TooManyWrongKeys, WrongKeys
from yukta.contracts import frames

HERE = "192.0.2.1"


class Door:
    def __init__(self):
        self.now_s = 0
        self.guesses = WrongKeys(lambda: self.now_s)

    def wait_s(self, address, key, name=None):
        try:
            self.guesses.allow(address, key.encode(), name)
        except TooManyWrongKeys as refusal:
            return refusal.retry_after_s
        return 0

    def exhaust(self, address):
        assert not any(self.wait_s(address, f"guess {number}") for number in range(MAX_WRONG_KEYS))


def test_an_address_gets_a_fixed_number_of_wrong_keys_in_any_window():
    door, answered = Door(), []
    for door.now_s in range(3 * WINDOW_S):
        if not door.wait_s(HERE, f"guess {door.now_s}"):
            answered.append(door.now_s)
    assert answered == [start + offset for start in (0, WINDOW_S, 2 * WINDOW_S) for offset in range(MAX_WRONG_KEYS)]


def test_a_right_key_is_refused_like_a_wrong_one_unless_it_has_worked_from_there():
    door = Door()
    door.wait_s(HERE, "old", "shop")
    door.wait_s("192.0.2.2", "right", "bank")
    door.exhaust(HERE)
    door.now_s = 20.5
    assert door.wait_s(HERE, "rotated", "shop") == 0
    assert door.wait_s(HERE, "right", "bank") == door.wait_s(HERE, "wrong") == 40
    door.now_s += 40
    assert door.wait_s(HERE, "right", "bank") == 0


def test_a_repeated_wrong_key_counts_once():
    door = Door()
    assert not any(door.wait_s(HERE, "stale") for _ in range(10 * MAX_WRONG_KEYS))
    assert door.wait_s(HERE, "right", "shop") == 0


@pytest.mark.parametrize(
    ("guesser", "other", "shared"),
    [
        (HERE, "192.0.2.2", False),
        (f"::ffff:{HERE}", "::ffff:192.0.2.2", False),
        ("2001:db8::1", "2001:db8::2:3", True),
        ("2001:db8::1%eth0", "2001:db8:0:1::1", False),
    ],
)
def test_who_shares_a_count(guesser, other, shared):
    door = Door()
    door.exhaust(guesser)
    assert bool(door.wait_s(other, "another")) == shared


def test_the_oldest_addresses_are_forgotten(monkeypatch):
    monkeypatch.setattr(wrong_keys, "MAX_ADDRESSES", 2)
    door, addresses = Door(), [f"192.0.2.{number}" for number in range(3)]
    for address in addresses:
        door.wait_s(address, "right", "shop")
        door.exhaust(address)
    assert [door.wait_s(address, "another") for address in reversed(addresses)] == [WINDOW_S, WINDOW_S, 0]
    door.now_s = WINDOW_S
    door.exhaust(addresses[0])
    assert door.wait_s(addresses[0], "right", "shop") == WINDOW_S


async def test_a_server_slows_wrong_keys_at_keys_and_at_the_token(serve):
    server = await serve(
        {
            "yukta.api-key": "admin-secret",
            "yukta.api-keys": [{"name": "new", "role": "VIEWER", "key": "new-secret"}],
            "yukta.workers.token": "workers-secret",
            "yukta.rate-limit-per-minute": 0,
        }
    )
    api = server.api
    # A public route tells a right key from a wrong one too, so a guess there counts.
    assert (await api.with_key("guess-secret").get("/actuator/health")).status == 200
    replies = [await api.with_key(f"{number}-secret").get("/api/whoami") for number in range(MAX_WRONG_KEYS)]
    assert [reply.status for reply in replies] == [401] * (MAX_WRONG_KEYS - 1) + [429]
    refusal = await api.with_key("new-secret").get("/api/whoami")
    assert (refusal.status, refusal.json["message"]) == (429, replies[-1].json["message"])
    assert refusal.json["reason"] == "too_many_wrong_keys"
    assert 1 <= int(refusal.headers["Retry-After"]) <= WINDOW_S
    assert (await api.get("/api/whoami")).status == 200
    for path, status in {"/livez": 200, "/readyz": 200, "/actuator/health": 200, "/api/whoami": 401}.items():
        assert (await api.with_key(None).get(path)).status == status
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(local_addr=("127.0.0.2", 0))) as elsewhere:
        assert (await Api(elsewhere, api.url, "new-secret").get("/api/whoami")).status == 200

    async def dial(token):
        headers = {frames.PROTOCOL_HEADER: frames.PROTOCOL, "Authorization": f"Bearer {token}"}
        try:
            async with aiohttp.ClientSession() as http, http.ws_connect(api.url + frames.SOCKET_PATH, headers=headers):
                return 101
        except aiohttp.WSServerHandshakeError as error:
            return error.status

    assert await dial("workers-secret") == 101
    assert [await dial(f"{number}-secret") for number in range(MAX_WRONG_KEYS + 1)] == [401] * MAX_WRONG_KEYS + [429]
    assert await dial("workers-secret") == 101

    assert await api.metric("yukta_keys_refused_total", reason="wrong_key") == 2 * MAX_WRONG_KEYS
    assert await api.metric("yukta_keys_refused_total", reason="too_many_wrong_keys") == 3
    assert 2 <= server.log.count("Refused a key from 127.0.0.1") < MAX_WRONG_KEYS
    assert "-secret" not in server.log
