"""OpenTelemetry spans, for hosts that have set up a tracer provider."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from .record import TrailRecord

_NO_SPAN = nullcontext()
_FACTS = ("package", "level", "outcome", "effect", "operation_id", "approval_id")


def span_for(record: TrailRecord) -> AbstractContextManager[None]:
    """A span that takes its outcome from `record` as it ends."""
    # A host with a provider has imported this module. Others need not pay for it.
    trace: Any = sys.modules.get("opentelemetry.trace")
    if not hasattr(trace, "get_tracer_provider"):
        return _NO_SPAN
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return _NO_SPAN
    return _span(trace, record)


@contextmanager
def _span(trace: Any, record: TrailRecord) -> Iterator[None]:
    # Arguments, results and exception texts stay out: spans travel far.
    with trace.get_tracer("toolcharter").start_as_current_span(
        f"execute_tool {record['tool']}",
        attributes={
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": record["tool"],
            "gen_ai.tool.type": "function",
            "toolcharter.record_id": record["id"],
        },
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield
        finally:
            for fact in _FACTS:
                if value := record.get(fact):
                    span.set_attribute(f"toolcharter.{fact}", value)
            if record["outcome"] not in ("ok", "replayed"):
                span.set_attribute("error.type", record["outcome"])
                span.set_status(trace.StatusCode.ERROR)
