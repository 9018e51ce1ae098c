"""Whether the voltages and outputs that a case states are a solution of its own network."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Complexes, Ints
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint, mismatch_pu
from tieline.grid.topology import connected_parts, find_topology

_SOLVED_WITHIN_PU = 0.01
_VOLTAGE_ROUNDING_PU = 2e-5  # files give five decimals, at each of a branch's two ends
_JUMPER_PU = 1e-4  # PSS/E gives both ends of such a line one voltage, which hides its flow


class StatedBalance(NamedTuple):
    """A value for each bus. Buses that jumpers join are one node, and share its values."""

    node: Ints
    left_pu: Complexes  # the power left over
    is_met: Bools  # where rounding in the file can explain that


def stated_balance(network: Network) -> StatedBalance:
    buses, units, lines = network.buses, network.generators, network.dc_lines
    topology = find_topology(network)
    point = OperatingPoint(
        topology=topology,
        vm_pu=buses.vm_pu,
        va_rad=buses.va_rad,
        p_generator_pu=units.p_pu * topology.generators,
        q_generator_pu=units.q_pu * topology.generators,
        p_dc_line_pu=lines.p_pu * topology.dc_lines,
        q_dc_from_pu=lines.q_from_pu * topology.dc_lines,
        q_dc_to_pu=lines.q_to_pu * topology.dc_lines,
    )
    branches = network.branches
    start, end = branches.from_bus, branches.to_bus
    z_pu = np.where(topology.branches, np.hypot(branches.r_pu, branches.x_pu), np.inf)
    is_jumper = (z_pu <= _JUMPER_PU) & (branches.r_pu == 0) & ~branches.is_transformer
    node = connected_parts(len(buses), start[is_jumper], end[is_jumper])
    left_pu = np.zeros(len(buses), dtype=complex)
    np.add.at(left_pu, node, mismatch_pu(network, point))
    stiffness_pu = np.bincount(node[np.r_[start, end]], np.tile(~is_jumper / z_pu, 2), len(buses))
    is_met = np.abs(left_pu) < _SOLVED_WITHIN_PU + _VOLTAGE_ROUNDING_PU * stiffness_pu
    return StatedBalance(node, left_pu[node], is_met[node])
