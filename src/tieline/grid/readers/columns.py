"""Steps from a file's columns to a network's that every format needs."""

from collections.abc import Iterable

import numpy as np

from tieline.common.arrays import Floats, Ints, Texts
from tieline.common.errors import InputError


def texts(values: Iterable[object]) -> Texts:
    return np.array([str(value).strip() for value in values], dtype=object)


def whole_numbers(values: Floats, what: str) -> Ints:
    wrong = ~(np.abs(values) < 2**53) | (values != np.round(values))
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(f"{what} in row {row + 1} is {values[row]:g}, not a whole number.")
    return values.astype(np.int64)


class BusPositions:
    """Finds buses by their numbers."""

    def __init__(self, numbers: Ints) -> None:
        if not len(numbers):
            raise InputError("the case has no buses.")
        self._order = np.argsort(numbers, kind="stable")
        self._sorted = numbers[self._order]
        repeated = self._sorted[1:][self._sorted[1:] == self._sorted[:-1]]
        if repeated.size:
            raise InputError(f"bus {repeated[0]} is listed twice. Give each bus its own number.")

    def __call__(self, numbers: Floats | Ints, element: str) -> Ints:
        places = np.searchsorted(self._sorted, numbers).clip(max=len(self._sorted) - 1)
        unknown = self._sorted[places] != numbers
        if unknown.any():
            row = int(unknown.argmax())
            raise InputError(
                f"the {element} in row {row + 1} is at bus {numbers[row]:.15g}, which is not among "
                f"the buses. Add the bus, or correct the {element}."
            )
        positions: Ints = self._order[places]
        return positions


def ids_in_order(group: Ints) -> Texts:
    """Count "1", "2", … through the members of each group, in the order of the rows."""
    order = np.argsort(group, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return texts(range(1, rank.max(initial=0) + 2))[rank]


def bus_pairs(from_bus: Ints, to_bus: Ints) -> Ints:
    """One number for each pair of bus positions, whichever way round."""
    pairs: Ints = (np.minimum(from_bus, to_bus) << 32) + np.maximum(from_bus, to_bus)
    return pairs


def rating_pu(rating_mva: Floats, base_mva: float) -> Floats:
    return np.where(rating_mva == 0, np.inf, rating_mva / base_mva)
