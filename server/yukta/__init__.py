"""Yukta: a workflow server that stays fair, bounded and up under overload."""

from yukta.nodes.python.declaration import Context, Throttled, node

__all__ = ["Context", "Throttled", "node"]
