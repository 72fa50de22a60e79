"""WEBHOOK_TRIGGER."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from yukta.contracts.base import Id, Model
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.grants import Access
from yukta.contracts.hooks import Scheme
from yukta.expressions.placeholders import Fillable
from yukta.expressions.secrets import read_secret
from yukta.nodes.builtin.basic import PassThrough
from yukta.nodes.builtin.content import ANY_CASE
from yukta.nodes.builtin.evaluation import Source
from yukta.nodes.builtin.formulas import BEFORE_A_RUN, Formula
from yukta.nodes.builtin.signatures import OWN_HEADERS, Headers, Verifier, key_of
from yukta.nodes.builtin.webhook_bodies import read_body, read_fields
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import NodeError

_CREDENTIALS = frozenset({"authorization", "proxy-authorization", "x-api-key", "cookie"})

HeaderName = Annotated[str, Field(max_length=128, pattern=r"^[A-Za-z0-9_.-]+$")]


class WebhookTriggerOptions(Model):
    path: Id | None = None
    """The last part of `/hooks/SESSION/PATH`. By default the workflow's id."""
    secret: str | None = Field(default=None, max_length=300)
    """A secret's placeholder, as `${secret.github}`. Without one, a delivery needs an OPERATOR key."""
    scheme: Annotated[Scheme, ANY_CASE] = Scheme.HMAC
    """How the sender proves that it knows the secret."""
    signature_header: HeaderName | None = None
    """For HMAC, by default `X-Hub-Signature-256`. For TOKEN, by default `Authorization`."""
    signature_prefix: str | None = Field(default=None, max_length=64, pattern=r"^[ -~]*$")
    """What that header begins with. For HMAC, by default `sha256=`. For TOKEN in `Authorization`, `Bearer `."""
    idempotency_header: HeaderName | None = None
    """A header that names the delivery. For three days, a redelivery gets the first run."""
    headers: tuple[HeaderName, ...] = Field(default=(), max_length=64)
    """The headers to pass on, with their names in lower case. Never a credential."""
    condition: Source | None = None
    """CEL over the payload. When it is false, the answer is 204 and there is no run."""


class WebhookTrigger(PassThrough):
    """Starts a run for each POST to its URL, and emits `{body, headers, query}`."""

    def __init__(self, options: WebhookTriggerOptions, environment: NodeEnvironment) -> None:
        self.options = options
        self._secret_name = None if options.secret is None else _secret_name(options.secret)
        self.verifier = _verifier(options) if self._secret_name else None
        self.needs = [("secrets", "secret", self._secret_name)] if self._secret_name else ()
        self.condition = None
        if options.condition is not None:
            self.condition = Formula("condition", options.condition, environment, is_condition=True, names=BEFORE_A_RUN)
        if problems := [*_problems(options), *(self.condition.objections if self.condition else ())]:
            raise BadInput(problems)

    def key(self, access: Access) -> bytes:
        """Raises NodeError if the secret cannot be used."""
        assert self._secret_name is not None
        try:
            return key_of(self.options.scheme, read_secret(self._secret_name, access))
        except ValueError as error:
            raise NodeError(f"the secret {self._secret_name} {error}") from None

    def payload(self, headers: Headers, query_string: bytes, body: bytes) -> dict[str, Any]:
        """Raises BadInput."""
        wanted = (name.lower() for name in self.options.headers)
        passed = {name: headers[name.encode()].decode(errors="replace") for name in wanted if name.encode() in headers}
        query = read_fields("query", query_string)
        query.pop("wait", None)
        return read_body(body, headers.get(b"content-type", b"").decode("latin-1")) | {
            "headers": passed,
            "query": query,
        }


def _secret_name(text: str) -> str:
    try:
        name = Fillable(text).secret_name
    except ValueError as error:
        raise BadInput.at("secret", str(error)) from None
    if name is None:
        raise BadInput.at("secret", "every VIEWER can read a session, so write one placeholder, as ${secret.github}")
    return name


def _verifier(options: WebhookTriggerOptions) -> Verifier:
    if options.scheme is Scheme.TOKEN:
        header = options.signature_header or "Authorization"
        prefix = "Bearer " if header.lower() == "authorization" else ""
    else:
        header, prefix = options.signature_header or "X-Hub-Signature-256", "sha256="
    return Verifier(options.scheme, header, prefix if options.signature_prefix is None else options.signature_prefix)


def _problems(options: WebhookTriggerOptions) -> Iterator[Problem]:
    placing = {"signatureHeader": options.signature_header, "signaturePrefix": options.signature_prefix}
    given = [name for name, value in placing.items() if value is not None]
    if options.secret is None and (given or "scheme" in options.model_fields_set):
        yield Problem("secret", "a signature cannot be checked without it")
    if options.scheme in OWN_HEADERS:
        yield from (Problem(name, f"the scheme {options.scheme} fixes it") for name in given)
    credentials = _CREDENTIALS.union(OWN_HEADERS.get(options.scheme) or [_verifier(options).header.lower()])
    for index, name in enumerate(options.headers):
        if name.lower() in credentials:
            yield Problem(f"headers[{index}]", f"{name} is a credential, and a payload is stored and shown")
