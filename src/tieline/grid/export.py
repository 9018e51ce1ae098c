"""A network as a MATPOWER case file, which MATPOWER runs and tieline reads back the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.text import printable
from tieline.grid.network import Costs, Network
from tieline.grid.readers import matpower_columns as names
from tieline.grid.readers.columns import bus_pairs, ids_in_order
from tieline.grid.readers.cost_rows import curves_from_costs, rows_from_curves
from tieline.grid.readers.matpower import add_terminal_shunts

_GEN_WIDTH = 21


def matpower_text(network: Network, function_name: str, remarks: Iterable[str] = ()) -> str:
    name = re.sub(r"^(?![A-Za-z])", "case_", re.sub(r"\W", "_", function_name, flags=re.ASCII))
    lines = [f"function mpc = {name}"]
    lines += [f"% {_one_line(text)}" for text in (f"{network.name}, {network.edition}", *remarks)]
    lines += ["", "mpc.version = '2';", f"mpc.baseMVA = {network.base_mva!r};"]
    if not (numbers := network.buses.number).all():
        stand_in = numbers.max() + 1
        lines += [f"mpc.bus_zero = {stand_in};  % stands for bus 0, which MATPOWER does not allow"]
        buses = replace(network.buses, number=np.where(numbers == 0, stand_in, numbers))
        network = replace(network, buses=buses)
    return "\n".join([*lines, *_tables(network), *_extensions(network), ""])


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def _table(field: str, headings: Sequence[str], columns: Iterable[Any]) -> str:
    """Fifteen digits hide the rounding of the way to per unit and back."""
    matrix = np.array(np.broadcast_arrays(*columns), dtype=float).T + 0.0  # no -0
    row = "\t%.15g" * matrix.shape[1] + ";\n"
    body = "".join(row % tuple(values) for values in matrix.tolist()).replace("inf", "Inf")
    return "\n".join(["", "\t".join(["%", *headings]), f"mpc.{field} = [", f"{body}];"])


def _texts(field: str, values: Iterable[str]) -> str:
    quoted = (_one_line(value).replace("'", "''") for value in values)
    return "\n".join(["", f"mpc.{field} = {{", *(f"\t'{text}';" for text in quoted), "};"])


def _tables(network: Network) -> Iterator[str]:
    yield _table("bus", names.BUS, _bus_columns(network))
    yield _table("gen", names.GEN, _gen_columns(network))
    yield _table("branch", names.BRANCH + names.BRANCH_ANGLES, _branch_columns(network))
    if network.active_costs or network.reactive_costs:
        halves = [network.active_costs] + [network.reactive_costs] * bool(network.reactive_costs)
        yield _costs("gencost", halves, len(network.generators), network.base_mva)
    if len(network.dc_lines):
        yield "\n% MATPOWER counts DC lines after mpc = toggle_dcline(mpc, 'on')."
        yield _table("dcline", names.DCLINE, _dc_line_columns(network))
    if network.dc_line_costs:
        yield _costs("dclinecost", [network.dc_line_costs], len(network.dc_lines), network.base_mva)


def _costs(field: str, parts: Sequence[Costs | None], count: int, base_mva: float) -> str:
    free = [(names.POLYNOMIAL, [0.0])] * count
    curves = [c for part in parts for c in (curves_from_costs(part, base_mva) if part else free)]
    return _table(field, names.COST, rows_from_curves(curves).T)


def _bus_columns(network: Network) -> list[Any]:
    bus = add_terminal_shunts(network.buses, network.branches, +1)
    powers_pu = np.array([bus.p_load_pu, bus.q_load_pu, bus.g_shunt_pu, bus.b_shunt_pu])
    return [
        *(bus.number, bus.kind, *powers_pu * network.base_mva, bus.area),
        *(bus.vm_pu, np.degrees(bus.va_rad), bus.base_kv, bus.zone, bus.vm_max_pu, bus.vm_min_pu),
    ]


def _gen_columns(network: Network) -> list[Any]:
    gen, base = network.generators, network.base_mva
    return [
        network.buses.number[gen.bus],
        *np.array([gen.p_pu, gen.q_pu, gen.q_max_pu, gen.q_min_pu]) * base,
        *(gen.vm_set_pu, base, gen.in_service, gen.p_max_pu * base, gen.p_min_pu * base),
        *[0] * (_GEN_WIDTH - len(names.GEN)),
    ]


def _branch_columns(network: Network) -> list[Any]:
    branch, numbers = network.branches, network.buses.number
    rates_pu = np.array([branch.rate_a_pu, branch.rate_b_pu, branch.rate_c_pu])
    return [
        *(numbers[branch.from_bus], numbers[branch.to_bus], branch.r_pu, branch.x_pu, branch.b_pu),
        *np.where(np.isinf(rates_pu), 0, rates_pu * network.base_mva),
        np.where(branch.is_transformer | (branch.ratio != 1), branch.ratio, 0),
        *(np.degrees(branch.shift_rad), branch.in_service),
        *np.degrees([branch.angle_min_rad, branch.angle_max_rad]).clip(-360, 360),
    ]


def _dc_line_columns(network: Network) -> list[Any]:
    line, numbers, base = network.dc_lines, network.buses.number, network.base_mva

    def delivered_pu(p_pu: Floats) -> Floats:
        return p_pu * (1 - line.loss_share) - line.loss_fixed_pu

    # MATPOWER applies a negative limit to the power at the to end.
    p_limits = [np.where(p < 0, delivered_pu(p), p) for p in (line.p_min_pu, line.p_max_pu)]
    q_limits = [line.q_from_min_pu, line.q_from_max_pu, line.q_to_min_pu, line.q_to_max_pu]
    return [
        *(numbers[line.from_bus], numbers[line.to_bus], line.in_service),
        *np.array([line.p_pu, delivered_pu(line.p_pu), line.q_from_pu, line.q_to_pu]) * base,
        *(line.vm_from_set_pu, line.vm_to_set_pu),
        *np.array([*p_limits, *q_limits, line.loss_fixed_pu]) * base,
        line.loss_share,
    ]


def _extensions(network: Network) -> Iterator[str]:
    """What MATPOWER has no column for, in fields that it ignores."""
    buses, units, branches = network.buses, network.generators, network.branches
    if any(buses.name):
        yield _texts("bus_name", buses.name)
    if (units.unit != ids_in_order(units.bus)).any():
        yield _texts("gen_unit", units.unit)
    if (branches.circuit != ids_in_order(bus_pairs(branches.from_bus, branches.to_bus))).any():
        yield _texts("branch_circuit", branches.circuit)
    if buses.is_star_point.any():
        star_points = buses.number[buses.is_star_point]
        yield _table("bus_star_point", ["of three-winding transformers"], [star_points])
    ends_pu = np.array([branches.g_from_pu, branches.b_from_pu, branches.g_to_pu, branches.b_to_pu])
    if ends_pu.any():
        headings = ["GS and BS at each branch's from and to end; those of the buses include them"]
        yield _table("branch_shunt", headings, ends_pu * network.base_mva)
    if network.notes:
        yield _texts("notes", network.notes)
