"""The Jinja environment, with the filters that keep outside text from becoming code."""

import functools

import jinja2

from toolcharter.emit.docstrings import docstring, method_text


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
