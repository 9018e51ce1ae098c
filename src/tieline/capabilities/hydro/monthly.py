"""Showing a figure for each month and element."""

from tieline.common.arrays import Texts
from tieline.common.text import printable
from tieline.report.summary import Summary

MOST_SAID = 3  # up to so many figures get a sentence each
_MOST_ROWS, _MOST_COLUMNS = 24, 6


def say_grid(say: Summary, table: str, names: Texts, rows: int, cell: str, title: str) -> None:
    """A table that goes by month and then element, as months down and elements across."""
    shown, starts = names[:_MOST_COLUMNS], range(0, rows, len(names))
    cells = (
        [f"{{{table}[{start}].month}}", *(cell.format(start + k) for k in range(len(shown)))]
        for start in starts[:_MOST_ROWS]
    )
    is_cut = len(shown) < len(names) or len(starts) > _MOST_ROWS
    rest = f" (in part; the table {table} has all)" * is_cut
    say.cells(["Month", *map(printable, shown)], cells, title + rest)
