"""Small tools for code that runs on the event loop."""
