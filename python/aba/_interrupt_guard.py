"""Delays Ctrl-C while the harness runs, since an exception in a hook's own code could leave a capture open."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class InterruptGuard:
    def __init__(self) -> None:
        self.is_delaying = False
        self._is_pending = False
        self._handler: Any = None

    @contextmanager
    def install(self) -> Iterator[None]:
        self.is_delaying = self._is_pending = False
        self._handler = signal.getsignal(signal.SIGINT)
        with ExitStack() as stack:
            if callable(self._handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._handle_signal))
            yield

    def _handle_signal(self, *arguments: Any) -> None:
        if self.is_delaying:
            self._is_pending = True
        else:
            self._handler(*arguments)

    def stop_delaying(self) -> None:
        self.is_delaying = False
        if self._is_pending:
            self._is_pending = False
            self._handler(signal.SIGINT, None)
