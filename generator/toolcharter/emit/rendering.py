"""Renders templates so that outside text stays text, and formats the Python in them.

Formatting uses the pinned ruff, whatever is on PATH or configured. The text goes
through pipes, so a run that is killed leaves no file behind.
"""

import functools
import subprocess

import jinja2
from ruff import find_ruff_bin

from toolcharter.emit.docstrings import docstring, method_text

_OPTIONS = ("--isolated", "--no-cache", "--quiet", "--target-version", "py311")


def render(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("toolcharter.templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["docstring"] = docstring
    environment.filters["method_text"] = method_text
    return environment


def formatted(source: str) -> str:
    return _ruff(source, "format")


def tidied(source: str, package: str) -> str:
    """Sorts the imports, `__all__` and unions, and then formats the source."""
    fixed = _ruff(
        source,
        *("check", "--fix-only", "--select", "I,F401,RUF022,RUF036,PYI030"),
        # Without this, the working directory would decide what is first party.
        *("--config", "src = []"),
        *("--config", f"lint.isort.known-first-party = ['{package}']"),
    )
    return formatted(fixed)


def _ruff(source: str, *arguments: str) -> str:
    command = [find_ruff_bin(), *arguments, *_OPTIONS, "-"]
    done = subprocess.run(
        command, input=source.encode("utf-8"), stdout=subprocess.PIPE, check=True
    )
    return done.stdout.decode("utf-8")
