"""From a solved lane to a checked power flow."""

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.flow.batch import Workspace
from tieline.grid.flow.model import NO_RANGE_PU, Model
from tieline.grid.flow.solution import PowerFlow, checked
from tieline.grid.flow.units import (
    list_units,
    reactive_ranges_pu,
    share_active_pu,
    share_reactive_pu,
)
from tieline.grid.network import Network
from tieline.grid.point import Attempt, OperatingPoint, mismatch_pu
from tieline.grid.topology import Topology
from tieline.numerics.lane_lu import LANES


def checked_flow(
    network: Network,
    topology: Topology,
    model: Model,
    work: Workspace,
    lane: int,
    row: np.void,
    settings: str,
) -> PowerFlow:
    """A lane's state, if it passes the check on the network that its outage left."""
    point, at_limit, worst_pu = None, np.zeros(len(network.buses), np.int64), None
    outcome = "did not converge"
    if row["solved"]:
        found, limited = _read_point(network, topology, model, work, lane)
        off_pu = float(np.abs(mismatch_pu(network, found).view(np.float64)).max())
        outcome = checked(off_pu)
        if outcome == "solved":
            point, at_limit, worst_pu = found, limited, off_pu
    attempt = Attempt("newton", settings, int(row["steps"]), outcome)
    return PowerFlow(point, at_limit, worst_pu, (attempt,), 0.0)


def _read_point(
    network: Network, topology: Topology, model: Model, work: Workspace, lane: int
) -> tuple[OperatingPoint, Ints]:
    def pairs(vectors: Floats) -> Floats:
        return vectors.reshape(-1, 2, LANES)[:, :, lane].T

    real, imag = pairs(work.lanes.voltage)[:, model.position] * topology.buses
    station = model.grid.buses["station"][model.position]
    p_bus_pu, q_bus_pu = pairs(work.lanes.produced)[:, station]
    least_pu, most_pu = pairs(work.lanes.q_range)[:, station]
    roles = work.lanes.roles[model.position]
    holds, at_max = (roles[name] >> lane & 1 == 1 for name in ("holds", "at_max"))

    units = list_units(network, topology, model.q_limits)
    p_pu = share_active_pu(units, work.dispatch.p[lane], topology.references, p_bus_pu)
    unit_min_pu, unit_max_pu = reactive_ranges_pu(units, model.q_limits)
    fixed_pu = np.where(at_max[units.bus], unit_max_pu, unit_min_pu)
    q_pu = share_reactive_pu(units, fixed_pu, units.regulates & holds[units.bus], q_bus_pu)

    count, lines = len(network.generators), len(network.dc_lines)
    point = OperatingPoint(
        topology=topology,
        vm_pu=np.hypot(real, imag),
        va_rad=np.arctan2(imag, real) * topology.buses,
        p_generator_pu=p_pu[:count],
        q_generator_pu=q_pu[:count],
        p_dc_line_pu=-p_pu[count : count + lines],
        q_dc_from_pu=q_pu[count : count + lines],
        q_dc_to_pu=q_pu[count + lines :],
    )
    limited = topology.buses & ~holds & (most_pu - least_pu > NO_RANGE_PU)
    return point, np.where(at_max, 1, -1) * limited
