"""Compiles a node's `config.engine`, and checks that it suits the node's type."""

from collections.abc import Iterator
from dataclasses import dataclass

from yukta.contracts.errors import BadInput, Problem
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.demands import ThrottleDemands
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.fields import field_problems
from yukta.workflow.names import NAMES, Named, Source
from yukta.workflow.options import Checkpoint, EngineOptions
from yukta.workflow.protocol import Listener, Processor, Role, Waiter

OWN_CODE = ""
"""The place of what a Python node's function reads."""


@dataclass(frozen=True, slots=True)
class NodeParts:
    processor: Processor
    options: EngineOptions
    demands: ThrottleDemands | None
    until: Formula | None
    retry_when: Formula | None

    @property
    def objections(self) -> list[Problem]:
        return [objection for part in self._parts for objection in part.objections]

    @property
    def sources(self) -> dict[str, Source]:
        sources = {option: source for part in self._parts for option, source in part.sources.items()}
        if self.options.needs is not None:
            sources.pop(OWN_CODE, None)
            sources["engine.needs"] = Named([tuple(path.split(".")) for path in self.options.needs])
        return sources

    @property
    def _parts(self) -> Iterator[Processor]:
        return filter(None, (self.processor, self.demands, self.until, self.retry_when))


def node_parts(
    type_name: str, placeable: bool, processor: Processor, options: EngineOptions, environment: NodeEnvironment
) -> NodeParts:
    """Raises BadInput, with places relative to `config`."""
    if problems := list(_misfits(type_name, placeable, processor, options)):
        raise BadInput(problems)
    demands = ThrottleDemands(options.throttle, environment) if options.throttle else None
    until = when = None
    if options.repeat is not None:
        until = Formula("engine.repeat.until", options.repeat.until, environment, is_condition=True)
    if options.retry is not None and options.retry.when is not None:
        when = Formula("engine.retry.when", options.retry.when, environment, is_condition=True, names=("error", *NAMES))
    return NodeParts(processor, options, demands, until, when)


def _misfits(name: str, placeable: bool, processor: Processor, options: EngineOptions) -> Iterator[Problem]:
    gathers = bool(processor.batching or processor.joining)
    only_passes_on = processor.role is not Role.PROCESSOR or isinstance(processor, Waiter | Listener)
    if options.throttle and not placeable:
        advice = "put it on the nodes that make the calls"
        yield Problem("engine.throttle", f"{name} calls nothing that a throttle could limit: {advice}")
    if options.repeat and (only_passes_on or gathers):
        yield Problem("engine.repeat", f"{name} would give the same each time, so it cannot repeat")
    if options.compensate and (only_passes_on or processor.joining):
        yield Problem("engine.compensate", f"{name} does nothing that could be undone")
    keeps_messages = processor.joining or (processor.batching and processor.batching.spills)
    must_be_recorded = options.repeat or options.compensate or keeps_messages or isinstance(processor, Listener)
    if options.checkpoint is Checkpoint.NONE and must_be_recorded:
        cause = "a node that repeats, compensates, joins, gathers into a blob or waits for a signal must be recorded"
        yield Problem("engine.checkpoint", cause)
    if processor.in_a_pod and options.checkpoint is Checkpoint.NONE:
        yield Problem("engine.checkpoint", f"{name} must be recorded, or a new leader could not find its Job")
    if processor.in_a_pod and options.placement:
        yield Problem("engine.placement", f"{name} runs in a pod of its own: choose that with template")
    if options.into is not None:
        if only_passes_on or gathers:
            yield Problem("engine.into", f"{name} does not make an output of its own from one input")
        yield from (Problem("engine.into", each.message) for each in field_problems("", [options.into]))
    if (options.concurrency or 1) > 1 and (processor.role is not Role.PROCESSOR or gathers or processor.streams):
        advice = "; put it on the nodes behind" if processor.streams else ""
        yield Problem("engine.concurrency", f"{name} takes one message at a time{advice}")
    if options.needs is not None and not processor.is_users_code:
        yield Problem("engine.needs", f"what {name} reads is known from its options; this is for Python nodes")
