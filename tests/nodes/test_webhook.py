"""Each scheme against its maker's library or published example, the bodies, and the options."""

import base64
import hmac
from datetime import UTC, datetime

import aiohttp
import pytest
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook
from stripe import WebhookSignature

from tests.support.hooks import SECRET, SIGNED, hooked
from tests.support.server import session
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import BadInput
from yukta.contracts.grants import Access
from yukta.nodes.builtin.signatures import BadSignature
from yukta.nodes.builtin.webhook_bodies import read_body
from yukta.nodes.compiler import Compiler
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.registry import BUILT_IN_TYPES, NodeRegistry
from yukta.workflow.protocol import NodeError

NOW = 1_750_000_000
BODY = '{"name": "Zoë"}'
KEY = "whsec_" + base64.b64encode(b"thirty-two bytes, and no others!").decode()
FORM = "application/x-www-form-urlencoded"


def compiled(**workflows):
    compiler = Compiler(NodeRegistry(BUILT_IN_TYPES), NodeEnvironment(2**20, None, ()))
    return compiler.session(SessionDocument.model_validate(session("shop", **workflows)))


@pytest.fixture
def verify(monkeypatch):
    def verify(headers, body=BODY, secret=KEY, now=NOW, **config):
        monkeypatch.setenv("YUKTA_SECRET_HOOK", secret)
        trigger = compiled(work=hooked(**SIGNED, **config))["work"].nodes[0].processor
        raw = {name.lower().encode(): value.encode() for name, value in headers.items()}
        trigger.verifier.verify(trigger.key(Access()), raw, body.encode(), now)

    return verify


def stripe(*keys):
    signatures = (WebhookSignature._compute_signature(f"{NOW}.{BODY}", key) for key in keys)
    headers = {"Stripe-Signature": ",".join([f"t={NOW}", *(f"v1={each}" for each in signatures)])}
    assert WebhookSignature.verify_header(BODY, headers["Stripe-Signature"], keys[-1], tolerance=None)
    return headers


def slack(*keys):
    signature = SignatureVerifier(keys[-1]).generate_signature(timestamp=str(NOW), body=BODY)
    return {"X-Slack-Request-Timestamp": str(NOW), "X-Slack-Signature": signature}


def standard(*keys, family="webhook"):
    signatures = " ".join(Webhook(key).sign("msg_1", datetime.fromtimestamp(NOW, UTC), BODY) for key in keys)
    return {f"{family}-id": "msg_1", f"{family}-timestamp": str(NOW), f"{family}-signature": signatures}


@pytest.mark.parametrize(
    ("scheme", "sign"),
    [
        ("STRIPE", stripe),
        ("SLACK", slack),
        ("STANDARD", standard),
        ("STANDARD", lambda *k: standard(*k, family="svix")),
    ],
)
def test_a_maker_s_signature_holds_for_its_body_secret_and_time_alone(verify, scheme, sign):
    other = "whsec_" + base64.b64encode(b"an earlier secret").decode()
    headers = sign(other, KEY)
    for now in (NOW - 300, NOW + 300):
        verify(headers, scheme=scheme, now=now)
    for now in (NOW - 301, NOW + 301):
        with pytest.raises(BadSignature, match="timestamp"):
            verify(headers, scheme=scheme, now=now)
    retimed = {name: value.replace(str(NOW), str(NOW + 1)) for name, value in headers.items()}
    for wrong, body in ((headers, BODY + " "), (sign(other), BODY), (retimed, BODY)):
        with pytest.raises(BadSignature, match="not valid"):
            verify(wrong, body, scheme=scheme)
    for name in headers:
        for value in ("", "é", "t=,v1", "v1,"):
            with pytest.raises(BadSignature):
                verify(headers | {name: value}, scheme=scheme)


