"""The bus, generator and branch tables that every solved state of a grid shares."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.result import Result
from tieline.common.arrays import Complexes, Floats, Ints
from tieline.common.table import Record, Table
from tieline.grid.admittance import two_ports
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint, branch_flows_pu
from tieline.grid.topology import Topology, find_topology


class BusRow(Record):
    bus: int
    vm_pu: float
    va_deg: float
    p_load_mw: float
    q_load_mvar: float
    base_kv: float
    area: int


class GeneratorRow(Record):
    name: str
    bus: int
    unit: str
    p_mw: float
    q_mvar: float
    p_min_mw: float | None
    p_max_mw: float | None
    q_min_mvar: float | None
    q_max_mvar: float | None


class BranchRow(Record):
    name: str
    kind: Literal["line", "transformer"]
    from_bus: int
    to_bus: int
    circuit: str
    p_from_mw: float
    q_from_mvar: float
    p_to_mw: float
    q_to_mvar: float
    loss_mw: float
    rating_mva: float | None
    loading_percent: float | None = Field(description="The larger end's MVA over rating A.")


class DcLineRow(Record):
    from_bus: int
    to_bus: int
    p_from_mw: float = Field(description="Taken at the from bus.")
    p_delivered_mw: float
    q_from_mvar: float = Field(description="Injected by the terminal.")
    q_to_mvar: float


class AttemptRow(Record):
    solver: str
    settings: str
    iterations: int
    outcome: str


class GridState(Result):
    """What a power flow and an optimal power flow both report.

    Tables hold the elements that are energised. Without a solution they are empty, and the
    figures are null.
    """

    case_name: str
    edition: str
    status: Literal["solved", "diverged", "infeasible"]
    solver: str
    iterations: int
    solve_seconds: float
    max_mismatch_pu: float | None
    load_mw: float = Field(description="Of the energised buses.")
    generation_mw: float | None
    losses_mw: float | None = Field(description="In the branches.")
    lost_load_mw: float = Field(description="On islands that have no generator.")
    min_voltage_pu: float | None
    min_voltage_bus: int | None
    max_voltage_pu: float | None
    max_voltage_bus: int | None
    max_loading_percent: float | None
    max_loading_branch: str | None
    buses: Table[BusRow]
    generators: Table[GeneratorRow]
    branches: Table[BranchRow]
    dc_lines: Table[DcLineRow]
    attempts: list[AttemptRow]
    case_notes: list[str] = Field(description="What the file holds that is kept fixed.")


def listed_buses(network: Network, topology: Topology) -> Ints:
    """The position of each row of `buses`. The other tables follow the topology's masks."""
    return np.flatnonzero(topology.buses & ~network.buses.is_star_point)


def state_fields(
    network: Network,
    point: OperatingPoint | None,
    flows_pu: tuple[Complexes, Complexes] | None = None,
) -> dict[str, Any]:
    """The fields of `GridState` that follow from a point. `flows_pu` replaces its AC flows."""
    topology = point.topology if point else find_topology(network)
    load_mw = network.buses.p_load_pu * network.base_mva
    fields = {
        "case_name": network.name,
        "edition": network.edition,
        "case_notes": list(network.notes),
        "load_mw": load_mw[topology.buses].sum(),
        "lost_load_mw": np.maximum(load_mw[~topology.buses], 0).sum(),
    }
    if point is None:
        rows: dict[str, type[Record]] = {"buses": BusRow, "generators": GeneratorRow}
        rows |= {"branches": BranchRow, "dc_lines": DcLineRow}
        empty: dict[str, Table[Any]] = {
            name: Table.from_rows(row, []) for name, row in rows.items()
        }
        return fields | empty | _figures(empty) | {"generation_mw": None, "losses_mw": None}
    tables: dict[str, Table[Any]] = {
        "buses": _buses(network, point).take(listed_buses(network, topology)),
        "generators": _generators(network, point).take(topology.generators),
        "branches": _branches(network, *flows_pu or branch_flows_pu(network, point)).take(
            topology.branches
        ),
        "dc_lines": _dc_lines(network, point).take(topology.dc_lines),
    }
    return fields | tables | _figures(tables)


def _figures(tables: dict[str, Table[Any]]) -> dict[str, Any]:
    buses, branches = tables["buses"], tables["branches"]
    figures = {
        "generation_mw": tables["generators"]["p_mw"].sum(),
        "losses_mw": branches["loss_mw"].sum(),
    }
    for figure, place, table, column, name, pick in (
        ("min_voltage_pu", "min_voltage_bus", buses, "vm_pu", "bus", np.nanargmin),
        ("max_voltage_pu", "max_voltage_bus", buses, "vm_pu", "bus", np.nanargmax),
        (
            "max_loading_percent",
            "max_loading_branch",
            branches,
            "loading_percent",
            "name",
            np.nanargmax,
        ),
    ):
        figures[figure] = figures[place] = None
        if np.isfinite(table[column].astype(float)).any():
            row = int(pick(table[column]))
            figures[figure], figures[place] = table.cell(row, column), table.cell(row, name)
    return figures


