"""What admins set: sessions, limits, the drain, and the audit of their changes."""
