"""Node types, and the compiler that makes plans of them."""