def test_hmac_takes_github_s_published_example(verify):
    headers = {"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    verify(headers, "Hello, World!", SECRET + "\n")
    with pytest.raises(BadSignature, match="not valid"):
        verify(headers, "Hello, World?", SECRET)
    with pytest.raises(BadSignature, match="X-Hub-Signature-256 is missing"):
        verify({}, "Hello, World!", SECRET)


def test_hmac_may_be_base64_in_another_header(verify):
    headers = {"X-Mac": base64.b64encode(hmac.digest(KEY.encode(), BODY.encode(), "sha256")).decode()}
    verify(headers, signatureHeader="X-Mac", signaturePrefix="")
    with pytest.raises(BadSignature, match="does not begin with 'sha256='"):
        verify(headers, signatureHeader="X-Mac")


def test_a_token_is_the_bearer_s_of_rfc_6750_or_a_whole_header(verify):
    token = {"scheme": "TOKEN", "secret": "mF_9.B5f-4.1JqM"}
    verify({"Authorization": "Bearer mF_9.B5f-4.1JqM"}, **token)
    verify({"X-Gitlab-Token": "mF_9.B5f-4.1JqM"}, signatureHeader="X-Gitlab-Token", **token)
    for wrong in ("Bearer", "Bearer mF_9", "mF_9.B5f-4.1JqM"):
        with pytest.raises(BadSignature):
            verify({"Authorization": wrong}, **token)


@pytest.mark.parametrize(("scheme", "secret"), [("HMAC", " "), ("STANDARD", "whsec_"), ("STANDARD", "not base64!")])
def test_an_unusable_secret_admits_nobody(verify, scheme, secret):
    with pytest.raises(NodeError, match="the secret hook is"):
        verify({}, secret=secret, scheme=scheme)


@pytest.mark.parametrize(
    ("data", "kind", "expected"),
    [
        (b"", "application/json", {"body": None}),
        (b"[100000000000000000000]", "application/cloudevents+json", {"body": [10**20]}),
        (b"a=1&b=x+%C3%A9&a=2&c=", FORM, {"body": {"a": ["1", "2"], "b": "x é", "c": ""}}),
        (b"caf\xe9", "text/plain; charset=latin-1", {"body": "café"}),
        (b"{}", "", {"body": "{}"}),
        (b"\xff\x00", "image/png", {"body": "/wA=", "bodyEncoding": "base64"}),
    ],
)
def test_a_body_is_read_by_its_type(data, kind, expected):
    assert read_body(data, kind) == expected


async def test_a_multipart_form_has_fields_and_files():
    form = aiohttp.FormData({"to": "Zoë\r\n\r\n"})
    form.add_field("logo", b"\xff\x00", filename="a.png", content_type="image/png")
    written = form()
    logo = {"filename": "a.png", "contentType": "image/png", "body": "/wA=", "bodyEncoding": "base64"}
    assert read_body(await written.as_bytes(), written.content_type) == {"body": {"to": "Zoë\r\n\r\n", "logo": logo}}


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"{", "application/json"),
        (b"[NaN]", "application/json"),
        (b"a=%FF", FORM),
        (b"a=1&" * 1001, FORM),
        (b"--b\r\n\r\nx\r\n--b--", "multipart/form-data; boundary=b"),
        (b"--b\r\n", "multipart/form-data; boundary=b"),
        (b"x", "multipart/form-data"),
    ],
    ids=range(7),
)
def test_a_body_that_is_not_of_its_type_is_refused(data, kind):
    with pytest.raises(BadInput, match="body"):
        read_body(data, kind)


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ({"secret": "written out"}, "secret"),
        ({"secret": "${payload.key}"}, "secret"),
        ({"scheme": "STRIPE"}, "secret"),
        (SIGNED | {"scheme": "SLACK", "signatureHeader": "X-Mac"}, "signatureHeader"),
        ({"headers": ["Accept", "AUTHORIZATION"]}, "headers[1]"),
        (SIGNED | {"scheme": "TOKEN", "signatureHeader": "X-Token", "headers": ["x-token"]}, "headers[0]"),
        ({"condition": "1 +"}, "condition"),
        ({"path": "a/b"}, "path"),
        ({"path": "first"}, "path"),
    ],
)
def test_a_wrong_option_is_refused_with_its_place(config, place):
    with pytest.raises(BadInput) as refused:
        compiled(first=hooked(), work=hooked(**config))
    assert [problem.field for problem in refused.value.problems] == [f"workflows.work.nodes[in].config.{place}"]
