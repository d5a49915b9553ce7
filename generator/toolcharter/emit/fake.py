"""The files that the `testing` integration adds to a package."""

from toolcharter.emit.environment import render
from toolcharter.emit.json_text import readable_json
from toolcharter_runtime.integrations.testing.samples import FILE_NAME, SampleApi


def fake_files(package: str, runtime: str, api: SampleApi) -> dict[str, str]:
    return {
        "integrations/testing.py": render("testing.py.jinja", runtime=runtime),
        "integrations/fixtures.py": render("fixtures.py.jinja", package=package),
        FILE_NAME: readable_json(api),
    }
