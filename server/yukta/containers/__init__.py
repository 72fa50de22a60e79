"""Attempts that run as Kubernetes Jobs."""
