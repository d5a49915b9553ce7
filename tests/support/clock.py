"""Lets a test choose when time passes, so that the machine's speed decides nothing."""

import time

from toolcharter_runtime import effects
from toolcharter_runtime.call.state import Call
from toolcharter_runtime.http.reply.receiving import RawReply
from toolcharter_runtime.http.transport import watch

_LEFT = 0.1  # The call really waits this long, so its own timer has to end the wait.
_EVENTS = {
    "connecting": "connection.connect_tcp.started",
    "sent": "http11.receive_response_headers.started",
}
_METHODS = {"admitted": (Call, "build_outgoing"), "answered": (RawReply, "add")}


class Clock:
    """The monotonic clock, which runs as usual and can be moved forward."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self._skipped, real = monkeypatch, [], time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: real() + sum(self._skipped))

    def skip(self, seconds):
        self._skipped.append(seconds)

    def skip_pauses(self):
        """Makes the runtime's pauses, as between retries, take no real time."""

        async def sleep(_, seconds):
            self.skip(seconds)

        for kind in (effects.SyncEffects, effects.AsyncEffects):
            self._monkeypatch.setattr(kind, "sleep", sleep)

    def timeout_once(self, stage):
        """Returns a long timeout, which runs out just after a call reaches `stage`.

        A call is "admitted", "connecting", "sent", and "answered" by a body's first
        bytes. Only the next call to get there is affected.
        """
        timeout = 20
        skips = [timeout - _LEFT]

        def after_a_skip(function):
            def reached(*arguments):
                if skips:
                    self.skip(skips.pop())
                return function(*arguments)

            return reached

        if event := _EVENTS.get(stage):
            step = watch._STEPS.get(event, lambda *_: None)
            self._monkeypatch.setitem(watch._STEPS, event, after_a_skip(step))
        else:
            owner, name = _METHODS[stage]
            self._monkeypatch.setattr(owner, name, after_a_skip(getattr(owner, name)))
        return timeout
