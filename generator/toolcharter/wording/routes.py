"""An operation as a reviewer reads it."""

from toolcharter_runtime.contract import Request


def route_text(request: Request) -> str:
    route = f"{request['method']} {request.get('base_url', '')}{request['path']}"
    return f"{request['api']}: {route}" if "api" in request else route
