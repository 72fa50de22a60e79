"""`${payload.a}`, the other names of `workflow.names`, and `${secret.name}` in a node's options.

An option is parsed once, when its workflow is applied. What is filled in is never scanned, so a payload cannot name
a secret.
"""

import json
import math
import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any, cast
from urllib.parse import quote, quote_plus

from yukta.contracts import payloads
from yukta.contracts.errors import Problem
from yukta.contracts.grants import Access
from yukta.expressions.allowance import Allowance
from yukta.expressions.secrets import read_secret
from yukta.workflow.names import RUN_FIELDS
from yukta.workflow.protocol import Attempt, NodeError

REDACTED = "[secret]"
MAX_FILLED_BYTES = 16 * 2**20

_ROOTS = ("payload", "metadata", "start", "secret")
_SECRET_PREFIX = "decrypted:"
_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]{0,1024})\}")
_TAG = re.compile(r"\{\{\s*([A-Za-z_][\w.]{0,80})\s*\}\}")
_STEPS = re.compile(r"(\.[^.\[\]]+|\[[0-9]{1,9}\])*+")
_SECRET_NAME = re.compile(r"[A-Za-z0-9_.-]{1,256}")
_XML_NAMES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}

Escape = Callable[[str, object], str]
"""Given the text written since the last placeholder and this one's value, returns what to fill in."""


@dataclass(frozen=True, slots=True)
class _Reference:
    root: str
    path: tuple[str, ...]

    def __str__(self) -> str:
        return "${" + ".".join((self.root, *self.path)) + "}"


@dataclass(frozen=True, slots=True)
class _Text:
    parts: tuple[str | _Reference, ...]


class Scope:
    """The values for one attempt. It remembers the secrets that it gave out, to strike them from what comes back."""

    def __init__(self, payload_json: bytes, attempt: Attempt) -> None:
        self._payload_json = payload_json
        self._attempt = attempt
        self._secret_patterns: dict[str, str] = {}
        self._allowance = Allowance(MAX_FILLED_BYTES)

    @cached_property
    def payload(self) -> Any:
        return payloads.decode(self._payload_json)

    @cached_property
    def metadata(self) -> Any:
        return self._attempt.metadata

    @cached_property
    def start(self) -> Any:
        return payloads.decode(self._attempt.start_json)

    @cached_property
    def nodes(self) -> Any:
        return payloads.decode(self._attempt.nodes_json)

    @cached_property
    def run(self) -> Any:
        return payloads.decode(self._attempt.run_json)

    @property
    def access(self) -> Access:
        return self._attempt.access

    @property
    def has_secrets(self) -> bool:
        return bool(self._secret_patterns)

    def look_up(self, reference: _Reference) -> Any:
        if reference.root == "secret":
            return self._secret(reference.path[0])
        value = getattr(self, reference.root)
        for step in reference.path:
            if isinstance(value, dict) and step in value:
                value = value[step]
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                raise NodeError(f"{reference} cannot be filled in: there is no {step!r}")
        try:
            self._allowance.spend(value)
        except NodeError as error:
            raise NodeError(f"{reference} cannot be filled in: {error}") from None
        return value

    def _secret(self, name: str) -> str:
        secret = read_secret(name, self.access)
        self.conceal(secret)
        return secret

    def conceal(self, secret: str) -> None:
        if secret := secret.strip():  # One read from a file often ends in a newline, which a header does not carry.
            self._secret_patterns[secret] = "".join(map(_any_spelling, secret))

    def conceal_in(self, charset: str) -> None:
        """Also the bytes that the secrets are in this charset."""
        for secret in list(self._secret_patterns):
            with suppress(UnicodeError):
                self._conceal_bytes(secret.encode(charset).removeprefix("".encode(charset)))

    def conceal_decoded(self) -> None:
        """Also the bytes that secrets in base64 stand for."""
        for secret in list(self._secret_patterns):
            with suppress(ValueError):
                self._conceal_bytes(b64decode("".join(secret.split()), validate=True))

    def _conceal_bytes(self, secret: bytes) -> None:
        if (text := secret.decode(errors="surrogateescape")) not in self._secret_patterns:
            self.conceal(text)

    def redact(self, value: Any) -> Any:
        if not self._secret_patterns:
            return value
        longest_first = sorted(self._secret_patterns, key=len, reverse=True)
        pattern = "|".join(self._secret_patterns[secret] for secret in longest_first)
        return _redact(value, re.compile(pattern, re.IGNORECASE))

    def redact_start(self, text: str) -> str:
        """For text that was cut short, and so may end in the first part of a secret."""
        sizes = (len(secret.encode(errors="surrogateescape")) for secret in self._secret_patterns)
        longest_spelling = len("\\u0000") * max(sizes, default=0)
        redacted: str = self.redact(text)
        return redacted[: max(len(redacted) - longest_spelling, 0)]


@lru_cache(maxsize=1024)
def _any_spelling(character: str) -> str:
    """URL, JSON and XML encoders differ in which characters they escape, so each may come back in any form."""
    if character.isascii() and character.isalnum():
        return character
    percent_encoded = "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogateescape"))
    json_escapes = (json.dumps(character)[1:-1], f"\\u{ord(character):04x}", f"\\{character}")
    xml_escapes = (_XML_NAMES.get(character, f"&#{ord(character)};"), f"&#{ord(character)};", f"&#x{ord(character):x};")
    in_form = quote_plus(character, errors="surrogateescape")
    spellings = dict.fromkeys((percent_encoded, *json_escapes, *xml_escapes, in_form, character))
    return f"(?:{'|'.join(map(re.escape, spellings))})"


