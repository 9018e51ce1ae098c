"""A MATPOWER case struct as a `Network`, with the meaning that MATPOWER 8 gives each column."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tieline.common.arrays import Floats, Texts
from tieline.common.errors import InputError
from tieline.grid.network import Branches, Buses, Costs, DcLines, Generators, Network
from tieline.grid.readers import matpower_columns as names
from tieline.grid.readers.columns import (
    BusPositions,
    bus_pairs,
    ids_in_order,
    rating_pu,
    texts,
    whole_numbers,
)
from tieline.grid.readers.cost_rows import costs_from_rows
from tieline.grid.readers.matlab import read_struct
from tieline.grid.readers.source import read_text

Struct = dict[str, Any]
Table = dict[str, Floats]

_READ = {"version", "baseMVA", "bus", "gen", "branch", "dcline", "gencost", "dclinecost"}
_READ |= {"bus_name", "bus_star_point", "bus_zero", "gen_unit", "branch_circuit", "branch_shunt"}
# Labels, and what a solver leaves in a case. Neither bears on any result.
_IDLE = {"areas", "gentype", "genfuel", "gen_name", "branch_name", "name", "success", "et", "f"}
_IDLE |= {"iterations", "order", "om", "x", "mu", "var", "lin", "nle", "nli", "qdc", "nlc", "raw"}
# Other programs' extensions that carry power: without them this would be another network.
UNMODELLED_EQUIPMENT = {
    "switch": "switches",
    "storage": "storage units",
    "bus3p": "three-phase buses",
}
UNMODELLED_EQUIPMENT |= dict.fromkeys(("convdc", "dcconv", "vsc"), "the converters of a DC grid")


def read(path: Path) -> Network:
    return network_from_struct(read_struct(read_text(path)), path.stem, f"file {path.name}")


def network_from_struct(struct: Struct, name: str, edition: str) -> Network:
    for field in ("baseMVA", "bus", "gen", "branch"):
        if field not in struct:
            raise InputError(f"the case has no {field}. It needs baseMVA, bus, gen and branch.")
    base = _matrix(struct, "baseMVA")
    if base.size != 1 or not 0 < base.item() < np.inf:
        raise InputError("baseMVA must be one positive number.")
    base_mva = float(base.item())
    struct = _as_format_2(struct)

    buses = _buses(struct, base_mva)
    find = BusPositions(buses.number)
    generators = _generators(struct, base_mva, find)
    branches = _branches(struct, base_mva, find)
    dc_lines = _dc_lines(struct, base_mva, find)
    active, reactive = _costs(struct, "gencost", len(generators), base_mva)
    is_zero = np.isin(buses.number, _matrix(struct, "bus_zero"))
    if is_zero.sum() == 1 and buses.number.all():
        buses = replace(buses, number=buses.number * ~is_zero)
    return Network(
        name=name,
        edition=edition,
        base_mva=base_mva,
        buses=add_terminal_shunts(buses, branches, -1),
        generators=generators,
        branches=branches,
        dc_lines=dc_lines,
        active_costs=active,
        reactive_costs=reactive,
        dc_line_costs=_costs(struct, "dclinecost", len(dc_lines), base_mva)[0],
        notes=_notes(struct),
    )


def add_terminal_shunts(buses: Buses, branches: Branches, sign: int) -> Buses:
    """MATPOWER's branches have no shunts at their ends, so an export counts them with the buses'.

    It also lists them in branch_shunt, and reading takes them out of the buses again.
    """
    ends = np.r_[branches.from_bus, branches.to_bus]
    weight = sign * np.tile(branches.in_service, 2)
    g_pu = np.bincount(ends, weight * np.r_[branches.g_from_pu, branches.g_to_pu], len(buses))
    b_pu = np.bincount(ends, weight * np.r_[branches.b_from_pu, branches.b_to_pu], len(buses))
    return replace(buses, g_shunt_pu=buses.g_shunt_pu + g_pu, b_shunt_pu=buses.b_shunt_pu + b_pu)


def _matrix(struct: Struct, field: str) -> Floats:
    value = struct.get(field, np.zeros((0, 0)))
    if not isinstance(value, np.ndarray) or value.ndim > 2:
        raise InputError(f"{field} must be a table of numbers.")
    return np.atleast_2d(value)


def _table(struct: Struct, field: str, needed: list[str], optional: list[str]) -> Table:
    """The columns by name. Optional ones are zero where the file lacks them."""
    matrix, wanted = _matrix(struct, field), needed + optional
    if matrix.size and matrix.shape[1] < len(needed):
        raise InputError(
            f"{field} has {matrix.shape[1]} columns, but needs {len(needed)}: {' '.join(needed)}."
        )
    columns = np.zeros((len(wanted), len(matrix) if matrix.size else 0))
    if matrix.size:
        columns[: matrix.shape[1]] = matrix.T[: len(wanted)]
    return dict(zip(wanted, columns, strict=True))


def _as_format_2(struct: Struct) -> Struct:
    """Format 1 keeps results where format 2 has angle limits and capability curves."""
    gen, branch = _matrix(struct, "gen"), _matrix(struct, "branch")
    version = struct.get("version", "1" if gen.shape[1] < 21 and branch.shape[1] > 13 else "2")
    if isinstance(version, np.ndarray) and version.size == 1:
        version = f"{version.item():g}"
    if not isinstance(version, str) or version not in ("1", "2"):
        raise InputError("the case's version must be '1' or '2'.")
    if version == "2":
        return struct
    return struct | {"gen": gen[:, : len(names.GEN)], "branch": branch[:, : len(names.BRANCH)]}


def _labels(struct: Struct, field: str, default: Texts) -> Texts:
    labels = struct.get(field)
    if labels is None:
        return default
    if not isinstance(labels, list) or len(labels) != len(default):
        raise InputError(f"{field} must list {len(default)} texts, one for each row. Or remove it.")
    return texts(label if isinstance(label, str) else "" for label in labels)


def _buses(struct: Struct, base_mva: float) -> Buses:
    bus = _table(struct, "bus", names.BUS, [])
    number = whole_numbers(bus["BUS_I"], "the bus number")
    return Buses(
        number=number,
        name=_labels(struct, "bus_name", np.full(len(number), "", dtype=object)),
        kind=whole_numbers(bus["BUS_TYPE"], "the bus type"),
        is_star_point=np.isin(number, _matrix(struct, "bus_star_point")),
        area=whole_numbers(bus["BUS_AREA"], "the bus's area"),
        zone=whole_numbers(bus["ZONE"], "the bus's zone"),
        base_kv=bus["BASE_KV"],
        p_load_pu=bus["PD"] / base_mva,
        q_load_pu=bus["QD"] / base_mva,
        g_shunt_pu=bus["GS"] / base_mva,
        b_shunt_pu=bus["BS"] / base_mva,
        vm_pu=np.where(bus["VM"] == 0, 1.0, bus["VM"]),  # only a starting point
        va_rad=np.radians(bus["VA"]),
        vm_min_pu=bus["VMIN"],
        vm_max_pu=bus["VMAX"],
    )


def _generators(struct: Struct, base_mva: float, find: BusPositions) -> Generators:
    gen = _table(struct, "gen", names.GEN, [])
    bus = find(gen["GEN_BUS"], "generator")
    return Generators(
        bus=bus,
        unit=_labels(struct, "gen_unit", ids_in_order(bus)),
        in_service=whole_numbers(gen["GEN_STATUS"], "the generator's status") > 0,
        p_pu=gen["PG"] / base_mva,
        q_pu=gen["QG"] / base_mva,
        vm_set_pu=gen["VG"],
        p_min_pu=gen["PMIN"] / base_mva,
        p_max_pu=gen["PMAX"] / base_mva,
        q_min_pu=gen["QMIN"] / base_mva,
        q_max_pu=gen["QMAX"] / base_mva,
    )


def _branches(struct: Struct, base_mva: float, find: BusPositions) -> Branches:
    branch = _table(struct, "branch", names.BRANCH, names.BRANCH_ANGLES)
    from_bus, to_bus = find(branch["F_BUS"], "branch"), find(branch["T_BUS"], "branch")
    status = branch["BR_STATUS"]
    if (wrong := (status != 0) & (status != 1)).any():
        row = wrong.argmax()
        raise InputError(f"the branch in row {row + 1} has the status {status[row]:g}, not 0 or 1.")
    shunt = _matrix(struct, "branch_shunt") if "branch_shunt" in struct else None
    if shunt is not None and shunt.shape != (len(status), 4):
        raise InputError("branch_shunt must have four columns, and a row for each branch.")
    ends = np.zeros((4, len(status))) if shunt is None else shunt.T.copy() / base_mva
    low, high = branch["ANGMIN"], branch["ANGMAX"]
    is_free = (low == 0) & (high == 0)  # one zero alone is a real limit
    return Branches(
        from_bus=from_bus,
        to_bus=to_bus,
        circuit=_labels(struct, "branch_circuit", ids_in_order(bus_pairs(from_bus, to_bus))),
        in_service=status == 1,
        is_transformer=(branch["TAP"] != 0) | (branch["SHIFT"] != 0),
        r_pu=branch["BR_R"],
        x_pu=branch["BR_X"],
        b_pu=branch["BR_B"],
        g_from_pu=ends[0],
        b_from_pu=ends[1],
        g_to_pu=ends[2],
        b_to_pu=ends[3],
        ratio=np.where(branch["TAP"] == 0, 1.0, branch["TAP"]),
        shift_rad=np.radians(branch["SHIFT"]),
        rate_a_pu=rating_pu(branch["RATE_A"], base_mva),
        rate_b_pu=rating_pu(branch["RATE_B"], base_mva),
        rate_c_pu=rating_pu(branch["RATE_C"], base_mva),
        angle_min_rad=np.where(is_free | (low <= -360), -np.inf, np.radians(low)),
        angle_max_rad=np.where(is_free | (high >= 360), np.inf, np.radians(high)),
    )


def _dc_lines(struct: Struct, base_mva: float, find: BusPositions) -> DcLines:
    line = _table(struct, "dcline", names.DCLINE, [])

    def at_from_end_pu(limit_mw: Floats) -> Floats:
        """MATPOWER applies a negative limit to the power at the to end."""
        moved_mw = (limit_mw + line["LOSS0"]) / (1 - line["LOSS1"])
        return np.where(limit_mw < 0, moved_mw, limit_mw) / base_mva

    return DcLines(
        from_bus=find(line["F_BUS"], "DC line"),
        to_bus=find(line["T_BUS"], "DC line"),
        in_service=whole_numbers(line["BR_STATUS"], "the DC line's status") > 0,
        p_pu=line["PF"] / base_mva,
        p_min_pu=at_from_end_pu(line["PMIN"]),
        p_max_pu=at_from_end_pu(line["PMAX"]),
        loss_fixed_pu=line["LOSS0"] / base_mva,
        loss_share=line["LOSS1"],
        q_from_pu=line["QF"] / base_mva,
        q_to_pu=line["QT"] / base_mva,
        q_from_min_pu=line["QMINF"] / base_mva,
        q_from_max_pu=line["QMAXF"] / base_mva,
        q_to_min_pu=line["QMINT"] / base_mva,
        q_to_max_pu=line["QMAXT"] / base_mva,
        vm_from_set_pu=line["VF"],
        vm_to_set_pu=line["VT"],
    )


def _costs(
    struct: Struct, field: str, count: int, base_mva: float
) -> tuple[Costs | None, Costs | None]:
    """Of active power and, where the table has a second row for each element, of reactive."""
    rows = _matrix(struct, field)
    if not rows.size:
        return None, None
    if len(rows) != count and (len(rows) != 2 * count or field != "gencost"):
        raise InputError(f"{field} has {len(rows)} rows for {count} elements. It needs one each.")
    active = costs_from_rows(rows[:count], base_mva, field)
    if len(rows) == count:
        return active, None
    return active, costs_from_rows(rows[count:], base_mva, f"the reactive half of {field}")


def _notes(struct: Struct) -> tuple[str, ...]:
    """Name whatever the case holds and the network does not."""
    carried = struct.get("notes")
    notes = [str(note) for note in carried] if isinstance(carried, list) else []
    unread = [
        field
        for field, value in struct.items()
        if field not in _READ | _IDLE | {"notes"}
        and (not isinstance(value, np.ndarray) or value.size)
    ]
    for field in unread:
        if field in UNMODELLED_EQUIPMENT:
            raise InputError(
                f"the case holds {UNMODELLED_EQUIPMENT[field]} ({field}), which are not modelled. "
                "Replace them with branches, loads or generators."
            )
    if unread:
        notes.append(f"These fields of the case are not applied: {', '.join(unread)}.")
    if curves := _cutting_curves(_table(struct, "gen", names.GEN, names.GEN_CURVE)):
        notes.append(f"Generators whose sloped P-Q capability curve is not applied: {curves:,}.")
    return tuple(notes)


def _cutting_curves(gen: Table) -> int:
    """How many units in service have a capability curve that cuts a corner off their limits."""
    has_curve = (gen["PC1"] != gen["PC2"]) & (gen["GEN_STATUS"] > 0)
    gen = {name: column[has_curve] for name, column in gen.items()}
    along = (np.array([gen["PMIN"], gen["PMAX"]]) - gen["PC1"]) / (gen["PC2"] - gen["PC1"])
    lowest = gen["QC1MIN"] + along * (gen["QC2MIN"] - gen["QC1MIN"])
    highest = gen["QC1MAX"] + along * (gen["QC2MAX"] - gen["QC1MAX"])
    return int(((lowest > gen["QMIN"]) | (highest < gen["QMAX"])).any(axis=0).sum())
