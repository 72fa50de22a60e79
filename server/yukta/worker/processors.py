"""Builds the processor for an order, from the node types that this worker has."""

from collections.abc import Callable
from functools import lru_cache

from pydantic import ValidationError

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.contracts.problems import problems_of
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.registry import NodeRegistry
from yukta.workflow.protocol import NodeError, Processor

_CACHED = 256


class Processors:
    def __init__(
        self, registry: NodeRegistry, environment: NodeEnvironment, isolate: Callable[[str, bytes], Processor]
    ) -> None:
        """`isolate` makes a processor that runs a plain function in a child process."""
        self.environment = environment
        self.type_names = [node_type.name for node_type in registry if node_type.placeable]
        self.reads_start = [node_type.name for node_type in registry if node_type.reads_start]
        self.get = lru_cache(_CACHED)(self._build)
        self._registry = registry
        self._isolate = isolate

    def _build(self, type_name: str, options_json: bytes) -> Processor:
        node_type = self._registry.get(type_name)
        if node_type is None:
            raise NodeError(f"this worker has no node type {type_name}")
        if node_type.blocking:
            return self._isolate(type_name, options_json)
        try:
            return node_type.build(node_type.options.model_validate(payloads.decode(options_json)), self.environment)
        except ValidationError as error:
            raise NodeError(f"the worker refuses the node's options: {BadInput(problems_of(error))}") from None
        except BadInput as error:
            raise NodeError(f"the worker refuses the node's options: {error}") from None
