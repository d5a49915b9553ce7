"""Signals that are obeyed only once the ledger is in order."""

import asyncio
import os
import signal
from contextlib import suppress


class Stop:
    """Made in the event loop. It notes the first of these signals to come."""

    def __init__(self, *signals: signal.Signals) -> None:
        loop = asyncio.get_running_loop()
        self.requested: asyncio.Future[signal.Signals] = loop.create_future()
        # Windows ends a server outright, and only the main thread gets signals.
        with suppress(NotImplementedError, RuntimeError):
            for each in signals:
                loop.add_signal_handler(each, self._note, each)

    def obey(self) -> None:
        """Ends the process as the signal would have."""
        if self.requested.done():
            received = self.requested.result()
            signal.signal(received, signal.SIG_DFL)
            signal.raise_signal(received)
            # A container's first process ignores that. `sys.exit` would wait for the
            # threads that are blocked on standard input, on output or in a host's hook.
            os._exit(128 + received)

    def _note(self, received: signal.Signals) -> None:
        if not self.requested.done():
            self.requested.set_result(received)
