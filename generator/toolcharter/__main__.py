"""The process behind the `toolcharter` command."""

import gc


def run() -> None:
    # A run is short and keeps nearly all that it makes. Looking for cycles, during it
    # and again at exit, would take a quarter of its time.
    gc.disable()
    try:
        from toolcharter.cli import main

        main(prog_name="toolcharter")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
