"""An operation as a reviewer reads it."""

from toolcharter_runtime.contract import Request


def route_text(request: Request) -> str:
    return f"{request['method']} {request.get('base_url', '')}{request['path']}"
