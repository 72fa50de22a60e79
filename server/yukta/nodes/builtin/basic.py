"""The types that do not look inside a payload."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.errors import BadInput
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.fields import MAX_FIELDS, field_problems, put
from yukta.workflow.protocol import Attempt, Output, Processor, Role


class NoOptions(Model):
    """This type has no options of its own."""


class PassThrough(Processor):
    role = Role.TRIGGER
    instant = passes_through = True

    def __init__(self, options: Model | None = None, environment: NodeEnvironment | None = None) -> None:
        pass

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return (Output(json),)


class ApiTrigger(PassThrough):
    """Emits the payload that the run was started with."""


class ConsoleTerminal(PassThrough):
    """Makes each message a result of the run."""

    role = Role.TERMINAL


class ConstantSourceOptions(Model):
    variables: dict[str, Any] = Field(default_factory=dict, max_length=MAX_FIELDS)
    """The fields of the message. Dots in a name nest."""


class ConstantSource(Processor):
    """Emits one fixed message when the run starts."""

    role = Role.TRIGGER
    instant = True

    def __init__(self, options: ConstantSourceOptions, environment: NodeEnvironment) -> None:
        if problems := list(field_problems("variables", options.variables)):
            raise BadInput(problems)
        payload: dict[str, Any] = {}
        for name, value in options.variables.items():
            put(payload, name.split("."), value)
        try:
            self._outputs = (Output(payloads.encode(payload)),)
        except payloads.NotJson as error:
            raise BadInput.at("variables", str(error)) from None

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return self._outputs
