import pytest

from tests.support.nodes import FakeAttempt
from yukta.contracts import payloads
from yukta.expressions.placeholders import Fillable, Scope, as_text
from yukta.workflow.protocol import NodeError

PAYLOAD = {"n": 1, "list": [{"ok": True}], "sly": "${secret.db.password}", "slyer": "decrypted:db.password", "up": ".."}


@pytest.fixture
def scope(monkeypatch):
    monkeypatch.setenv("YUKTA_SECRET_DB_PASSWORD", "hunter2")
    return Scope(payloads.encode(PAYLOAD), FakeAttempt())


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("${payload}", PAYLOAD),
        ({"a": ["${payload.n}", 2, ""]}, {"a": [1, 2, ""]}),
        ("${payload.list[0].ok}, ${payload.list.0}", 'true, {"ok":true}'),
        ("${metadata.sessionId}/${start.tenant}", "shop/acme"),
        (["${secret.db.password}", "decrypted:db.password"], ["hunter2", "hunter2"]),
        (["${payload.sly}!", "${payload.slyer}"], ["${secret.db.password}!", "decrypted:db.password"]),
        ("${HOME} $${payload.n}", "${HOME} ${payload.n}"),
    ],
)
def test_filling(scope, written, filled):
    assert Fillable(written).fill(scope) == filled


def test_numbers_are_plain_digits():
    texts = ["0.00005", "-0.000000123", "1500000000000000000000", "2.0", "0.1", "7", "true"]
    assert [as_text(number) for number in (5e-05, -1.23e-7, 1.5e21, 2.0, 0.1, 7, True)] == texts


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("${payload.list[1]}", "there is no '1'"),
        ("${payload.n.x}", "there is no 'x'"),
        ("${secret.api-key}", "define YUKTA_SECRET_API_KEY"),
        ("http://a.test/users/${payload.up}/x", "change the URL's path"),
    ],
)
def test_what_cannot_be_filled(scope, written, message):
    with pytest.raises(NodeError, match=message):
        Fillable(written).fill_url(scope)


@pytest.mark.parametrize(
    ("written", "message"),
    [("${paylod.a}", "did you mean 'payload'"), ("${payload..a}", "malformed"), ("${secret}", "secret's name")],
)
def test_mistakes_are_found_in_advance(written, message):
    with pytest.raises(ValueError, match=message):
        Fillable(written)
