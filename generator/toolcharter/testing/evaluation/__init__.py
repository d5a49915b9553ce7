"""Puts prompts to a model, and grades the calls that it would make."""
