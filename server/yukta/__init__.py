"""Yukta: a workflow server that stays fair, bounded and up under overload."""

from yukta.nodes.python.declaration import Context, PermanentError, Throttled, node

__all__ = ["Context", "PermanentError", "Throttled", "node"]
