"""Jinja templates: declarations and docs only, never run-time logic."""
