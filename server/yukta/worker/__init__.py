"""`yukta worker`: runs the nodes that a leader sends it."""
