"""Which runtime this is, and whether it is new enough for a package."""

import importlib

RELEASE = "0.2.0"  # This is toolcharter's release.
UPGRADE = (
    "Install the toolcharter_runtime wheel (or toolcharter itself) of the release that "
    "generated the package, or of a newer one."
)


def runtime_version() -> str:
    """Returns the release, and for a copy its digest too: `0.2.0+3f2a9c1b7d04`."""
    if __name__.count(".") == 1:
        return RELEASE
    # The runtime is copied unchanged, so its version is recorded beside it.
    return str(importlib.import_module(".._version", __package__).RUNTIME)


def require_runtime(release: str, package: str) -> None:
    """Raises ImportError if the release that generated `package` is newer."""
    if _numbers(release) > _numbers(RELEASE):
        raise ImportError(
            f"{package} needs toolcharter_runtime {release} or newer, but {RELEASE} is "
            f"installed. {UPGRADE}"
        )


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]
