"""`yukta signal` and `yukta approvals`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Context, Option

from yukta.cli.output import print_table, say
from yukta.cli.run_views import approval_cells
from yukta.cli.runs import RunId
from yukta.cli.shared import Limit, SessionFilter, SessionId, command, connect, group, parse_json, show, show_first
from yukta.client.answers import Approval, SignalSent

signal = group("Answer a WAIT_FOR_SIGNAL node.", "signal run $ID approval", "signal key shop paid order-17")

Name = Annotated[str, Argument(metavar="SIGNAL", help="Its name, which by default is the node's id.")]
Reject = Annotated[bool, Option("--reject", help="Reject. The default is to approve.")]
Data = Annotated[str, Option(metavar="JSON", help="Any JSON value, passed on as metadata.signal.data.")]
Once = Annotated[str | None, Option(metavar="KEY", help="A repeat sends no second signal.")]


@command(signal, "run", "signal run $ID approval", """signal run $ID approval --reject --data '{"why": "late"}'""")
def to_run(
    context: Context,
    run: RunId,
    name: Name,
    reject: Reject = False,
    data: Data = "null",
    key: Annotated[str | None, Option("--key", metavar="KEY", help="Only a message with this key.")] = None,
    approval: Annotated[str | None, Option(metavar="ID", help="Only this message, and only if it waits.")] = None,
    idempotency_key: Once = None,
) -> None:
    """Release the oldest message of a run that waits for this signal, now or later."""
    sent = connect(context).signal(
        run,
        name,
        decision="REJECT" if reject else "APPROVE",
        data=parse_json("--data", data),
        key=key,
        approval_id=approval,
        idempotency_key=idempotency_key,
    )
    show(context, sent, _print_sent)


@command(signal, "key", "signal key shop paid order-17 --keep 1h")
def to_key(
    context: Context,
    session: SessionId,
    name: Name,
    key: Annotated[str, Argument(metavar="KEY")],
    reject: Reject = False,
    data: Data = "null",
    keep: Annotated[str | None, Option(metavar="TIME", help="If no run waits, keep it so long. Default: 10m.")] = None,
    idempotency_key: Once = None,
) -> None:
    """Signal every run of a session that waits with this key."""
    sent = connect(context).signal_key(
        session,
        name,
        key,
        decision="REJECT" if reject else "APPROVE",
        data=parse_json("--data", data),
        keep=keep,
        idempotency_key=idempotency_key,
    )
    show(context, sent, _print_sent)


def approvals(context: Context, session: SessionFilter = None, limit: Limit = 100) -> None:
    """List the messages that wait for a signal."""
    show_first(context, limit, connect(context).approvals(session_id=session, limit=limit + 1), _print_approvals)


def _print_approvals(found: Sequence[Approval]) -> None:
    rows = [
        {"RUN": each["executionId"], "WORKFLOW": f"{each['sessionId']}/{each['workflowId']}"} | approval_cells(each)
        for each in found
    ]
    print_table([*rows[0]] if rows else [], ([*row.values()] for row in rows), "Nothing waits for a signal.")


def _print_sent(sent: SignalSent) -> None:
    if count := sent["delivered"]:
        say(f"Stored for {count} {'run' if count == 1 else 'runs'}.")
    else:
        say(
            f"No run waits with that key. {'It is kept for the first that does' if sent['kept'] else 'It is not kept'}."
        )
