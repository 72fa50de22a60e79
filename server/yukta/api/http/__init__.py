"""Ports and connections, and their limits."""
