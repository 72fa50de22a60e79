"""CEL, templates and placeholders."""
