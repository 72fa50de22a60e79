"""Decides which runs start, wait or are refused. No I/O; the time is always an argument."""
