"""Who leads, and a leader's life from its election to its handover."""
