"""Reads what a process is started with: files, variables and flags."""
