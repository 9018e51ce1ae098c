"""What a power flow returns, and how one starts from another solver's point."""

from dataclasses import dataclass, replace

import numpy as np

from tieline.common.arrays import Ints
from tieline.common.errors import InputError
from tieline.grid.check import MISMATCH_TOLERANCE_PU
from tieline.grid.network import Network
from tieline.grid.point import Attempt, OperatingPoint
from tieline.grid.topology import Topology, find_topology


@dataclass(frozen=True, eq=False)
class PowerFlow:
    point: OperatingPoint | None  # None when no attempt gave a solution that passed the check
    at_limit: Ints  # per bus: +1 held at its reactive maximum, −1 at its minimum, else 0
    max_mismatch_pu: float | None
    attempts: tuple[Attempt, ...]
    solve_seconds: float

    @property
    def iterations(self) -> int:
        return sum(attempt.iterations for attempt in self.attempts)


def checked(mismatch_pu: float) -> str:
    """The outcome of an attempt, given the worst power balance that the independent check found."""
    if mismatch_pu < MISMATCH_TOLERANCE_PU:
        return "solved"
    return f"failed the check: power balance off by {mismatch_pu:.1e} pu"


def energised(network: Network) -> Topology:
    """The topology of a network that has something to solve."""
    topology = find_topology(network)
    if not topology.buses.any():
        raise InputError(
            f"{network.name} has no generator in service, so no bus is energised. "
            "Put a generator in service."
        )
    return topology


def at_set_points_of(network: Network, point: OperatingPoint) -> Network:
    """The network with a point's dispatch and voltages as its set points and its first guess."""
    units, lines = network.generators, network.dc_lines
    vm_pu = np.where(point.topology.buses, point.vm_pu, 1.0)
    return replace(
        network,
        buses=replace(network.buses, vm_pu=vm_pu, va_rad=point.va_rad),
        generators=replace(
            units, p_pu=point.p_generator_pu, q_pu=point.q_generator_pu, vm_set_pu=vm_pu[units.bus]
        ),
        dc_lines=replace(
            lines,
            p_pu=point.p_dc_line_pu,
            q_from_pu=point.q_dc_from_pu,
            q_to_pu=point.q_dc_to_pu,
            vm_from_set_pu=vm_pu[lines.from_bus],
            vm_to_set_pu=vm_pu[lines.to_bus],
        ),
    )
