"""The process behind the `toolcharter` command."""

from toolcharter.cli import main


def run() -> None:
    main(prog_name="toolcharter")


if __name__ == "__main__":
    run()
