"""`toolcharter phrases`."""

import click

from toolcharter_runtime.phrases import LANGUAGES


@click.command()
@click.option("--language", type=click.Choice(LANGUAGES), default="en")
def phrases(language: str) -> None:
    """Print every fixed phrase that a model reads, to reword or translate."""
    from toolcharter.overlay.phrases import phrases_file

    # The file is UTF-8, whatever the terminal's encoding.
    click.echo(phrases_file(language).encode("utf-8"), nl=False)
