"""The process behind the `toolcharter` command."""

import gc

from toolcharter.cli import main


def run() -> None:
    # A run keeps nearly all that it makes, so it seldom pays to look for cycles.
    gc.set_threshold(100_000)
    main(prog_name="toolcharter")


if __name__ == "__main__":
    run()
