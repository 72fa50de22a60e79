"""Runs one graph as streams."""
