"""Handlebars templates over `payload` and `metadata`."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_handlebars import HandlebarsEnvironment, HandlebarsError, HelperOptions
from pydantic_handlebars._helpers import get_extra_helpers

from yukta.contracts import payloads
from yukta.nodes.protocol import NodeError

MAX_TEMPLATE_CHARACTERS = 65_536
MAX_STEPS = 500_000
MAX_CPU_S = 5
_ITEMS_PER_STEP = 16
_CHARACTERS_PER_STEP = 64
_READS_PER_CLOCK_CHECK = 32

_MULTIPLIES = re.compile(r"\{\{~?\s*[#^]|\(\s*(join|json)\b")
"""A block, or a helper that is given what another has enlarged."""


class Template:
    """Raises ValueError if the source does not compile."""

    def __init__(self, source: str, max_result_bytes: int) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise ValueError(f"a template has at most {MAX_TEMPLATE_CHARACTERS} characters")
        handlebars = HandlebarsEnvironment(auto_escape=False, max_output_size=max_result_bytes)
        for name, helper in _HELPERS.items():
            handlebars.register_helper(name, helper)
        handlebars.unregister_helper("log")  # It would write payloads to the server's own log.
        try:
            # The public `render` first copies the whole context, which would also strip it of its meter.
            self._render = handlebars.compile(source)._fn
        except HandlebarsError as error:
            raise ValueError(f"the template does not compile: {str(error)[:300]}") from None
        except RecursionError:
            raise ValueError("the template is nested too deeply") from None
        self.uses_metadata = any(name in source for name in ("metadata", "this", "@root"))
        self.loops = _MULTIPLIES.search(source) is not None
        self._tags = source.count("{{") + source.count("(")
        self._joins = source.count("join")
        self._characters = len(source)

    def steps(self, json_bytes: int) -> float:
        """The most for a payload of that size if it does not loop, in the steps of expressions."""
        return self._tags * (5000 + 30 * json_bytes) + self._joins * json_bytes * (json_bytes + self._characters) / 8

    def evaluate(self, variables: dict[str, Any]) -> str:
        # `{{name}}` is short for `{{payload.name}}`; it would otherwise be silently empty.
        context = {**variables["payload"], **variables} if isinstance(variables["payload"], dict) else variables
        try:
            return self._render(_Meter().wrap(context))
        except (HandlebarsError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise NodeError(str(error)[:300]) from None


class _Meter:
    """The library bounds only its output, yet nested loops can spin without any. So the data counts its own reads."""

    def __init__(self) -> None:
        self._steps = self._reads = 0
        self._deadline = 0.0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise NodeError(f"the template takes more than {MAX_STEPS} steps")
        self._reads += 1
        if not self._reads % _READS_PER_CLOCK_CHECK:  # The body of a loop can be long and read nothing.
            self._deadline = self._deadline or time.thread_time() + MAX_CPU_S
            if time.thread_time() > self._deadline:
                raise NodeError(f"the template takes more than {MAX_CPU_S}s")

    def wrap(self, value: Any) -> Any:
        self.spend(1 + (len(value) // _ITEMS_PER_STEP if isinstance(value, dict | list) else 0))
        if isinstance(value, dict):
            return _Object(value, self)
        return _Array(value, self) if isinstance(value, list) else value


def _metered(name: str, helper: Callable[..., Any]) -> Callable[..., Any]:
    """What one helper hands to another is not output, so the library does not count it."""

    def call(*arguments: Any, options: HelperOptions) -> Any:
        meter: _Meter = options.data["root"]._meter
        if name == "join" and len(arguments) > 1 and isinstance(arguments[0], list):
            meter.spend(len(arguments[0]) * len(str(arguments[1])) // _CHARACTERS_PER_STEP)
        result = helper(*arguments, options=options)
        meter.spend(len(result) // _CHARACTERS_PER_STEP if isinstance(result, str) else 0)
        return result

    return call


_HELPERS = {name: _metered(name, helper) for name, helper in get_extra_helpers().items()}


class _Object(dict[str, Any]):
    def __init__(self, plain: dict[str, Any], meter: _Meter) -> None:
        super().__init__(plain)
        self._plain = plain
        self._meter = meter

    def __getitem__(self, key: str) -> Any:
        return self._meter.wrap(self._plain[key])

    def get(self, key: str, default: Any = None) -> Any:
        return self._meter.wrap(self._plain.get(key, default))

    def __str__(self) -> str:
        return payloads.encode(self._plain).decode()


class _Array(list[Any]):
    def __init__(self, plain: list[Any], meter: _Meter) -> None:
        super().__init__(plain)
        self._plain = plain
        self._meter = meter

    def __getitem__(self, index: Any) -> Any:
        return self._meter.wrap(self._plain[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._meter.wrap, self._plain)

    def __str__(self) -> str:
        return payloads.encode(self._plain).decode()
