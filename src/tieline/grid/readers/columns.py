"""Steps from a file's columns to a network's that every format needs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Complexes, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.grid.network import Branches, Buses, BusKind, DcLines, Generators

Columns = dict[str, Any]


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

    def has(self, numbers: Floats | Ints) -> Bools:
        return np.isin(numbers, self._sorted)

    def __call__(self, numbers: Floats | Ints, element: str) -> Ints:
        if (unknown := ~self.has(numbers)).any():
            row = int(unknown.argmax())
            raise InputError(
                f"the {element} in row {row + 1} is at bus {numbers[row]:.15g}, which is not among "
                f"the buses. Add the bus, or correct the {element}."
            )
        positions: Ints = self._order[np.searchsorted(self._sorted, numbers)]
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


def generator_maximum_pu(p_min_pu: Floats, p_max_pu: Floats) -> Floats:
    """Only in MATPOWER does a maximum of exactly zero mark a load, so keep pumps clear of it."""
    return np.where((p_min_pu < 0) & (p_max_pu == 0), 1e-10, p_max_pu)


def star_impedances(z_pairs: Complexes, held: dict[str, Any]) -> Complexes:
    """From the impedances 1-2, 2-3 and 3-1 to those of the windings: z₁ = (z₁₂ + z₃₁ − z₂₃)/2."""
    z_star, largest = z_pairs.sum(axis=0) / 2 - z_pairs[[1, 2, 0]], np.abs(z_pairs).max(axis=0)
    is_nothing = np.abs(z_star) < 1e-6 * largest
    held["Windings of no impedance that are given 0.1% of their transformer's"] = is_nothing
    z_pu: Complexes = np.where(is_nothing, 1e-3j * largest, z_star)
    return z_pu


def star_points(buses: Buses, first_winding_bus: Ints) -> Columns:
    """They are numbered from the next power of ten, and get voltage limits that never bind."""
    return bus_columns(
        number=10 ** len(str(buses.number.max())) + 1 + np.arange(len(first_winding_bus)),
        is_star_point=True,
        area=buses.area[first_winding_bus],
        zone=buses.zone[first_winding_bus],
        base_kv=buses.base_kv[first_winding_bus],
        vm_min_pu=0.0,
        vm_max_pu=2.0,
    )


def bus_columns(**given: Any) -> Columns:
    """These three fill in what a format lacks. One value stands for a whole column."""
    zeros = dict.fromkeys(("p_load_pu", "q_load_pu", "g_shunt_pu", "b_shunt_pu", "va_rad"), 0.0)
    plain = {"name": "", "kind": int(BusKind.LOAD), "is_star_point": False, "area": 1, "zone": 1}
    return zeros | plain | {"vm_pu": 1.0} | given


def branch_columns(**given: Any) -> Columns:
    zeros = ("r_pu", "b_pu", "g_from_pu", "b_from_pu", "g_to_pu", "b_to_pu", "shift_rad")
    unlimited = ("rate_a_pu", "rate_b_pu", "rate_c_pu", "angle_max_rad")
    plain = {"circuit": "", "is_transformer": False, "ratio": 1.0, "angle_min_rad": -np.inf}
    return dict.fromkeys(zeros, 0.0) | dict.fromkeys(unlimited, np.inf) | plain | given


def dc_line_columns(**given: Any) -> Columns:
    """No lines by default, and limits that fix each power."""
    columns: Columns = dict.fromkeys(("from_bus", "to_bus"), np.zeros(0, dtype=np.int64))
    columns |= dict.fromkeys(("p_pu", "loss_fixed_pu", "loss_share", "q_from_pu", "q_to_pu"), 0.0)
    columns |= {"in_service": True, "vm_from_set_pu": 1.0, "vm_to_set_pu": 1.0} | given
    powers, limits = ("p", "q_from", "q_to"), ("min", "max")
    return {f"{x}_{limit}_pu": columns[f"{x}_pu"] for x in powers for limit in limits} | columns


def stack[Elements: (Buses, Generators, Branches, DcLines)](
    table: type[Elements], *parts: Columns
) -> Elements:
    """One table from the rows of all parts, in their order."""
    filled = [dict(zip(part, np.broadcast_arrays(*part.values()), strict=True)) for part in parts]
    columns = {name: np.concatenate([part[name] for part in filled]) for name in filled[0]}
    return table(**{k: v.astype(object) if v.dtype.kind == "U" else v for k, v in columns.items()})


def counted_notes(findings: Mapping[str, Any]) -> tuple[str, ...]:
    """A line for each finding that applies: its text, then its count or that of its mask."""
    counts = {text: int(np.sum(found)) for text, found in findings.items()}
    return tuple(f"{text}: {count:,}." for text, count in counts.items() if count)


def listed(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
