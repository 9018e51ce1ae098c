"""The link between a call on the solver's thread and its request on the event loop."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable

Notify = Callable[[float, float | None, str], Awaitable[None]]

_SHORTEST_GAP_SECONDS = 0.1
# Clients give up on a silent call, and a first run compiles for longer than they wait.
_LONGEST_SILENCE_SECONDS = 5.0
_SIGN_OF_LIFE = 1e-3


class Cancelled(BaseException):
    """Unwinds a call that its client gave up. No `except Exception` in a solver can stop it."""


class Watch:
    """Progress goes one way, and cancelling the other."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._reports: asyncio.Queue[tuple[str, int, int | None] | None] = asyncio.Queue()
        self._cancelled = threading.Event()
        self._last_report_time = 0.0

    def progress(self, label: str, done: int, total: int | None) -> None:
        self.check()
        if done == total or time.monotonic() - self._last_report_time > _SHORTEST_GAP_SECONDS:
            self._last_report_time = time.monotonic()
            self._loop.call_soon_threadsafe(self._reports.put_nowait, (label, done, total))

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def cancel(self) -> None:
        self._cancelled.set()

    def finish(self, _: object) -> None:
        self._reports.put_nowait(None)

    async def relay(self, notify: Notify) -> None:
        """Pass on progress until the call ends.

        The protocol wants one number that always grows, so each stage counts on from the last.
        """
        sent, earlier_stages = 0.0, 0.0
        last: tuple[str, int, int | None] = ("Working", 0, None)
        while True:
            try:
                report = await asyncio.wait_for(self._reports.get(), _LONGEST_SILENCE_SECONDS)
            except TimeoutError:
                report = last
            if report is None:
                return
            label, done, total = report
            if done < last[1] or total != last[2]:
                earlier_stages = sent
            last, sent = report, max(earlier_stages + done, sent + _SIGN_OF_LIFE)
            await notify(sent, None if total is None else max(earlier_stages + total, sent), label)
