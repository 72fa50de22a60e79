"""`yukta executions show`."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from typer import Context, Option

from yukta.cli import run_views
from yukta.cli.output import note, print_fields, print_json, print_table, say
from yukta.cli.runs import RunId
from yukta.cli.shared import Limit, connect, show, show_first
from yukta.cli.times import duration
from yukta.client.answers import Message, MessageContent, Span
from yukta.contracts.errors import BadInput


def show_run(
    context: Context,
    run: RunId,
    node: Annotated[str | None, Option("--node", metavar="NODE", help="What this node received and sent.")] = None,
    failed: Annotated[bool, Option("--failed", help="With --node: only the inputs that failed.")] = False,
    payload: Annotated[bool, Option("--payload", help="Only what the run was started with, as JSON.")] = False,
    timeline: Annotated[bool, Option("--timeline", help="When it waited and ran, and each attempt.")] = False,
    limit: Limit = 100,
) -> None:
    """Show a run, or its payload, its timeline or a node's messages."""
    if (node is not None) + payload + timeline > 1:
        raise BadInput.at("", "give only one of --node, --payload and --timeline")
    if failed and node is None:
        raise BadInput.at("--failed", "it needs --node")
    client = connect(context)
    if node is not None:
        messages = [*islice(client.run(run).messages(node, failed=failed), limit + 1)]
        show_first(context, limit, messages, lambda some: _print_messages(some, failed))
    elif timeline:
        show_first(context, limit, [*islice(client.run(run).timeline(), limit + 1)], _print_timeline)
    elif payload:
        print_json(client.run(run).payload())
    else:
        show(context, client.execution(run), run_views.print_run)


def _print_messages(messages: list[Message], failed: bool) -> None:
    if not messages:
        note("No failed messages." if failed else "No messages.")
    for number, message in enumerate(messages):
        received, waits = message["received"], message["waitingFor"]
        if number:
            say()
        fields = {
            "Message": message["messageId"],
            "Status": "continues below" if message["continues"] else message["status"],
            "Waits for": waits,
            "From": message["source"] and f"{message['source']} at {message['time']}",
            "Batch": message["batchId"],
            "Child": message["childExecutionId"],
            "Received": _payload(received) if received else "not recorded",
            "Metadata": _text(received["metadata"]) if received and received["metadata"] else None,
        }
        for count, attempt in enumerate(message["attempts"], 1):
            outcome = attempt["error"] or "succeeded"
            fields[f"Attempt {count}"] = f"{attempt['durationMs']}ms until {attempt['endTime']}: {outcome}"
        fields["Error"] = None if message["attempts"] else message["error"]
        print_fields(fields | {f"Sent {count}": _payload(each) for count, each in enumerate(message["sent"], 1)})


def _payload(content: MessageContent) -> str:
    return _text(content["payload"]) + ("" if content["port"] == "default" else f" on port {content['port']}")


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _print_timeline(spans: Iterable[Span]) -> None:
    print_table(
        ["FROM", "DURATION", "WHAT", "NODE", "ERROR"],
        ([s["startTime"], duration(s["startTime"], s["endTime"]), s["kind"], s["nodeId"], s["error"]] for s in spans),
    )
