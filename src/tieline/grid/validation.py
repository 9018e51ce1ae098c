"""What must hold before a network reaches a kernel, whichever reader or edit made it.

Data that is doubtful but can be solved, such as limits the wrong way round, passes here.
"""

from collections.abc import Callable
from dataclasses import fields

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.network import Branches, Buses, BusKind, Costs, DcLines, Generators, Network

MAX_BUSES = 500_000
MAX_COST_TERMS = 10
# Far from any real value in per unit, and far enough from overflow when squared or inverted.
_LARGEST = 1e15
_SMALLEST = 1e-12

Namer = Callable[[int], str]


def validate(network: Network) -> Network:
    """Return the network, or raise an InputError that names the first element at fault."""
    if len(network.buses) > MAX_BUSES:
        raise InputError(f"the case has {len(network.buses):,} buses; the limit is {MAX_BUSES:,}.")
    if not _SMALLEST < network.base_mva < _LARGEST:
        raise InputError(f"the MVA base cannot be {network.base_mva:g}.")
    _check_positions(network)
    numbers, lines = network.buses.number, network.dc_lines

    def generator(row: int) -> str:
        return f"the {generator_names(network)[row]}"

    def dc_line(row: int) -> str:
        return f"DC line {numbers[lines.from_bus[row]]}-{numbers[lines.to_bus[row]]}"

    _check_buses(network.buses, lambda row: f"bus {numbers[row]}")
    _check_generators(network, generator)
    _check_branches(network, lambda row: str(branch_names(network)[row]))
    _check_dc_lines(lines, dc_line)
    _check_costs(network.active_costs, len(network.generators), generator)
    _check_costs(network.reactive_costs, len(network.generators), generator)
    _check_costs(network.dc_line_costs, len(lines), dc_line)
    return network


def _refuse(wrong: Bools | np.bool_, name: Namer, cause: str) -> None:
    if wrong.any():
        others = int(wrong.sum()) - 1
        more = f" The same goes for {others:,} more." if others else ""
        raise InputError(f"{name(int(wrong.argmax()))} {cause}{more}")


def _check_positions(network: Network) -> None:
    branches, lines = network.branches, network.dc_lines
    for table in (network.buses, network.generators, branches, lines):
        if any(getattr(table, field.name).shape != (len(table),) for field in fields(table)):
            raise InputError(f"the columns of the {type(table).__name__} differ in length.")
    ends = np.r_[
        network.generators.bus, branches.from_bus, branches.to_bus, lines.from_bus, lines.to_bus
    ]
    if not len(network.buses) or ((ends < 0) | (ends >= len(network.buses))).any():
        raise InputError("the case has no buses, or an element at a bus that it lacks.")


def _check_numbers(table: Buses | Generators | Branches | DcLines, name: Namer) -> None:
    """No NaN, and no infinity but that of a limit which does not exist."""
    for field in fields(table):
        values = getattr(table, field.name)
        if values.dtype == np.float64:
            fine = np.abs(values) < _LARGEST
            if "_min_" in field.name:
                fine |= values < 0
            if "_max_" in field.name or field.name.startswith("rate_"):
                fine |= values > 0
            quantity = field.name.removesuffix("_pu").removesuffix("_rad")
            _refuse(~fine, name, f"has no usable number for {quantity} (NaN, infinite or huge).")


def _check_buses(buses: Buses, name: Namer) -> None:
    _check_numbers(buses, name)
    _refuse(~np.isin(buses.kind, list(BusKind)), name, "has a type other than 1, 2, 3 or 4.")
    _refuse(buses.number < 0, name, "has a negative number.")
    _refuse(buses.base_kv < 0, name, "has a negative base voltage.")
    _refuse(buses.vm_pu < _SMALLEST, name, "has a voltage magnitude that is not positive.")


def _check_generators(network: Network, name: Namer) -> None:
    units = network.generators
    _check_numbers(units, name)
    holds_voltage = units.in_service & (network.buses.kind[units.bus] != BusKind.LOAD)
    wrong = holds_voltage & (units.vm_set_pu < _SMALLEST)
    _refuse(wrong, name, "has a voltage set point that is not positive. Give it in per unit.")
    _refuse(_repeated(units.bus, units.unit), name, "is listed twice. Give each unit its own id.")


def _check_branches(network: Network, name: Namer) -> None:
    branches = network.branches
    start, end, closed = branches.from_bus, branches.to_bus, branches.in_service
    _check_numbers(branches, name)
    _refuse(closed & (start == end), name, "starts and ends at the same bus.")
    _refuse(
        closed & (np.hypot(branches.r_pu, branches.x_pu) < _SMALLEST),
        name,
        "has zero impedance. Give it a small reactance, such as 0.0001 pu, or merge its buses.",
    )
    _refuse(branches.ratio < _SMALLEST, name, "has a turns ratio that is not positive.")
    lowest = np.minimum.reduce([branches.rate_a_pu, branches.rate_b_pu, branches.rate_c_pu])
    _refuse(lowest < _SMALLEST, name, "has a negative rating. Zero stands for no rating.")
    pairs = np.minimum(start, end) * len(network.buses) + np.maximum(start, end)
    _refuse(_repeated(pairs, branches.circuit), name, "is listed twice. Give each its own id.")


def _check_dc_lines(lines: DcLines, name: Namer) -> None:
    _check_numbers(lines, name)
    _refuse(lines.in_service & (lines.from_bus == lines.to_bus), name, "has one bus at both ends.")
    _refuse(lines.loss_share >= 1, name, "loses all its power. Give losses as a share below 1.")
    unset = np.minimum(lines.vm_from_set_pu, lines.vm_to_set_pu) < _SMALLEST
    _refuse(lines.in_service & unset, name, "has a voltage set point that is not positive.")


def _check_costs(costs: Costs | None, count: int, name: Namer) -> None:
    if costs is None:
        return
    power_pu = costs.point_power_pu
    if len(costs.polynomial) != count or costs.point_count.max(initial=0) > power_pu.shape[1]:
        raise InputError("the costs do not match the elements that they belong to.")
    if costs.polynomial.shape[1] > MAX_COST_TERMS:
        raise InputError(f"a cost polynomial is over the limit of {MAX_COST_TERMS} terms.")
    values: Floats = np.c_[costs.polynomial, power_pu, costs.point_cost_per_hour]
    _refuse(~np.isfinite(values).all(axis=1), name, "has a cost that is not a number.")
    is_segment = np.arange(1, power_pu.shape[1]) < costs.point_count[:, None]
    backwards = (is_segment & (np.diff(power_pu) <= 0)).any(axis=1)
    _refuse(backwards, name, "has cost points whose power does not rise from each to the next.")


def _repeated(group: Ints, ids: Texts) -> Bools:
    """The rows whose id an earlier row of their group has, in any letter case."""
    _, member, size = np.unique(group, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(size[member] > 1)
    repeated, seen = np.zeros(len(group), dtype=bool), set[tuple[int, str]]()
    for row, key, label in zip(rows.tolist(), group[rows].tolist(), ids[rows], strict=True):
        repeated[row] = (key, label.casefold()) in seen
        seen.add((key, label.casefold()))
    return repeated
