"""DC power flow: P = (θ_from − θ_to − shift) / (x·ratio), with shunt conductance as load."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.clock import Stopwatch, not_timed
from tieline.common.errors import InputError
from tieline.grid.flow.solution import PowerFlow, checked, energised
from tieline.grid.flow.units import Units, list_units, share_active_pu
from tieline.grid.naming import branch_names
from tieline.grid.network import Network
from tieline.grid.point import Attempt, OperatingPoint
from tieline.grid.topology import Topology


def solve_dc_power_flow(network: Network) -> PowerFlow:
    stopwatch = Stopwatch()
    topology = energised(network)
    units, size = list_units(network, topology), len(network.buses)
    va_rad = dc_angles_rad(network, topology, units)
    needed_pu = _needed_pu(network, topology, va_rad)
    p_pu = share_active_pu(units, units.p_pu, topology.references, needed_pu)
    worst_pu = float(np.abs(needed_pu - units.per_bus(p_pu, size)).max())
    count, lines = len(network.generators), len(network.dc_lines)
    point = OperatingPoint(
        topology=topology,
        vm_pu=topology.buses.astype(np.float64),
        va_rad=va_rad,
        p_generator_pu=p_pu[:count],
        q_generator_pu=np.zeros(count),
        p_dc_line_pu=-p_pu[count : count + lines],
        q_dc_from_pu=np.zeros(lines),
        q_dc_to_pu=np.zeros(lines),
    )
    outcome = checked(worst_pu)
    solved = outcome == "solved"
    return PowerFlow(
        point=point if solved else None,
        at_limit=np.zeros(size, np.int64),
        max_mismatch_pu=worst_pu if solved else None,
        attempts=(Attempt("dc", "sparse LU", 1, outcome),),
        solve_seconds=stopwatch.seconds,
    )


def dc_flows_pu(network: Network, topology: Topology, va_rad: Floats) -> Floats:
    """The power entering each branch at its from end."""
    branches = network.branches
    across_rad = va_rad[branches.from_bus] - va_rad[branches.to_bus] - branches.shift_rad
    return across_rad * _susceptance_pu(network, topology)


def dc_angles_rad(network: Network, topology: Topology, units: Units) -> Floats:
    """Each reference keeps the angle that the case gives it."""
    with not_timed():
        from scipy.sparse import coo_array
        from scipy.sparse.linalg import splu

    size, start, end = len(network.buses), network.branches.from_bus, network.branches.to_bus
    va_rad = network.buses.va_rad[topology.references][topology.island] * topology.buses
    surplus_pu = units.per_bus(units.p_pu, size) - _needed_pu(network, topology, va_rad)
    free = np.setdiff1d(np.flatnonzero(topology.buses), topology.references)
    if not free.size:
        return va_rad
    b_pu = _susceptance_pu(network, topology)
    places = np.r_[start, end, start, end], np.r_[start, end, end, start]
    matrix = coo_array((np.r_[b_pu, b_pu, -b_pu, -b_pu], places), (size, size)).tocsc()
    try:
        va_rad[free] += splu(matrix[free][:, free], "MMD_AT_PLUS_A").solve(surplus_pu[free])
    except RuntimeError:
        raise InputError(
            f"The DC power flow of {network.name} has no single solution: positive and negative "
            "reactances cancel. Check the series capacitors, or use the AC power flow."
        ) from None
    return va_rad


def _susceptance_pu(network: Network, topology: Topology) -> Floats:
    branches = network.branches
    if (without := topology.branches & (branches.x_pu == 0)).any():
        raise InputError(
            f"The DC power flow needs a reactance on every branch, and "
            f"{branch_names(network)[without][0]} has none. Give it one, or use the AC power flow."
        )
    return topology.branches / np.where(topology.branches, branches.x_pu * branches.ratio, 1)


def _needed_pu(network: Network, topology: Topology, va_rad: Floats) -> Floats:
    """What the units of each bus must give at these angles."""
    buses, branches, size = network.buses, network.branches, len(network.buses)
    flow_pu = dc_flows_pu(network, topology, va_rad)
    leaving_pu = np.bincount(branches.from_bus, flow_pu, size)
    arriving_pu = np.bincount(branches.to_bus, flow_pu, size)
    return (buses.p_load_pu + buses.g_shunt_pu + leaving_pu - arriving_pu) * topology.buses
