import pytest

from tests.support.packages import toolcharter, write_overlay
from toolcharter.build import build_contracts


@pytest.fixture
def lowered(tmp_path):
    """lowered(spec, tool) is the tool's contract, with the build's warnings."""

    def lower(spec, tool, **settings):
        built = build_contracts(write_overlay(tmp_path, spec, {"t": tool}, **settings))
        return built.contracts["tools"][0] | {
            "repairs": [w.message for w in built.warnings if w.code == "spec-repaired"],
            "warning_codes": {warning.code for warning in built.warnings},
            "package": built.contracts,
        }

    return lower


@pytest.fixture
def refusal(tmp_path):
    """refusal(spec, tool) is what `generate` prints as it refuses the overlay."""

    def refuse(spec, tool, **settings):
        overlay = write_overlay(tmp_path, spec, {"t": tool}, **settings)
        result = toolcharter("generate", overlay)
        assert result.exit_code == 2, result.output
        assert not (tmp_path / "out").exists()
        return result.output

    return refuse


@pytest.fixture
def client(generate, api):
    """client(spec, tool, context=…) is the tool `t`, approved, aimed at `api`."""
    opened = []

    def connect(spec, tool, context=None, **settings):
        package = generate(spec, {"t": tool}, integrations=[], **settings)
        opened.append(
            package.Tools(base_url=api.url, approver=lambda _: True, context=context)
        )
        return opened[-1].t

    yield connect
    for tools in opened:
        tools.close()
