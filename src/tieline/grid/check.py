"""The check of an operating point against the network's own data.

It shares no code with the solvers: the flows are those of `point`, and the limits are read from
the network, not from a formulation.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Texts
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint, branch_flows_pu, mismatch_pu

MISMATCH_TOLERANCE_PU = 1e-4
LIMIT_TOLERANCE_PU = 1e-4  # or radians


class LimitKind(StrEnum):
    RATING = "rating"
    ANGLE_MAX = "angle_max"
    ANGLE_MIN = "angle_min"
    VOLTAGE_MAX = "voltage_max"
    VOLTAGE_MIN = "voltage_min"
    P_MAX = "p_max"
    P_MIN = "p_min"
    Q_MAX = "q_max"
    Q_MIN = "q_min"
    DC_P_MAX = "dc_p_max"
    DC_P_MIN = "dc_p_min"
    DC_Q_FROM_MAX = "dc_q_from_max"
    DC_Q_FROM_MIN = "dc_q_from_min"
    DC_Q_TO_MAX = "dc_q_to_max"
    DC_Q_TO_MIN = "dc_q_to_min"


class Limit(NamedTuple):
    """One kind of limit, for every element that could have it; per unit or radians."""

    value: Floats
    bound: Floats
    margin: Floats  # negative past the bound; infinite without one, or if not energised


class Check(NamedTuple):
    max_mismatch_pu: float
    max_violation_pu: float
    failure: str | None


def check_point(network: Network, point: OperatingPoint) -> Check:
    """Recompute the power balance and every limit of an optimal power flow."""
    mismatch = np.abs(mismatch_pu(network, point))
    margins = {kind: limit.margin for kind, limit in limits_at(network, point).items()}
    # A NaN anywhere comes out of min and max, and then fails the comparisons.
    violations = np.array([-margin.min(initial=0) for margin in margins.values()])
    drift = _power_factor_drift_pu(network, point)
    failure = None
    if not mismatch.max() < MISMATCH_TOLERANCE_PU:
        bus = network.buses.number[mismatch.argmax()]
        failure = f"power does not balance at bus {bus}, by {mismatch.max():.2g} pu"
    elif not violations.max() < LIMIT_TOLERANCE_PU:
        kind = list(margins)[violations.argmax()]
        name = element_names(network, kind)[margins[kind].argmin()]
        failure = f"{name} passes its {kind} limit by {violations.max():.2g} pu"
    elif not drift.max(initial=0) < LIMIT_TOLERANCE_PU:
        name = generator_names(network)[drift.argmax()]
        failure = f"{name} is a load and has left its power factor by {drift.max():.2g} pu"
    return Check(float(mismatch.max()), abs(float(violations.max())), failure)


def limits_at(network: Network, point: OperatingPoint) -> dict[LimitKind, Limit]:
    buses, units, branches = network.buses, network.generators, network.branches
    lines, live = network.dc_lines, point.topology
    flow = np.maximum(*np.abs(branch_flows_pu(network, point)))
    angle = point.va_rad[branches.from_bus] - point.va_rad[branches.to_bus]
    limits = [
        _range(flow, branches.rate_a_pu, branches.rate_a_pu, live.branches)[0],
        *_range(angle, branches.angle_min_rad, branches.angle_max_rad, live.branches),
        *_range(point.vm_pu, buses.vm_min_pu, buses.vm_max_pu, live.buses),
        *_range(point.p_generator_pu, units.p_min_pu, units.p_max_pu, live.generators),
        *_range(point.q_generator_pu, units.q_min_pu, units.q_max_pu, live.generators),
        *_range(point.p_dc_line_pu, lines.p_min_pu, lines.p_max_pu, live.dc_lines),
        *_range(point.q_dc_from_pu, lines.q_from_min_pu, lines.q_from_max_pu, live.dc_lines),
        *_range(point.q_dc_to_pu, lines.q_to_min_pu, lines.q_to_max_pu, live.dc_lines),
    ]
    return dict(zip(LimitKind, limits, strict=True))


def _range(value: Floats, lower: Floats, upper: Floats, live: Bools) -> tuple[Limit, Limit]:
    return (
        Limit(value, upper, np.where(live, upper - value, np.inf)),
        Limit(value, lower, np.where(live, value - lower, np.inf)),
    )


def _power_factor_drift_pu(network: Network, point: OperatingPoint) -> Floats:
    """How far each load that bids is from the line through zero and its limits, in Q."""
    units = network.generators
    corner_pu = np.where(units.q_max_pu == 0, units.q_min_pu, units.q_max_pu)
    bids = units.is_dispatchable_load & ((units.q_min_pu == 0) | (units.q_max_pu == 0))
    bids &= np.isfinite(corner_pu)
    drift = np.zeros(len(units))
    served_share = point.p_generator_pu[bids] / units.p_min_pu[bids]
    drift[bids] = np.abs(point.q_generator_pu[bids] - served_share * corner_pu[bids])
    return drift


def element_names(network: Network, kind: LimitKind) -> Texts:
    """The names of all the elements that can have this kind of limit."""
    numbers, lines = network.buses.number, network.dc_lines
    if kind.startswith(("rating", "angle")):
        return branch_names(network)
    if kind.startswith("voltage"):
        return np.array([f"bus {number}" for number in numbers.tolist()], dtype=object)
    if kind.startswith("dc"):
        ends = zip(numbers[lines.from_bus], numbers[lines.to_bus], strict=True)
        return np.array([f"DC line {start}-{end}" for start, end in ends], dtype=object)
    return generator_names(network)
