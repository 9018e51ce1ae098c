"""Between users' names for elements and positions in a network's columns."""

import numpy as np

from tieline.common.arrays import Bools, Texts
from tieline.common.errors import AmbiguousError, InputError
from tieline.grid.network import Network

_MOST_LISTED = 12


def find_bus(network: Network, number: int) -> int:
    numbers = network.buses.number
    found = np.flatnonzero(numbers == number)
    if not found.size:
        low, high = numbers.min(), numbers.max()
        gaps = "" if high - low + 1 == len(numbers) else ", with gaps"
        raise InputError(f"Bus {number} is not in {network.name} (buses {low} to {high}{gaps}).")
    return int(found[0])


def find_branch(network: Network, from_bus: int, to_bus: int, circuit: str | None = None) -> int:
    """The branch between two buses, given in either order."""
    one, other = find_bus(network, from_bus), find_bus(network, to_bus)
    start, end = network.branches.from_bus, network.branches.to_bus
    joins = ((start == one) & (end == other)) | ((start == other) & (end == one))
    if not joins.any():
        near = np.r_[end[start == one], start[end == one]]
        stars = near[network.buses.is_star_point[near]]
        near = np.setdiff1d(np.r_[near, start[np.isin(end, stars)]], np.r_[stars, one])
        neighbours = np.sort(network.buses.number[near])
        listed = ", ".join(map(str, neighbours[:_MOST_LISTED])) or "no other bus"
        raise InputError(
            f"No branch joins buses {from_bus} and {to_bus} in {network.name}. "
            f"Bus {from_bus} is joined to {listed}."
        )
    place = f"between buses {from_bus} and {to_bus}"
    return _pick(joins, network.branches.circuit, circuit, "circuit", place)


def find_branches(network: Network, from_bus: int, to_bus: int, circuit: str | None) -> list[int]:
    """The branch between two buses or, failing that, the windings of a three-winding transformer.

    The winding at the first-named bus comes first.
    """
    try:
        return [find_branch(network, from_bus, to_bus, circuit)]
    except AmbiguousError:
        raise
    except InputError:
        start, end = network.branches.from_bus, network.branches.to_bus
        wound = network.buses.is_star_point[end]
        at_one, at_other = (wound & (start == find_bus(network, bus)) for bus in (from_bus, to_bus))
        joins = at_one & np.isin(end, end[at_other])
        if not joins.any() or from_bus == to_bus:
            raise
    place = f"between buses {from_bus} and {to_bus}"
    first = _pick(joins, network.branches.circuit, circuit, "circuit", place)
    return sorted(np.flatnonzero(end == end[first]).tolist(), key=lambda row: row != first)


def find_generator(network: Network, bus: int, unit: str | None = None) -> int:
    units = network.generators
    here = units.bus == find_bus(network, bus)
    if not here.any():
        buses = np.unique(network.buses.number[units.bus])
        nearest = np.sort(buses[np.argsort(np.abs(buses - bus))[:_MOST_LISTED]])
        raise InputError(
            f"Bus {bus} of {network.name} has no generator. "
            f"Buses with one include {', '.join(map(str, nearest))}."
        )
    return _pick(here, units.unit, unit, "unit", f"at bus {bus}")


def _pick(candidates: Bools, ids: Texts, wanted: str | None, noun: str, place: str) -> int:
    rows = np.flatnonzero(candidates)
    listed = ", ".join(ids[rows])
    if wanted is None:
        if len(rows) > 1:
            raise AmbiguousError(
                f"There are {len(rows)} {noun}s {place} ({listed}). Which {noun} do you mean? "
                f'Name it, as in "{noun} {ids[rows[0]]}".'
            )
        return int(rows[0])
    for row in rows:
        if ids[row].casefold() == wanted.strip().casefold():
            return int(row)
    raise InputError(f"There is no {noun} {wanted} {place}. Choose from: {listed}.")


def branch_names(network: Network) -> Texts:
    """Such as "line 37-40" or "transformer 8-5"; with the circuit where the pair has several."""
    branches, numbers = network.branches, network.buses.number
    low = np.minimum(branches.from_bus, branches.to_bus)
    high = np.maximum(branches.from_bus, branches.to_bus)
    _, pair, count = np.unique(low * len(numbers) + high, return_inverse=True, return_counts=True)
    columns = (
        branches.is_transformer,
        numbers[branches.from_bus],
        numbers[branches.to_bus],
        branches.circuit,
        count[pair] > 1,
    )
    names = [
        f"{'transformer' if is_transformer else 'line'} {start}-{end}"
        + (f" circuit {circuit}" if parallel else "")
        for is_transformer, start, end, circuit, parallel in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    for winding in np.flatnonzero(network.buses.is_star_point[branches.to_bus]).tolist():
        whole = three_winding_name(network, branches.to_bus[winding])
        names[winding] = f"{whole} winding {numbers[branches.from_bus[winding]]}"
    return np.array(names, dtype=object)


def three_winding_name(network: Network, star_point: int) -> str:
    """Such as "transformer 105-108-109"."""
    windings = np.flatnonzero(network.branches.to_bus == star_point)
    terminals = "-".join(map(str, network.buses.number[network.branches.from_bus[windings]]))
    circuit = network.branches.circuit[windings[0]]
    return f"transformer {terminals}" + ("" if circuit == "1" else f" circuit {circuit}")


def generator_names(network: Network) -> Texts:
    """Such as "generator at bus 10"; with the unit where the bus has several."""
    units = network.generators
    shares_bus = np.bincount(units.bus)[units.bus] > 1
    names = [
        f"generator {unit} at bus {bus}" if shared else f"generator at bus {bus}"
        for bus, unit, shared in zip(
            network.buses.number[units.bus].tolist(), units.unit, shares_bus, strict=True
        )
    ]
    return np.array(names, dtype=object)
