"""A PSS/E RAW file split into sections, records and fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.grid.readers.columns import texts
from tieline.grid.readers.psse_layout import REVISIONS, SECTIONS, SINCE_34, layouts

MAX_LINE_LENGTH = 2000
# Commas or blanks separate fields, two commas leave one at its default, and / starts a comment.
_FIELD = re.compile(r"""('.*?'(?![^\s,/])|".*?"(?![^\s,/])|/.*|[^\s,/]+|(?=,))\s*,?\s*""")
_CUT_SHORT = "the file ends in the {} data. It was cut short, or lacks its last line, Q."


class Line(NamedTuple):
    number: int
    fields: tuple[str, ...]  # the garbage collector soon stops visiting a tuple, unlike a list
    comment: str


Record = list[Line]


class Rows:
    """Lines of one layout, as columns."""

    def __init__(self, lines: list[Line], layout: str) -> None:
        self.lines = lines
        specs = (spec.partition("=") for spec in layout.split())
        self._fields = {name: (place, default) for place, (name, _, default) in enumerate(specs)}

    def __len__(self) -> int:
        return len(self.lines)

    def _cells(self, name: str) -> list[str]:
        place, default = self._fields[name]
        return [(len(f) > place and f[place]) or default for _, f, _ in self.lines]

    def __getitem__(self, name: str) -> Floats:
        cells = self._cells(name)
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            line, cell = next(x for x in zip(self.lines, cells, strict=True) if _is_text(x[1]))
        found = f"is {cell[:40]!r}, not a number" if cell else "is missing"
        raise InputError(f"line {line.number}: the field {name} {found}.")

    def texts(self, name: str) -> Texts:
        return texts(
            cell.strip("'\"").strip() or self._fields[name][1] for cell in self._cells(name)
        )

    def integers(self, name: str) -> Ints:
        values = self[name]
        is_whole = (np.abs(values) < 1e9) & (values == np.round(values))
        self.refuse(~is_whole, f"the field {name} must be a whole number of up to nine digits.")
        return values.astype(np.int64)

    def codes(self, name: str, *allowed: int) -> Ints:
        values = self.integers(name)
        self.refuse(~np.isin(values, allowed), f"the field {name} must be one of {allowed}.")
        return values

    def refuse(self, wrong: Bools, cause: str) -> None:
        if wrong.any():
            raise InputError(f"line {self.lines[int(wrong.argmax())].number}: {cause}")


@dataclass(frozen=True)
class RawFile:
    revision: int
    base_mva: float
    sections: dict[str, list[Record]]

    def rows(self, layout: str, lines: list[Line] | None = None) -> Rows:
        """The given lines, or the first line of each record in the layout's own section."""
        if lines is None:
            lines = [record[0] for record in self.sections[layout]]
        return Rows(lines, layouts(self.revision)[layout])


def _is_text(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return True
    return False


def _split(number: int, content: str) -> Line:
    if len(content) > MAX_LINE_LENGTH:
        raise InputError(f"line {number} is over the limit of {MAX_LINE_LENGTH} characters.")
    fields = _FIELD.findall(content.strip())
    comment = fields.pop() if fields and fields[-1].startswith("/") else ""
    return Line(number, tuple(fields), comment)


def read_raw(text: str) -> RawFile:
    numbered = (
        (number, content)
        for number, content in enumerate(text.split("\n"), 1)
        if not content.lstrip().startswith("@!")
    )
    lines = (line for pair in numbered if (line := _split(*pair)).fields)
    header = Rows([next(lines, Line(1, (), ""))], layouts(REVISIONS[0])["header"])
    revision = int(header.integers("REV")[0])
    if revision not in REVISIONS:
        raise InputError(
            f"the first line gives {f'revision {revision}' if revision else 'no revision'}. "
            f"Save the case as RAW {REVISIONS[0]} to {REVISIONS[-1]}."
        )
    header.refuse(
        header["IC"] != 0, "IC is not 0, so this file only holds changes to another case."
    )
    for _title in range(2):
        next(numbered, None)
    return RawFile(revision, float(header["SBASE"][0]), _Sections(lines, revision).read())


class _Sections:
    def __init__(self, lines: Iterator[Line], revision: int) -> None:
        self.lines, self.revision = lines, revision
        self.records: dict[str, list[Record]] = {name: [] for name in SECTIONS}
        self.misplaced = ""  # set once a closing comment names another section than is due

    def read(self) -> dict[str, list[Record]]:
        names = [name for name in SECTIONS if self.revision >= 34 or name not in SINCE_34]
        for name in names:
            may_end = names.index(name) > names.index("switched shunt")
            line = self._first_bus() if name == "bus" else next(self.lines, None)
            while line and line.fields[0] not in ("0", "Q", "q"):
                if name == "GNE device":
                    raise InputError(f"line {line.number}: GNE devices are not modelled.")
                self.records[name].append(self._record(name, line))
                if name == "substation":  # the last section: only its presence matters
                    return self.records
                line = next(self.lines, None)
            if not line and (self.records[name] or not may_end):
                raise InputError(_CUT_SHORT.format(name))
            self._check_place(name, line)
            if not line or line.fields[0] != "0":
                break
        return self.records

    def _first_bus(self) -> Line | None:
        """From revision 34, solver settings and a closing 0 may come before the buses."""
        line = next(self.lines, None)
        if self.revision < 34:
            return line
        while line and line.fields[0].isalpha():
            line = next(self.lines, None)
        return next(self.lines, None) if line and line.fields[0] == "0" else line

    def _check_place(self, name: str, closing: Line | None) -> None:
        """Only their order tells sections apart, so one left out would misplace all later data."""
        if closing and not self.misplaced:
            comment = closing.comment.upper()
            named = [
                key for key, words in SECTIONS.items() if re.search(f"END OF ({words})", comment)
            ]
            if named and name not in named:
                self.misplaced = (
                    f"line {closing.number} closes the {named[0]} data where revision "
                    f"{self.revision} has the {name} data. Close every section, even an empty "
                    "one, with a line 0, and check the revision in the first line."
                )
        if self.misplaced and self.records[name]:
            raise InputError(self.misplaced)

    def _record(self, name: str, first: Line) -> Record:
        record = [first]
        length = self._length(name, first)
        while len(record) < length or (name == "impedance correction" and self._goes_on(record)):
            line = next(self.lines, None)
            if line is None:
                raise InputError(_CUT_SHORT.format(name))
            if name == "transformer" and (line.fields == ("0",) or "'" in "".join(line.fields)):
                raise InputError(f"line {first.number}: this transformer needs {length} lines.")
            record.append(line)
        return record

    def _length(self, name: str, first: Line) -> int:
        if name == "transformer":
            third_bus = "".join(first.fields[2:3])
            return 5 if third_bus.strip("0.") else 4
        if name == "multi-terminal DC line":
            counts = Rows([first], layouts(self.revision)[name])
            return 1 + sum(int(counts.integers(key)[0]) for key in ("NCONV", "NDCBS", "NDCLN"))
        return 3 if name in ("two-terminal DC line", "VSC DC line") else 1

    def _goes_on(self, table: Record) -> bool:
        """From revision 34 a table has six points a line, and ends with a point of zeros."""
        last = table[-1].fields
        return self.revision >= 34 and len(last) >= 18 and bool("".join(last[-3:]).strip("0."))
