"""The overlay: which operations become tools, and under what contract."""

from toolcharter.overlay.reader import read_overlay

__all__ = ["read_overlay"]
