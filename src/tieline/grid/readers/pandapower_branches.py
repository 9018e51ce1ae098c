"""pandapower's lines, transformers and impedances in per unit, as its power flow has them."""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Bools, Complexes, Floats, Ints
from tieline.grid.network import Branches
from tieline.grid.readers.columns import (
    Columns,
    branch_columns,
    bus_pairs,
    ids_in_order,
    rating_pu,
    stack,
    star_impedances,
)
from tieline.grid.readers.frames import Frame
from tieline.grid.readers.pandapower_net import Net

SIDES = ("hv", "mv", "lv")
_SWITCH_R_OVER_X = 2


def all_branches(net: Net) -> tuple[Branches, Complexes]:
    """The branches, and at each bus the admittance of those that hang on it by one end only."""
    line, two, three, other, ward = map(
        net.table, ("line", "trafo", "trafo3w", "impedance", "xward")
    )
    switch = net.switches("b")
    switch = switch.where(switch.get("z_ohm", 0) > 0)
    z_ward_pu = ward.pair("r_ohm", "x_ohm") / net.base_ohm(net.at(ward))
    parts = [
        (line, _lines(line, net)),
        (two, _transformers(two, net)),
        *((three, winding) for winding in _windings(three, net)),
        (other, _impedances(other, net)),
        (ward, _series(net.at(ward), net.ward_sources, z_ward_pu)),
        (switch, _switches(switch, net)),
    ]
    is_on = [table.flags("in_service", True) & table.flags("closed", True) for table, _ in parts]
    branches = stack(
        Branches, *(part | {"in_service": on} for (_, part), on in zip(parts, is_on, strict=True))
    )
    at_from, at_to = np.concatenate(
        [_connected_ends(table, part, net) for table, part in parts], axis=1
    )
    hangs = branches.in_service & (at_from != at_to)
    net.held[
        "Branches open at one end, taken as out of service with a shunt for what they draw"
    ] = hangs
    admittance_pu = np.zeros(net.bus_count, dtype=complex)
    bus = np.where(at_from, branches.from_bus, branches.to_bus)
    np.add.at(
        admittance_pu, bus[hangs], np.where(at_from, *_open_ended_admittance(branches))[hangs]
    )
    is_bridged = branches.in_service & at_from & at_to & (branches.from_bus == branches.to_bus)
    net.held["Branches bridged by closed switches, taken as out of service"] = is_bridged
    return replace(
        branches,
        circuit=ids_in_order(bus_pairs(branches.from_bus, branches.to_bus)),
        in_service=branches.in_service & at_from & at_to & ~is_bridged,
    ), admittance_pu


def _connected_ends(table: Frame, branch: Columns, net: Net) -> Bools:
    """An open switch cuts off one end. So does a dead bus for a line; otherwise it cuts both."""
    switch = net.switches({"line": "l", "trafo": "t", "trafo3w": "t3"}.get(table.name, "none"))
    switch = switch.where(~switch.flags("closed", True))
    opened = set(zip(switch["element"], net.at(switch), strict=True))
    ends = np.array([branch["from_bus"], branch["to_bus"]])
    is_open = [[pair in opened for pair in zip(table.index, end, strict=True)] for end in ends]
    is_dead = np.isin(ends, np.flatnonzero(~net.bus.flags("in_service", True)))
    if table.name != "line":
        is_dead[:] = is_dead.any(axis=0)
    connected: Bools = ~np.array(is_open, dtype=bool) & ~is_dead
    return connected


def _rating_pu(table: Frame, rated_mva: Floats, net: Net) -> Floats:
    share = table.get("max_loading_percent", 100) / 100 * table.get("df", 1)
    return rating_pu(rated_mva * share * table.get("parallel", 1), net.base_mva)


def _series(start: Ints, end: Ints, z_pu: Complexes, **columns: object) -> Columns:
    return branch_columns(from_bus=start, to_bus=end, r_pu=z_pu.real, x_pu=z_pu.imag, **columns)


