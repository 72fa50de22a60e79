"""Durable state: one interface, with PostgreSQL and SQLite behind it."""
