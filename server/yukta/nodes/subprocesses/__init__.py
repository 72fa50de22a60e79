"""What the processes for formulas and those for a worker's plain functions have in common."""