def _buses(network: Network, point: OperatingPoint) -> Table[BusRow]:
    buses = network.buses
    return Table(
        bus=buses.number,
        vm_pu=point.vm_pu,
        va_deg=np.degrees(point.va_rad),
        p_load_mw=buses.p_load_pu * network.base_mva,
        q_load_mvar=buses.q_load_pu * network.base_mva,
        base_kv=buses.base_kv,
        area=buses.area,
    )


def _generators(network: Network, point: OperatingPoint) -> Table[GeneratorRow]:
    units, base_mva = network.generators, network.base_mva
    return Table(
        name=generator_names(network),
        bus=network.buses.number[units.bus],
        unit=units.unit,
        p_mw=point.p_generator_pu * base_mva,
        q_mvar=point.q_generator_pu * base_mva,
        p_min_mw=units.p_min_pu * base_mva,
        p_max_mw=units.p_max_pu * base_mva,
        q_min_mvar=units.q_min_pu * base_mva,
        q_max_mvar=units.q_max_pu * base_mva,
    )


def _branches(network: Network, from_pu: Complexes, to_pu: Complexes) -> Table[BranchRow]:
    branches, base_mva = network.branches, network.base_mva
    rating_pu = np.where(np.isfinite(branches.rate_a_pu), branches.rate_a_pu, np.nan)
    return Table(
        name=branch_names(network),
        kind=np.array(["line", "transformer"], object)[branches.is_transformer.astype(int)],
        from_bus=network.buses.number[branches.from_bus],
        to_bus=network.buses.number[branches.to_bus],
        circuit=branches.circuit,
        p_from_mw=from_pu.real * base_mva,
        q_from_mvar=from_pu.imag * base_mva,
        p_to_mw=to_pu.real * base_mva,
        q_to_mvar=to_pu.imag * base_mva,
        loss_mw=(from_pu + to_pu).real * base_mva,
        rating_mva=rating_pu * base_mva,
        loading_percent=100 * np.maximum(np.abs(from_pu), np.abs(to_pu)) / rating_pu,
    )


def _dc_lines(network: Network, point: OperatingPoint) -> Table[DcLineRow]:
    lines, base_mva = network.dc_lines, network.base_mva
    return Table(
        from_bus=network.buses.number[lines.from_bus],
        to_bus=network.buses.number[lines.to_bus],
        p_from_mw=point.p_dc_line_pu * base_mva,
        p_delivered_mw=(point.p_dc_line_pu * (1 - lines.loss_share) - lines.loss_fixed_pu)
        * base_mva,
        q_from_mvar=point.q_dc_from_pu * base_mva,
        q_to_mvar=point.q_dc_to_pu * base_mva,
    )


def stored_point(network: Network, state: GridState) -> OperatingPoint:
    """The reverse of `state_fields`, for a solved AC state of this network."""
    topology, branches = find_topology(network), network.branches

    def spread(table: Table[Any], column: str, live: Any) -> Floats:
        values_pu = np.zeros(len(live))
        values_pu[live] = table[column] / network.base_mva
        return values_pu

    vm_pu, va_rad = np.zeros((2, len(network.buses)))
    listed = listed_buses(network, topology)
    vm_pu[listed], va_rad[listed] = state.buses["vm_pu"], np.radians(state.buses["va_deg"])
    # No current leaves a star point, which gives its voltage.
    ports, stars = two_ports(branches), topology.buses & network.buses.is_star_point
    fed_pu = ports.tf * (vm_pu * np.exp(1j * va_rad))[branches.from_bus]
    sums_pu = np.zeros((len(vm_pu), 2), complex)
    sums_pu[:, 1] = network.buses.g_shunt_pu + 1j * network.buses.b_shunt_pu
    np.add.at(
        sums_pu, branches.to_bus[topology.branches], np.c_[fed_pu, ports.tt][topology.branches]
    )
    star_pu = -sums_pu[stars, 0] / sums_pu[stars, 1]
    vm_pu[stars], va_rad[stars] = np.abs(star_pu), np.angle(star_pu)
    return OperatingPoint(
        topology=topology,
        vm_pu=vm_pu,
        va_rad=va_rad,
        p_generator_pu=spread(state.generators, "p_mw", topology.generators),
        q_generator_pu=spread(state.generators, "q_mvar", topology.generators),
        p_dc_line_pu=spread(state.dc_lines, "p_from_mw", topology.dc_lines),
        q_dc_from_pu=spread(state.dc_lines, "q_from_mvar", topology.dc_lines),
        q_dc_to_pu=spread(state.dc_lines, "q_to_mvar", topology.dc_lines),
    )
