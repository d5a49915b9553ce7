"""Everything that generated code imports from the runtime.

An older package runs on every newer runtime, so no name here may go or change.
"""

# A copied runtime holds only the integrations that its overlay lists.
# mypy: disable-error-code="attr-defined"

import importlib
from typing import TYPE_CHECKING

from .call.charter import Charter
from .client import AsyncClient, SyncClient
from .results import ConfigurationError, Failure, OperatorError, Result, Success
from .trail.record import ApprovalRequest, TrailRecord
from .version import require_runtime

__all__ = [
    "ApprovalRequest",
    "AsyncClient",
    "Charter",
    "ConfigurationError",
    "Failure",
    "OperatorError",
    "Result",
    "Success",
    "SyncClient",
    "TrailRecord",
    "cli",
    "console",
    "langchain",
    "mcp",
    "openai_agents",
    "pydantic_ai",
    "require_runtime",
    "testing",
]

if TYPE_CHECKING:
    from . import cli
    from .integrations import (
        console,
        langchain,
        mcp,
        openai_agents,
        pydantic_ai,
        testing,
    )
else:

    def __getattr__(name: str) -> object:
        """Imports a module when it is first used, since most need optional libraries.

        Of each, generated code uses only the names in its `__all__`.
        """
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        path = ".cli" if name == "cli" else f".integrations.{name}"
        return importlib.import_module(path, __package__)
