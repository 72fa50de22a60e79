"""Handlebars templates over `payload` and `metadata`."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic_handlebars import HandlebarsEnvironment, HandlebarsError

from yukta.contracts import payloads
from yukta.nodes.protocol import NodeError

MAX_TEMPLATE_CHARACTERS = 65_536
MAX_STEPS = 500_000
_ITEMS_PER_STEP = 16

_BLOCK = re.compile(r"\{\{~?\s*[#^]")


class Template:
    """Raises ValueError if the source does not compile."""

    def __init__(self, source: str, max_result_bytes: int) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise ValueError(f"a template has at most {MAX_TEMPLATE_CHARACTERS} characters")
        handlebars = HandlebarsEnvironment(extra_helpers=True, auto_escape=False, max_output_size=max_result_bytes)
        handlebars.unregister_helper("log")  # It would write payloads to the server's own log.
        try:
            # The public `render` first copies the whole context, which would also strip it of its meter.
            self._render = handlebars.compile(source)._fn
        except HandlebarsError as error:
            raise ValueError(f"the template does not compile: {str(error)[:300]}") from None
        except RecursionError:
            raise ValueError("the template is nested too deeply") from None
        self.uses_metadata = any(name in source for name in ("metadata", "this", "@root"))
        self.loops = _BLOCK.search(source) is not None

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
        self._steps = 0

    def wrap(self, value: Any) -> Any:
        self._steps += 1 + (len(value) // _ITEMS_PER_STEP if isinstance(value, dict | list) else 0)
        if self._steps > MAX_STEPS:
            raise NodeError(f"the template takes more than {MAX_STEPS} steps")
        if isinstance(value, dict):
            return _Object(value, self)
        return _Array(value, self) if isinstance(value, list) else value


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
