"""An operating point, as every grid solver returns it, and the flows that follow from it."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Complexes, Floats
from tieline.grid.network import Network
from tieline.grid.topology import Topology


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """A value for every element of the network, in its order; zero for those not energised."""

    topology: Topology
    vm_pu: Floats
    va_rad: Floats
    p_generator_pu: Floats
    q_generator_pu: Floats
    p_dc_line_pu: Floats  # taken at the from bus
    q_dc_from_pu: Floats
    q_dc_to_pu: Floats


@dataclass(frozen=True)
class Attempt:
    """One try at a solution, kept in the result so that a recovery is never silent."""

    solver: str
    settings: str
    iterations: int
    outcome: str  # "solved", or what went wrong


def branch_flows_pu(network: Network, point: OperatingPoint) -> tuple[Complexes, Complexes]:
    """The power entering each branch at its from end and at its to end.

    Worked out from the currents in the pi section and not from the solvers' admittance matrices,
    so that a fault in those cannot pass the check.
    """
    branches = network.branches
    voltage = point.vm_pu * np.exp(1j * point.va_rad)
    v_from, v_to = voltage[branches.from_bus], voltage[branches.to_bus]
    v_inner = v_from / (branches.ratio * np.exp(1j * branches.shift_rad))
    live = point.topology.branches
    series = (v_inner - v_to) / np.where(live, branches.r_pu + 1j * branches.x_pu, 1)
    charging = 0.5j * branches.b_pu
    s_from = v_inner * np.conj(series + charging * v_inner)
    s_to = v_to * np.conj(charging * v_to - series)
    s_from += np.abs(v_from) ** 2 * (branches.g_from_pu - 1j * branches.b_from_pu)
    s_to += np.abs(v_to) ** 2 * (branches.g_to_pu - 1j * branches.b_to_pu)
    return s_from * live, s_to * live


def mismatch_pu(network: Network, point: OperatingPoint) -> Complexes:
    """At each energised bus, the power that arrives less the power that leaves."""
    buses, lines = network.buses, network.dc_lines
    s_from, s_to = branch_flows_pu(network, point)
    delivered = point.p_dc_line_pu * (1 - lines.loss_share) - lines.loss_fixed_pu
    net = -(buses.p_load_pu + 1j * buses.q_load_pu)
    net -= point.vm_pu**2 * (buses.g_shunt_pu - 1j * buses.b_shunt_pu)
    np.add.at(net, network.generators.bus, point.p_generator_pu + 1j * point.q_generator_pu)
    np.add.at(net, network.branches.from_bus, -s_from)
    np.add.at(net, network.branches.to_bus, -s_to)
    np.add.at(net, lines.from_bus, 1j * point.q_dc_from_pu - point.p_dc_line_pu)
    np.add.at(net, lines.to_bus, 1j * point.q_dc_to_pu + delivered * point.topology.dc_lines)
    return net * point.topology.buses
