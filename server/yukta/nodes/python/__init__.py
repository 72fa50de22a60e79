"""Users' own node types: the decorator, and how their functions are called."""
