"""Tables of named columns, as pandapower and PowerModels have them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Complexes, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.grid.readers.columns import BusPositions, texts


class Frame:
    """A cell is empty if its row lacks the column, or holds None or NaN there."""

    def __init__(self, name: str, index: Sequence[Any], rows: Sequence[Mapping[str, Any]]) -> None:
        self.name, self.index, self.rows = name, index, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Floats:
        values = self.get(column, np.nan)
        self.refuse(np.isnan(values), f"has no {column}")
        return values

    def get(self, column: str, default: float | Floats) -> Floats:
        cells = [row.get(column) for row in self.rows]
        try:
            values = np.array(cells, dtype=float).reshape(len(cells))
        except TypeError, ValueError, OverflowError:
            raise InputError(f"the column {column} of {self.name} must hold numbers.") from None
        return np.where(np.isnan(values), default, values)

    def pair(self, real: str, imaginary: str) -> Complexes:
        return (self[real] + 1j * self[imaginary]).astype(complex)

    def flags(self, column: str, default: bool) -> Bools:
        is_set: Bools = self.get(column, default) != 0
        return is_set

    def texts(self, column: str) -> Texts:
        cells = (row.get(column) for row in self.rows)
        return texts("" if cell is None or cell != cell else cell for cell in cells)

    def buses(self, column: str, find: BusPositions) -> Ints:
        return find(self[column], self.name)

    def where(self, mask: Bools) -> Frame:
        kept = np.flatnonzero(mask).tolist()
        return Frame(self.name, [self.index[k] for k in kept], [self.rows[k] for k in kept])

    def refuse(self, wrong: Bools, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.name} {self.index[int(wrong.argmax())]} {cause}.")
