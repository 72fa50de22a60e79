"""Yukta: a workflow server that stays fair, bounded and up under overload."""