def _redact(value: Any, secrets: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return secrets.sub(REDACTED, value)
    if isinstance(value, dict):
        return {secrets.sub(REDACTED, key): _redact(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact(item, secrets) for item in value]
    return REDACTED if type(value) in (int, float) and secrets.fullmatch(as_text(value)) else value


class Fillable:
    """A JSON value with placeholders at any depth. Raises ValueError if one is malformed."""

    is_certain = True

    def __init__(self, value: Any) -> None:
        self._references: list[_Reference] = []
        self.warning: str | None = None
        self._parsed = self._parse(value)
        self.paths = [(reference.root, *reference.path) for reference in self._references]
        self.is_constant = not self._references
        self.is_one_placeholder = isinstance(self._parsed, _Reference)
        self.has_secrets = any(reference.root == "secret" for reference in self._references)

    @property
    def secret_name(self) -> str | None:
        """Set if the whole value is one secret."""
        return self._references[0].path[0] if self.is_one_placeholder and self.has_secrets else None

    @property
    def constant(self) -> Any:
        """What it stands for, if it has no placeholders."""
        return _fill(self._parsed, cast(Scope, None))

    def fill(self, scope: Scope) -> Any:
        return _fill(self._parsed, scope)

    def fill_escaped(self, scope: Scope, escape: Escape) -> Any:
        """Escapes what is filled into text. A lone placeholder is the whole value, and is left as it is."""
        if not isinstance(self._parsed, _Text):
            return self.fill(scope)
        pieces, written = [], ""
        for part in self._parsed.parts:
            if isinstance(part, str):
                written += part
            else:
                pieces += [written, escape(written, scope.look_up(part))]
                written = ""
        return "".join(pieces) + written

    def fill_url(self, scope: Scope) -> Any:
        """What is filled into a URL stays one piece of it. A lone placeholder is the whole URL."""
        if not isinstance(self._parsed, _Text):
            return self.fill(scope)
        url = ""
        for part in self._parsed.parts:
            if isinstance(part, str):
                url += part
                continue
            text = as_text(scope.look_up(part))
            if text in (".", "..") and "?" not in url:
                raise NodeError(f"{part} is {text!r}, which would change the URL's path")
            url += quote(text, safe="")
        return url

    def _parse(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._parse(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._parse(item) for item in value]
        if not isinstance(value, str):
            return value
        if tag := _TAG.search(value):
            path = tag[1] if tag[1].partition(".")[0] in (*_ROOTS, "nodes", "run") else f"payload.{tag[1]}"
            self.warning = self.warning or f"{tag[0]} is left as it stands; a placeholder is written ${{{path}}}"
        parts = tuple(part for part in _parts(value) if part)
        self._references += [part for part in parts if isinstance(part, _Reference)]
        return parts[0] if len(parts) == 1 else _Text(parts)


def parse_fillables(options: object, names: Iterable[str], problems: list[Problem]) -> dict[str, Fillable]:
    """Those of the options that are well formed. For each other one, it adds to `problems`."""
    fillables = {}
    for name in names:
        try:
            fillables[name] = Fillable(getattr(options, name))
        except ValueError as error:
            problems.append(Problem(name, str(error)))
    return fillables


def as_text(value: object) -> str:
    """Text as it is, a number in plain digits, and anything else as JSON."""
    if isinstance(value, float) and math.isfinite(value):
        return f"{Decimal(repr(value)):f}"
    return value if isinstance(value, str) else payloads.encode(value).decode()


def _fill(parsed: Any, scope: Scope) -> Any:
    if isinstance(parsed, _Reference):
        return scope.look_up(parsed)
    if isinstance(parsed, _Text):
        return "".join(as_text(_fill(part, scope)) for part in parsed.parts)
    if isinstance(parsed, dict):
        return {key: _fill(item, scope) for key, item in parsed.items()}
    return [_fill(item, scope) for item in parsed] if isinstance(parsed, list) else parsed


def _parts(text: str) -> Iterator[str | _Reference]:
    if text.startswith(_SECRET_PREFIX):
        yield _secret_reference(text.removeprefix(_SECRET_PREFIX))
        return
    end = 0
    for match in _PLACEHOLDER.finditer(text):
        yield text[end : match.start()]
        yield "${" if match[1] is None else _reference(match[1].strip()) or match[0]
        end = match.end()
    yield text[end:]


def _reference(body: str) -> _Reference | None:
    """None for text such as `${HOME}`, which is meant for someone else."""
    root = re.split(r"[.\[]", body, maxsplit=1)[0]
    steps = body.removeprefix(root)
    if root == "secret":
        return _secret_reference(steps.removeprefix("."))
    # Other tools have `${run}` and `${nodes[0]}` too, and those stay text.
    if root in _ROOTS or body.startswith("nodes.") or (root == "run" and steps[1:] in RUN_FIELDS):
        if not _STEPS.fullmatch(steps):
            raise ValueError(f"${{{body[:80]}}} is malformed: write it as ${{{root}.items[0].name}}")
        return _Reference(root, tuple(re.findall(r"[^.\[\]]+", steps)))
    if steps and (nearest := get_close_matches(root, _ROOTS, n=1, cutoff=0.8)):
        raise ValueError(f"unknown placeholder ${{{body[:80]}}}; did you mean {nearest[0]!r}? For a literal, use $${{")
    return None


def _secret_reference(name: str) -> _Reference:
    if not _SECRET_NAME.fullmatch(name):
        raise ValueError("a secret's name has letters, digits and _ . - as in ${secret.db.password}")
    return _Reference("secret", (name,))
