"""The `toolcharter` command. Commands import heavy libraries only when they run."""

from typing import Any

import click

from toolcharter.cli.authoring import init, list_operations, phrases, schema
from toolcharter.cli.backtest import backtest
from toolcharter.cli.check import check
from toolcharter.cli.diff import diff
from toolcharter.cli.eval import evaluate
from toolcharter.cli.generate import generate
from toolcharter.cli.terminal import show_diagnostics, tolerate_any_encoding
from toolcharter.diagnostics import Diagnostic, Place, UnusableInput


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        tolerate_any_encoding()
        try:
            return super().invoke(ctx)
        except UnusableInput as error:
            show_diagnostics(error.diagnostics)
        except BrokenPipeError:
            raise  # click ends the run quietly
        except OSError as error:
            place = Place(str(error.filename or "toolcharter"))
            remedy = "Check the path, its permissions and the free space."
            show_diagnostics([Diagnostic(place, f"{error.strerror or error}.", remedy)])
        raise SystemExit(2)


@click.group(
    cls=_Commands,
    commands=[
        list_operations,
        init,
        generate,
        check,
        diff,
        backtest,
        evaluate,
        schema,
        phrases,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="toolcharter", message="%(package)s %(version)s")
def main() -> None:
    """Generate typed agent tools, each under a contract, from an OpenAPI spec.

    Exit status: 0 success, 1 findings, 2 unusable input.
    """
