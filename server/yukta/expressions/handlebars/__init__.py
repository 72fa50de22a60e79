"""The Handlebars language: reading a template, and what its values and helpers mean."""
