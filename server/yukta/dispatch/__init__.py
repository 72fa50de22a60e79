"""The leader's side of remote workers."""
