"""Compares two versions of a package's contracts."""
