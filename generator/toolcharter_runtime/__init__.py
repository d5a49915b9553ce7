"""Enforces the contracts. A generated package imports it, or copies it as `_runtime`.

Only `generated` is a released interface, and it is meant for generated code.
"""
