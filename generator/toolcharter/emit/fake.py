"""The files that the `testing` integration adds to a package."""

from toolcharter.emit.environment import render
from toolcharter.emit.json_text import readable_json
from toolcharter.runtime.integrations.testing.made_up import FILE_NAME, MadeUpApi


def fake_files(package: str, api: MadeUpApi) -> dict[str, str]:
    return {
        "integrations/testing.py": render("testing.py.jinja"),
        "integrations/fixtures.py": render("fixtures.py.jinja", package=package),
        f"_runtime/integrations/testing/{FILE_NAME}": readable_json(api),
    }
