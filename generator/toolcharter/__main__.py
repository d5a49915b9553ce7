"""The process behind the `toolcharter` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from types import ModuleType


def run() -> None:
    # A run is short and keeps nearly all that it makes. Looking for cycles, during it
    # and again at exit, would take a quarter of its time.
    gc.disable()
    # Else pydantic reads the metadata of every installed package, in search of them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    _leave_out_openapi_parser()
    statuses: list[int] = []
    atexit.register(_exit_at_once, statuses)  # the first registered runs last
    try:
        from toolcharter.cli import main

        main(prog_name="toolcharter")
    except SystemExit as stop:
        if isinstance(stop.code, int):
            statuses.append(stop.code)
        raise
    finally:
        gc.freeze()


def _exit_at_once(statuses: list[int]) -> None:
    """All that is left is to take a thousand modules apart, which is slow."""
    for status in statuses:
        with suppress(OSError, ValueError, AttributeError):  # Python then reports it
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


def _leave_out_openapi_parser() -> None:
    """It builds a second set of models, for OpenAPI 3.0, which nothing here uses."""
    stand_in = ModuleType("openapi_pydantic.v3.parser")
    vars(stand_in)["parse_obj"] = None
    sys.modules.setdefault(stand_in.__name__, stand_in)


if __name__ == "__main__":
    run()
