"""A network as the kernels read it: records, with buses renumbered in the order of elimination.

A *station* is a bus with units. Station 0 is an empty one that all other buses point to.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.common.arrays import Complexes, Floats, Ints
from tieline.grid.admittance import TwoPorts, two_ports
from tieline.grid.flow.units import Units, list_units, reactive_ranges_pu, voltage_set_points_pu
from tieline.grid.network import Network
from tieline.grid.topology import Topology
from tieline.numerics.lane_lu import SharedMatrix, shared_matrix
from tieline.numerics.symbolic import analyse

Records = NDArray[Any]

NO_RANGE_PU = 1e-8  # a station with less reactive range than this cannot hold a voltage


def records(**columns: NDArray[Any]) -> Records:
    """Columns as an array of records: one argument to a kernel, and one cache line an element."""
    fields = np.dtype([(name, column.dtype) for name, column in columns.items()], align=True)
    table = np.empty(len(next(iter(columns.values()))), fields)
    for name, column in columns.items():
        table[name] = column
    return table


def indices(positions: NDArray[Any]) -> NDArray[np.uint32]:
    return positions.astype(np.uint32)


class Grid(NamedTuple):
    buses: Records
    ends: Records  # two for each branch in service, grouped by bus
    stations: Records
    units: Records


@dataclass(frozen=True, eq=False)
class Model:
    grid: Grid
    matrix: SharedMatrix
    order: Ints  # the network's bus at each of the kernels' positions
    position: Ints  # the reverse
    topology: Topology
    units: Units
    ports: TwoPorts
    q_limits: bool
    island_load_pu: Floats  # dispatchable loads included


def build_model(network: Network, topology: Topology, q_limits: bool) -> Model:
    buses, ports = network.buses, two_ports(network.branches)
    live = np.flatnonzero(topology.branches)
    start, end = network.branches.from_bus[live], network.branches.to_bus[live]
    pattern = analyse(len(buses), start, end)
    order, position = pattern.order.astype(np.int64), pattern.position.astype(np.int64)

    near, far = position[np.concatenate([start, end])], position[np.concatenate([end, start])]
    by_bus = np.sort(near << 32 | np.arange(len(near))) & 0xFFFFFFFF
    near, far = near[by_bus], far[by_bus]
    mutual = np.concatenate([ports.ft[live], ports.tf[live]])[by_bus]
    own = np.concatenate([ports.ff[live], ports.tt[live]])[by_bus]
    ends = records(
        mutual=mutual, own=own, far=indices(far), branch=indices(np.tile(live, 2)[by_bus])
    )

    diagonal = (buses.g_shunt_pu + 1j * buses.b_shunt_pu)[order]
    np.add.at(diagonal, near, own)
    units = list_units(network, topology, q_limits)
    station, stations, unit_records = _stations(units, topology, position, q_limits)
    degree = np.bincount(near, minlength=len(buses))
    bus_records = records(
        own=diagonal,
        load=(buses.p_load_pu + 1j * buses.q_load_pu)[order],
        first_end=indices(np.cumsum(degree) - degree),
        last_end=indices(np.cumsum(degree)),
        station=indices(station[order]),
        island=indices(np.maximum(topology.island, 0)[order]),
    )
    grid = Grid(bus_records, ends, stations, unit_records)
    matrix = shared_matrix(pattern, near, far, mutual)
    load_pu = buses.p_load_pu - units.per_bus(units.p_pu * units.is_load, len(buses))
    island_load_pu = np.bincount(topology.island + 1, load_pu)[1:].astype(np.float64)
    return Model(grid, matrix, order, position, topology, units, ports, q_limits, island_load_pu)


def _stations(
    units: Units, topology: Topology, position: Ints, q_limits: bool
) -> tuple[Ints, Records, Records]:
    """Each bus's station, and the records of the stations and of their units."""
    count = len(position)
    buses = np.flatnonzero(units.per_bus(units.live, count))
    buses = buses[np.argsort(position[buses])]
    station = np.zeros(count, np.int64)
    station[buses] = 1 + np.arange(len(buses))

    def per_station(values: Floats) -> Floats:
        return np.concatenate([[0.0], values[buses]])

    q_min_pu, q_max_pu = reactive_ranges_pu(units, q_limits)
    stations = records(
        p=per_station(units.per_bus(units.p_pu, count)),
        q_min=per_station(units.per_bus(q_min_pu, count)),
        q_max=per_station(units.per_bus(q_max_pu, count)),
        vm_set=per_station(voltage_set_points_pu(units, count)),
        bus=indices(np.concatenate([[0], position[buses]])),
    )
    unit_records = records(
        p=units.p_pu * units.live,
        p_min=units.p_min_pu,
        p_max=units.p_max_pu,
        weight=np.maximum(units.p_max_pu, 0) * units.is_source,
        q_min=q_min_pu,
        q_max=q_max_pu,
        station=indices(station[units.bus] * units.live),
        bus=indices(position[units.bus]),
        island=np.where(units.live, topology.island[units.bus], -1).astype(np.int32),
        partner=indices(units.partner),
        is_load=units.is_load,
    )
    return station, stations, unit_records


def starting_state(model: Model, voltage_pu: Complexes, at_limit: Ints) -> Records:
    """Where every lane starts. `at_limit` is as in `PowerFlow`."""
    station = model.grid.stations[model.grid.buses["station"]]
    is_reference = np.zeros(len(voltage_pu), bool)
    is_reference[model.position[model.topology.references]] = True
    dead, limit = ~model.topology.buses[model.order], at_limit[model.order]
    has_range = station["q_max"] - station["q_min"] > NO_RANGE_PU
    return records(
        voltage=np.where(dead, 1 + 0j, voltage_pu[model.order]),
        holds=is_reference | (has_range & (limit == 0)),
        at_max=limit > 0,
        fixed=is_reference | dead,
        dead=dead,
    )
