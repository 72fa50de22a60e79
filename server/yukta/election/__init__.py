"""Decides which server leads."""
