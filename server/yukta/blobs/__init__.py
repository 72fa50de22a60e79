"""Bytes outside messages: where they lie, and how they are read and written. All of it blocks."""
