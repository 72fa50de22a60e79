"""The node protocol and the built-in node types."""
