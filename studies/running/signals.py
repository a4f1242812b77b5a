"""Ctrl-C and SIGTERM, at a moment that loses nothing."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def signals_deferred() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, and let them act only once results are saved and workers ended."""
    received: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous[number] = signal.signal(number, lambda sent, _: received.append(sent))
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received and previous[signal.Signals(received[0])] is signal.SIG_DFL:
            raise SystemExit(128 + received[0])
        if received:
            signal.raise_signal(received[0])
