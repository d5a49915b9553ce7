"""The `toolcharter` command. Commands import heavy libraries only when they run."""

import importlib
from typing import Any

import click

from toolcharter.cli.terminal import show_diagnostics, tolerate_any_encoding
from toolcharter.diagnostics import UnusableInput

_COMMANDS = {
    "list": ("authoring", "list_operations"),
    "init": ("authoring", "init"),
    "generate": ("generate", "generate"),
    "check": ("check", "check"),
    "diff": ("diff", "diff"),
    "schema": ("authoring", "schema"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, name = _COMMANDS[cmd_name]
        found: click.Command = getattr(
            importlib.import_module(f"{__name__}.{module}"), name
        )
        return found

    def invoke(self, ctx: click.Context) -> Any:
        tolerate_any_encoding()
        try:
            return super().invoke(ctx)
        except UnusableInput as error:
            show_diagnostics(error.diagnostics)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="toolcharter", message="%(package)s %(version)s")
def main() -> None:
    """Generate typed agent tools, each under a contract, from an OpenAPI spec.

    Exit status: 0 success, 1 findings, 2 unusable input.
    """
