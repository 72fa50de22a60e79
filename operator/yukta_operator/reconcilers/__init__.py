"""Each reconciler reads what exists, and brings it one step closer to what is wanted."""
