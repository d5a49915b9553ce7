"""OpenTelemetry spans, for hosts that have set up a tracer provider."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .record import TrailRecord

_NO_SPAN = nullcontext()
_FACTS = ("package", "level", "outcome", "effect", "operation_id", "approval_id")
_OPERATION = "gen_ai.operation.name"
_TOOL_NAME = "gen_ai.tool.name"
_CALL_ID = "gen_ai.tool.call.id"


@dataclass
class _TracedCall:
    """One call of a model. It has several records if a person was asked in between."""

    tool: str
    id: str | None
    record: TrailRecord | None = None


_current: ContextVar[_TracedCall | None] = ContextVar("call", default=None)


def span_for(
    record: TrailRecord, call_id: str | None = None
) -> AbstractContextManager[None]:
    """Returns a span that takes its outcome from `record` as it ends."""
    if (trace := _tracing()) is None:
        return _NO_SPAN
    call = _current.get()
    if call and call_id and (call.tool, call.id) == (record["tool"], call_id):
        call.record = record
        return _NO_SPAN
    return _span(trace, _TracedCall(record["tool"], call_id, record))


def one_span(tool: str, call_id: str) -> AbstractContextManager[None]:
    """Returns one span for all the records of a call, with the last one's outcome."""
    trace = _tracing()
    return _NO_SPAN if trace is None else _span(trace, _TracedCall(tool, call_id))


def _tracing() -> Any:
    # A host with a provider has imported this module. Others need not pay for it.
    trace: Any = sys.modules.get("opentelemetry.trace")
    if not hasattr(trace, "get_tracer_provider"):
        return None
    is_set_up = not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    return trace if is_set_up else None


@contextmanager
def _span(trace: Any, call: _TracedCall) -> Iterator[None]:
    # Arguments, results and exception texts stay out, as spans go to other systems.
    with _hosts_span(trace, call) or _own_span(trace, call) as span:
        span.set_attribute("gen_ai.tool.type", "function")
        if call.id:
            span.set_attribute(_CALL_ID, call.id)
        outer = _current.set(call)
        try:
            yield
        finally:
            _current.reset(outer)
            if call.record is not None:
                _describe(trace, span, call.record)


def _hosts_span(trace: Any, call: _TracedCall) -> AbstractContextManager[Any] | None:
    """Returns the span that MCP or a framework has opened for this call, if any."""
    span = trace.get_current_span()
    attributes = getattr(span, "attributes", None) or {}
    is_same_call = (
        call.id is not None
        and span.is_recording()
        and attributes.get(_OPERATION) == "execute_tool"
        # The name may have a prefix.
        and str(attributes.get(_TOOL_NAME)).endswith(call.tool)
        and attributes.get(_CALL_ID, call.id) == call.id
    )
    return nullcontext(span) if is_same_call else None


def _own_span(trace: Any, call: _TracedCall) -> Any:
    return trace.get_tracer("toolcharter").start_as_current_span(
        f"execute_tool {call.tool}",
        attributes={_OPERATION: "execute_tool", _TOOL_NAME: call.tool},
        record_exception=False,
        set_status_on_exception=False,
    )


def _describe(trace: Any, span: Any, record: TrailRecord) -> None:
    span.set_attribute("toolcharter.record_id", record["id"])
    for fact in _FACTS:
        if value := record.get(fact):
            span.set_attribute(f"toolcharter.{fact}", value)
    if record["outcome"] not in ("ok", "replayed"):
        span.set_attribute("error.type", record["outcome"])
        span.set_status(trace.StatusCode.ERROR)
