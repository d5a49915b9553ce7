"""The process behind the `toolcharter` command."""

import gc
import os


def run() -> None:
    # A run is short and keeps nearly all that it makes. Looking for cycles, during it
    # and again at exit, would take a quarter of its time.
    gc.disable()
    # Else pydantic reads the metadata of every installed package, in search of them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        from toolcharter.cli import main

        main(prog_name="toolcharter")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
