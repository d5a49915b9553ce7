import json

import pytest

from toolcharter.diagnostics import UnusableInput
from toolcharter.spec import load_spec


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or anything else as JSON, and return the path."""

    def write(content, name="spec.json"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def operation(save):
    """The operation `op` of a spec."""

    def read(data, **options):
        spec = load_spec(save(data), **options)
        return spec.operation(spec.find("op")[0])

    return read


@pytest.fixture
def refusal():
    """The message with which a call refuses its input."""

    def message(function, *arguments, **keywords):
        with pytest.raises(UnusableInput) as raised:
            function(*arguments, **keywords)
        return str(raised.value)

    return message
