"""Runs under the application's own Python, which may be older and lacks toolcharter.

Writes the spec to a file and exits with 0, or writes why it cannot and exits with 1.
"""

import importlib
import inspect
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any


class _NoSpec(Exception):
    """The spec cannot be had. The arguments are a kind and a detail."""


def _is_app(value: object) -> bool:
    return not inspect.isclass(value) and callable(
        getattr(type(value), "openapi", None)
    )


def _spec(module_name: str, attribute: str) -> Any:
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        is_own = f"{module_name}.".startswith(f"{error.name}.")
        raise _NoSpec(
            "no_module" if is_own else "no_library", str(error.name)
        ) from None
    apps = " ".join(name for name, value in vars(module).items() if _is_app(value))
    app: Any = module
    for step in attribute.split("."):
        if not hasattr(app, step):
            raise _NoSpec("no_attribute", apps)
        app = getattr(app, step)
    if inspect.isfunction(app):
        app = app()
    for _ in range(10):  # This unwraps any middleware.
        if _is_app(app):
            return app.openapi()
        app = getattr(app, "app", None)
    raise _NoSpec("not_an_app", apps)


def _described(error: BaseException, folder: str) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f
        for f in frames
        if f.filename.startswith(folder) and "site-packages" not in f.filename
    ]
    where = (
        f" at {os.path.relpath(own[-1].filename, folder)}:{own[-1].lineno}"
        if own
        else ""
    )
    return f"{type(error).__name__}{where}: {' '.join(str(error).split())[:300]}"


def main(folder: str, module_name: str, attribute: str, result: str) -> None:
    sys.path[:0] = [folder]
    sys.path.append(str(Path(folder, "src")))
    sys.argv[1:] = []
    status = 1
    try:
        text, status = json.dumps(_spec(module_name, attribute), indent=2), 0
    except _NoSpec as fault:
        text = json.dumps({"kind": fault.args[0], "detail": fault.args[1]})
    except BaseException as error:  # noqa: BLE001 (the application may even exit)
        text = json.dumps({"kind": "raised", "detail": _described(error, folder)})
    Path(result).write_text(text, "utf-8")
    os._exit(status)  # The application may have started threads that never end.


if __name__ == "__main__":
    main(*sys.argv[1:])
