"""Runs plain functions in child processes, which can be killed, crash or run out of memory alone."""
