"""Bounds, shares and accounts for whatever sessions have in common."""
