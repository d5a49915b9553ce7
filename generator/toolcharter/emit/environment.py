"""The Jinja environment, with the filters that keep outside text from becoming code."""

import functools
import textwrap

import jinja2

from toolcharter_runtime.text import printable

_LINE_LENGTH = 88


def render(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(values)


def _docstring(text: str, indent: int) -> str:
    lines = [
        printable(line).replace("\\", "\\\\").replace('"""', r"\"\"\"")
        for paragraph in text.split("\n")
        for line in textwrap.wrap(
            paragraph, _LINE_LENGTH - indent - 6, break_on_hyphens=False
        )
        or [""]
    ]
    if len(lines) == 1 and not lines[0].endswith('"'):
        return f'"""{lines[0]}"""'
    return textwrap.indent(
        "\n".join(['"""' + lines[0], *lines[1:], '"""']), " " * indent
    ).lstrip()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("toolcharter.templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["docstring"] = _docstring
    return environment
