"""Turns a call's values into the exact request."""
