"""A web console for approvers and the person on call: `python -m <package> console`."""

from ..bridge import requires

with requires("jinja2", "markdown-it-py", "python-multipart", "starlette", "uvicorn"):
    import python_multipart  # noqa: F401 (Starlette would miss it only at the first form)

    from .app import create_app
    from .command import main as main

__all__ = ["create_app"]
