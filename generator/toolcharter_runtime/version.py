"""Which runtime this is."""

import importlib

RELEASE = "0.1.0"  # of toolcharter


def runtime_version() -> str:
    """The release and a digest of the copied files, such as `0.1.0+3f2a9c1b7d04`."""
    # The runtime is copied unchanged, so its version is recorded beside it.
    try:
        return str(importlib.import_module(".._version", __package__).RUNTIME)
    except ModuleNotFoundError:  # the generator's own, which is no copy
        return RELEASE
