"""Options that seem to steer the engine, in a place where they do not."""

from yukta.workflow.options import EngineOptions, Retry


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


_PLACES = {
    **{_plain(name): f"engine.{field.alias}" for name, field in EngineOptions.model_fields.items()},
    **{_plain(name): f"engine.retry.{field.alias}" for name, field in Retry.model_fields.items()},
    **dict.fromkeys(("retries", "maxretries"), "engine.retry.maxAttempts"),
    **dict.fromkeys(("timeout", "timeoutms", "timeoutseconds"), "timeoutSeconds"),
    **dict.fromkeys(("maxconcurrency", "maxconcurrent", "parallelism"), "engine.concurrency"),
    "engine": "engine",
}
_PLAIN_WORDS = ("into", "needs", "when")
"""Too likely to be a node's own."""


def advice_on(option: str) -> str | None:
    """What to do instead, if the option's name is one that the engine might be thought to read."""
    name = _plain(option)
    return f"to steer the engine, set config.{_PLACES[name]}" if name in _PLACES and name not in _PLAIN_WORDS else None
