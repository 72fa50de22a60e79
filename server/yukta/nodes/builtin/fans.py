"""The types that split and gather messages: SPLITTER, AGGREGATE and JOIN."""

from collections.abc import Sequence
from io import BytesIO
from itertools import chain
from typing import Any, Literal

from pydantic import Field, field_validator

from yukta.blobs.files import BLOCK_BYTES
from yukta.contracts import payloads
from yukta.contracts.base import MAX_INT32, Model
from yukta.contracts.blobs import is_reference
from yukta.contracts.errors import BadInput
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin import content
from yukta.nodes.builtin.evaluation import Evaluator, Source, compile_expression, value_of
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.builtin.records import Format, Records
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.options import OnUnmatched
from yukta.workflow.protocol import Attempt, Batching, Joining, NodeError, Output, Processor, output

MAX_BATCH_SIZE = 100_000
_A_BLOB = "blob"
JSON_LINES = "application/jsonl"


class SplitterOptions(Model):
    items_path: Source
    """A CEL expression that gives a list, such as `payload.records`, or with `format` the reference of a blob."""
    format: Format | None = None
    """How a blob is read: each line as text, each line as JSON, or each row as an object by its header."""
    charset: str = Field(default=content.UTF8, max_length=40)
    """Of the blob."""
    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    """Of CSV. By default the comma, semicolon or tab that the header has."""

    @field_validator("charset")
    @classmethod
    def _has_plain_line_ends(cls, charset: str) -> str:
        if not content.is_charset(charset) or not "a\r\n".encode(charset).endswith(b"a\r\n"):
            raise ValueError("write it as utf-8, windows-1252 or shift_jis; UTF-16 and UTF-32 cannot be split")
        return charset


class Splitter(Evaluator):
    """Emits each item of a list as a message, with `index` and `count` in its metadata; or each record of a blob."""

    streams = True

    def __init__(self, options: SplitterOptions, environment: NodeEnvironment) -> None:
        self._options, self._environment, self.uses_blobs = options, environment, options.format is not None
        self._items = compile_expression("itemsPath", options.items_path, environment)
        super().__init__({"itemsPath": self._items}, environment)
        self._max_inline_bytes = min(self._max_inline_bytes, 8192)  # Each item costs far more than its few bytes.

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        [lines] = await super().process(json, attempt)
        if self._options.format is not None and lines.port == _A_BLOB:
            await self._split_blob(payloads.decode(lines.json), self._options.format, attempt)
            return ()
        await attempt.hold(len(lines.json))
        count = lines.json.count(b"\n")
        for index, line in enumerate(BytesIO(lines.json)):
            await attempt.emit(Output(line[:-1], metadata={"index": index, "count": count}))
        return ()

    async def _split_blob(self, reference: object, form: Format, attempt: Attempt) -> None:
        blobs, options = Blobs.of(attempt, self._environment), self._options
        place = payloads.decode(attempt.progress_json or b"null")
        await attempt.hold(BLOCK_BYTES)
        records = await blobs.reading(
            lambda: Records(
                blobs.open(reference), form, options.charset, options.delimiter, self._max_message_bytes, place
            )
        )
        while page := await blobs.reading(records.page):
            for json, after in page:
                await attempt.emit(
                    Output(json, metadata={"index": after[2] - 1}, progress=b"[%d,%d,%d]" % tuple(after))
                )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_environment": None}

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        items = value_of("itemsPath", self._items, variables)
        if is_reference(items):
            if self._options.format is None:
                raise NodeError("itemsPath: it gave a blob, so set format to LINES, JSONL or CSV")
            return (output(items, _A_BLOB),)
        if not isinstance(items, list):
            raise NodeError(f"itemsPath: it must give a list, but gave {repr(items)[:80]}")
        # While the nodes behind are full, the items wait as lines of JSON, which are far smaller than their values.
        return (Output(b"".join(output(item).json + b"\n" for item in items)),)


class AggregateOptions(Model):
    size: int | None = Field(default=None, ge=1, le=MAX_BATCH_SIZE, strict=True)
    """Messages in a full batch."""
    timeout_ms: int | None = Field(default=None, ge=1, le=MAX_INT32, strict=True)
    """How long a batch waits for more, from its first message."""
    emit_empty: bool = Field(default=False, strict=True)
    """Emit one batch with no items if no message came at all, so that the nodes behind still run."""
    into: Literal["MESSAGE", "BLOB"] = "MESSAGE"
    """With BLOB, `items` is the reference of a blob of JSON Lines, and a batch may be of any size."""


class Aggregate(Processor):
    """Gathers messages into batches. The last one is emitted when the input ends."""

    instant = True

    def __init__(self, options: AggregateOptions, environment: NodeEnvironment) -> None:
        self.batching = Batching(options.size or 0, options.timeout_ms or 0, options.emit_empty, options.into == "BLOB")
        self._environment, self.uses_blobs = environment, self.batching.spills

    async def _write(self, json: bytes, attempt: Attempt) -> Output:
        blobs = Blobs.of(attempt, self._environment)
        batch = await blobs.reading(lambda: payloads.decode(json))
        lines = (payloads.encode_stored(item) + b"\n" for item in batch["items"])
        blob = await blobs.aput(chain(*map(blobs.blocks, batch["parts"] or ()), lines), JSON_LINES)
        return output({"$blob": blob["$blob"]} if batch["parts"] is None else {"items": blob, "count": batch["count"]})

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        if self.uses_blobs:
            return (await self._write(json, attempt),)
        items = payloads.decode(json)
        try:
            payloads.check_nesting([items], json)
        except payloads.NotJson as error:
            raise NodeError(f"the node's output is not JSON: {error}") from None
        return (Output(b'{"items":%b,"count":%d}' % (json, len(items))),)


class JoinOptions(Model):
    key: Source | None = None
    """CEL that gives a text or a whole number. Only messages with the same key are joined."""
    on_unmatched: OnUnmatched = OnUnmatched.DROP
    """What becomes of messages that still wait when all parents have ended."""
    max_waiting: int = Field(default=10_000, ge=1, le=MAX_BATCH_SIZE, strict=True)
    """The node fails when more messages than this wait for their partners."""


class Join(Processor):
    """Waits for one message from each parent, and emits them as one object, by parent id."""

    instant = True

    def __init__(self, options: JoinOptions, environment: NodeEnvironment) -> None:
        self.joining = Joining(options.on_unmatched, options.max_waiting)
        self._key = None if options.key is None else Formula("key", options.key, environment)
        if self._key is not None:
            if self._key.objections:
                raise BadInput(self._key.objections)
            self.sources = self._key.sources

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return (output(await self._key.key(json, attempt) if self._key else ""),)
