"""Printing to a terminal. Users' text is never read as markup."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tieline.common.text import printable

if TYPE_CHECKING:
    from tieline.common.workers import Progress
    from tieline.report.answer import Answer

_WIDEST = 110
_QUIET_SECONDS = 0.4


def show(answer: Answer) -> None:
    from rich.console import Console

    from tieline.report.layout import plain_text, print_answer

    if sys.stdout.isatty():
        console = Console()
        console.width = min(console.width, _WIDEST)
        print_answer(console, answer)
    else:
        print(plain_text(answer))


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal and the work is not over at once."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, start = bar.add_task(""), time.monotonic()

    def report(label: str, done: int, total: int | None) -> None:
        bar.update(task, description=printable(label), completed=done, total=total)
        if time.monotonic() - start > _QUIET_SECONDS:
            bar.start()

    bar.update(task, total=None)
    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