def _lines(line: Frame, net: Net) -> Columns:
    start, end = net.at(line, "from_bus"), net.at(line, "to_bus")
    frequency_hz = float(net.settings["f_hz"])
    km, count, base_ohm = line["length_km"], line.get("parallel", 1), net.base_ohm(start)
    g_half_pu = line.get("g_us_per_km", 0) * 1e-6 * km * count * base_ohm / 2
    return _series(
        start,
        end,
        line.pair("r_ohm_per_km", "x_ohm_per_km") * km / count / base_ohm,
        b_pu=2 * np.pi * frequency_hz * line["c_nf_per_km"] * 1e-9 * km * count * base_ohm,
        g_from_pu=g_half_pu,
        g_to_pu=g_half_pu,
        rate_a_pu=_rating_pu(line, np.sqrt(3) * net.base_kv[start] * line.get("max_i_ka", 0), net),
    )


def _impedances(table: Frame, net: Net) -> Columns:
    start, end = net.at(table, "from_bus"), net.at(table, "to_bus")
    z_pu, scale = table.pair("rft_pu", "xft_pu"), table["sn_mva"] / net.base_mva
    table.refuse(
        ~np.isclose(z_pu, table.pair("rtf_pu", "xtf_pu"), rtol=1e-9, atol=0),
        "differs by direction, which is not modelled",
    )
    shunts = {
        f"{part}_{side}_pu": table.get(f"{part}{side[0]}_pu", 0) * scale
        for part in "gb"
        for side in ("from", "to")
    }
    return _series(start, end, z_pu / scale, rate_a_pu=scale, **shunts)


def _switches(switch: Frame, net: Net) -> Columns:
    start, end = net.at(switch), net.at(switch, "element")
    direction = np.exp(1j * np.arctan2(1, _SWITCH_R_OVER_X))
    return _series(start, end, switch["z_ohm"] / net.base_ohm(start) * direction)


def _tap(table: Frame, side: str) -> Complexes:
    """The factor by which its tap changers turn and stretch the rated voltage of one side."""
    table.refuse(
        table.flags("tap_dependency_table", False) | table.flags("tap_dependent_impedance", False),
        "takes its values from a table by tap position, which is not modelled",
    )
    factor = np.ones(len(table), dtype=complex)
    for tap in ("tap", "tap2"):
        steps = np.nan_to_num(table.get(f"{tap}_pos", np.nan) - table.get(f"{tap}_neutral", np.nan))
        size = steps * table.get(f"{tap}_step_percent", 0) / 100
        step_rad = np.radians(table.get(f"{tap}_step_degree", 0))
        kind = table.texts(f"{tap}_changer_type")
        if not any(f"{tap}_changer_type" in row for row in table.rows[:1]):  # pandapower 2
            kind = np.where(table.flags(f"{tap}_phase_shifter", False), "Ideal", "Ratio")
        turn_rad = np.where(step_rad != 0, steps * step_rad, 2 * np.arcsin(size / 2))
        own = np.select(
            [kind == "Ideal", (kind == "Ratio") | (kind == "Symmetrical")],
            [np.exp(1j * turn_rad), 1 + size * np.exp(1j * step_rad)],
            1,
        )
        factor *= np.where(table.texts(f"{tap}_side") == side, own, 1)
    return factor


def _short_circuit_pu(table: Frame, side: str = "") -> Complexes:
    z, r = table[f"vk{side}_percent"] / 100, table[f"vkr{side}_percent"] / 100
    table.refuse(np.abs(r) > np.abs(z), f"has a vkr{side}_percent above its vk{side}_percent")
    return r + 1j * np.sign(z) * np.sqrt(z**2 - r**2)


def _no_load_mva(table: Frame, rated_mva: Floats, net: Net) -> Complexes:
    """A negative current is capacitive in pandapower 2. Version 3 ignores the sign."""
    loss_mw, size_mva = table["pfe_kw"] / 1e3, table["i0_percent"] / 100 * rated_mva
    sign = np.sign(size_mva) if str(net.settings.get("version")).startswith("2.") else 1
    return loss_mw - 1j * sign * np.sqrt(np.maximum(size_mva**2 - loss_mw**2, 0))


