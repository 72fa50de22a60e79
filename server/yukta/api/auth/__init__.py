"""Keys, roles, and the limits on each caller."""
