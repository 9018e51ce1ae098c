"""Solver time: wall time less what went into importing, compiling and loading kernels."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Pauses:
    """The time during which at least one thread was in a pause. Pauses nest and overlap."""

    def __init__(self) -> None:
        self.total_seconds = 0.0
        self._depth = 0
        self._since = 0.0
        self._lock = threading.Lock()

    def begin(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._since = time.perf_counter()
            self._depth += 1

    def end(self) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.total_seconds += time.perf_counter() - self._since


PAUSES = _Pauses()


@contextmanager
def not_timed() -> Iterator[None]:
    """Stop every stopwatch, for instance while a recovery solver is imported."""
    PAUSES.begin()
    try:
        yield
    finally:
        PAUSES.end()


class Stopwatch:
    """Runs from its creation."""

    def __init__(self) -> None:
        self._start = time.perf_counter() - PAUSES.total_seconds

    @property
    def seconds(self) -> float:
        return max(0.0, time.perf_counter() - PAUSES.total_seconds - self._start)
