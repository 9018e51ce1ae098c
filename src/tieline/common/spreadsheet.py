"""CSV tables as people and spreadsheets save them.

The separator, the decimal mark, titles above the header, blank rows and letter case may vary.
What could be read in two ways is refused, with its line.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.errors import InputError

MAX_TEXT_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 100
_SPACES = " \u00a0\u202f'’"


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NOTATION = {".": _notation(".", ","), ",": _notation(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("−", "-", "," + _SPACES),
    ",": str.maketrans("−,", "-.", "." + _SPACES),
}


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A file's UTF-8 text. A byte of another encoding, as in a title or a comment, becomes �."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:g} MB.")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


@lru_cache(maxsize=50_000)  # names are looked up among many others
def heading_key(heading: str) -> str:
    """A heading without its letter case, and with spaces and hyphens as underscores."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, as trimmed text. Every row is as long as the header."""

    path: Path
    separator: str
    headings: list[str]  # as the file spells them
    rows: list[list[str]]
    lines: list[int]  # of the file, from 1

    @property
    def keys(self) -> list[str]:
        return [heading_key(heading) for heading in self.headings]

    def where(self, row: int, column: int) -> str:
        return f"{self.path}, line {self.lines[row]}, column {self.headings[column]}"

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, columns: Sequence[int], blank: float | None = None) -> Floats:
        """Rows × columns of numbers. An empty cell is `blank`, or an error without it.

        Ask for all numeric columns at once: any of them may show which mark is the decimal one.
        """
        cells = [row[column] for row in self.rows for column in columns]

        def where(cell: int) -> str:
            return self.where(cell // len(columns), columns[cell % len(columns)])

        if blank is None and "" in cells:
            raise InputError(f"{where(cells.index(''))} is empty. Fill in a number.")
        plain = _TO_PLAIN[_decimal_mark(cells, self.separator, where)]
        values = np.array([float(cell.translate(plain)) if cell else blank for cell in cells])
        for cell in np.flatnonzero(np.isinf(values)).tolist():
            if cells[cell]:
                raise InputError(f"{where(cell)}: {cells[cell][:40]} is too large a number.")
        return values.reshape(len(self.rows), len(columns))

    def integers(self, column: int) -> Ints:
        values = self.numbers([column])[:, 0]
        for row in np.flatnonzero((values != np.round(values)) | (np.abs(values) > 1e15)).tolist():
            text = self.rows[row][column]
            raise InputError(f"{self.where(row, column)}: {text!r} must be a whole number.")
        return values.astype(np.int64)


def _decimal_mark(cells: list[str], separator: str, where: Callable[[int], str]) -> str:
    """The one mark under which all cells are numbers. 1,234 alone does not tell."""
    proof: dict[str, int] = {}
    either = None
    is_point, is_comma = _NOTATION["."].fullmatch, _NOTATION[","].fullmatch
    for index, cell in enumerate(cells):
        if not cell or cell.isdecimal():
            continue
        point, comma = is_point(cell), is_comma(cell)
        if not point and not comma:
            raise InputError(f"{where(index)}: {cell[:40]!r} is not a number. Correct the cell.")
        if not point or not comma:
            proof.setdefault("." if point else ",", index)
        elif "," in cell or ("." in cell and separator != ","):
            either = index if either is None else either
    if len(proof) == 2:
        first, second = sorted(proof.values())
        raise InputError(
            f"{where(second)}: {cells[second]!r} has another decimal mark than {cells[first]!r} "
            f"({where(first)}). Use one mark throughout."
        )
    if either is not None and not proof:
        raise InputError(
            f"{where(either)}: {cells[either]!r} is ambiguous: its mark could set off decimals "
            "or thousands. Save the numbers without thousands separators, or with four decimals."
        )
    return next(iter(proof), ".")


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Sheet:
    """Read the table whose header is the first row that `is_header` accepts.

    `is_header` sees the `heading_key` of each cell. `expected` describes the header in errors.
    """
    text = read_text(path)
    for separator in _SEPARATORS:
        rows = _filled_rows(text, separator)
        try:
            for _, cells in islice(rows, _ROWS_ABOVE_HEADER):
                if is_header([heading_key(cell) for cell in cells]):
                    return _sheet(path, separator, cells, list(rows))
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV table ({error}). Check its quotes.") from None
    raise InputError(f"{path} has no header row with {expected}. Save the table as CSV in UTF-8.")


def _filled_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _sheet(
    path: Path, separator: str, header: list[str], body: list[tuple[int, list[str]]]
) -> Sheet:
    named = [column for column, heading in enumerate(header) if heading]
    keys = [heading_key(header[column]) for column in named]
    if len(set(keys)) < len(keys):
        twice = next(header[named[i]] for i, key in enumerate(keys) if key in keys[:i])
        raise InputError(f"{path} has two columns named {twice}. Remove or rename one.")
    rows, lines = [], []
    for line, cells in body:
        cells += [""] * (len(header) - len(cells))
        row = [cells[column] for column in named]
        if len(cells) - cells.count("") > len(row) - row.count(""):
            raise InputError(
                f"{path}, line {line} has a value under no heading. Name the column or remove it; "
                "if the numbers have decimal commas, separate the columns with semicolons."
            )
        if cells != header:  # joined or paged exports repeat the header
            rows.append(row)
            lines.append(line)
    if not rows:
        raise InputError(f"{path} has no rows under its header. Add the table's values.")
    return Sheet(path, separator, [header[column] for column in named], rows, lines)