def _t_section(
    ends: tuple[Ints, Ints],
    turns: tuple[Complexes, Complexes],
    halves: tuple[Complexes, Complexes],
    y: Complexes,
) -> Columns:
    """A transformer as a T behind its ratio, turned into a pi section.

    `turns` are the windings' voltages over their buses' bases, with the phase shift. The two
    `halves` of the impedance and the admittance between them are per unit of the second winding.
    """
    ratio, to_bus_base = turns[0] / turns[1], np.abs(turns[1]) ** 2
    z = halves[0] + halves[1] + halves[0] * halves[1] * y
    y_from = y * halves[1] / z / to_bus_base / np.abs(ratio) ** 2
    y_to = y * halves[0] / z / to_bus_base
    return _series(
        *ends,
        z * to_bus_base,
        is_transformer=True,
        g_from_pu=y_from.real,
        b_from_pu=y_from.imag,
        g_to_pu=y_to.real,
        b_to_pu=y_to.imag,
        ratio=np.abs(ratio),
        shift_rad=np.angle(ratio),
    )


def _turns(table: Frame, side: str, bus: Ints, net: Net) -> Complexes:
    return (table[f"vn_{side}_kv"] / net.base_kv[bus]).astype(complex)


def _transformers(table: Frame, net: Net) -> Columns:
    start, end = net.at(table, "hv_bus"), net.at(table, "lv_bus")
    rated_mva, count = table["sn_mva"], table.get("parallel", 1)
    z_pu = _short_circuit_pu(table) * net.base_mva / rated_mva / count
    r_high_pu = z_pu.real * table.get("leakage_resistance_ratio_hv", 0.5)
    x_high_pu = z_pu.imag * table.get("leakage_reactance_ratio_hv", 0.5)
    z_high_pu = (r_high_pu + 1j * x_high_pu).astype(complex)
    shift = np.exp(1j * np.radians(table.get("shift_degree", 0)))
    turns = (
        _turns(table, "hv", start, net) * _tap(table, "hv") * shift,
        _turns(table, "lv", end, net) * _tap(table, "lv"),
    )
    y_pu = _no_load_mva(table, rated_mva, net) * count / net.base_mva
    columns = _t_section((start, end), turns, (z_high_pu, z_pu - z_high_pu), y_pu)
    return columns | {"rate_a_pu": _rating_pu(table, rated_mva, net)}


def _windings(table: Frame, net: Net) -> list[Columns]:
    """A branch from each terminal to the star point, whose base is the high side's."""
    terminals = [net.at(table, f"{side}_bus") for side in SIDES]
    rated_mva = np.array([table[f"sn_{side}_mva"] for side in SIDES])
    pair_mva = np.minimum(rated_mva, rated_mva[[1, 2, 0]])
    z_pairs = np.array([_short_circuit_pu(table, f"_{side}") for side in SIDES]) / pair_mva
    z_star = star_impedances(z_pairs * net.base_mva, net.held)
    loss_side, tap_inside = table.texts("loss_side"), table.flags("tap_at_star_point", False)
    loss_side[loss_side == ""] = "hv"
    table.refuse(~np.isin(loss_side, SIDES), "has a loss_side other than hv, mv or lv")
    parts = []
    for side, bus, z_pu, own_mva in zip(SIDES, terminals, z_star, rated_mva, strict=True):
        tap, shift = (
            _tap(table, side),
            np.exp(-1j * np.radians(table.get(f"shift_{side}_degree", 0))),
        )
        turns = (
            _turns(table, side, bus, net) * np.where(tap_inside, 1, tap) * shift,
            _turns(table, "hv", terminals[0], net) / np.where(tap_inside, tap, 1),
        )
        y_pu = _no_load_mva(table, own_mva, net) * (loss_side == side) / net.base_mva
        columns = _t_section((bus, net.star_points), turns, (z_pu / 2, z_pu / 2), y_pu)
        parts.append(columns | {"rate_a_pu": _rating_pu(table, own_mva, net)})
    return parts


def _open_ended_admittance(branches: Branches) -> tuple[Complexes, Complexes]:
    """What each end sees of a branch that is open at its other end."""
    z, charging, squared = (
        branches.r_pu + 1j * branches.x_pu,
        0.5j * branches.b_pu,
        branches.ratio**2,
    )
    y_from = (branches.g_from_pu + 1j * branches.b_from_pu) * squared + charging
    y_to = branches.g_to_pu + 1j * branches.b_to_pu + charging
    return (y_from + y_to / (1 + z * y_to)) / squared, y_to + y_from / (1 + z * y_from)
