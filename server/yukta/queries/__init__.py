"""Reads: views, lists, explanations and streams."""
