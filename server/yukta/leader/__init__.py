"""One term of leadership: recover, serve, hand over."""
