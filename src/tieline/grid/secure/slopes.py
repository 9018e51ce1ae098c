"""How the state after an outage answers a change of the dispatch before it.

After the outage the balances F(x) = injections hold. For a quantity g(x), one solve of
Jᵀ·λ = ∇g over the variables that are free gives its slopes: λ by the injections, and
∂g/∂V − λᵀ·∂F/∂V by the voltages that are held.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.flow.model import NO_RANGE_PU
from tieline.grid.flow.units import Units, list_units
from tieline.grid.network import Network
from tieline.grid.opf.injections import Injections, Kind
from tieline.grid.opf.model import Problem, formulate
from tieline.grid.opf.program import OpfProgram
from tieline.grid.point import OperatingPoint
from tieline.grid.security.aftermath import Aftermath
from tieline.grid.security.criteria import Criteria
from tieline.grid.topology import Topology

_AT_LIMIT_PU = 1e-9


class BusSlopes(NamedTuple):
    """[quantity, bus]: by the power injected after the outage, and by the voltage set point."""

    p: Floats
    q: Floats
    set_point: Floats


def state_slopes(
    after: Aftermath, criteria: Criteria, branches: Ints, buses: Ints, controls: Injections
) -> tuple[Floats, BusSlopes]:
    """The values and slopes of some branches' larger flows, and then of some buses' voltages.

    `branches` ascend. `controls` are any injections: none of them is used.
    """
    point = after.flow.point
    assert point is not None
    live = point.topology.buses
    renumbered = np.cumsum(live) - 1
    jacobian, flow_pu, flow_slopes = _derivatives(after.network, point, branches, controls)
    targets = np.zeros((jacobian.shape[0], len(branches) + len(buses)))
    targets[:, : len(branches)] = flow_slopes
    targets[2 * renumbered[buses] + 1, len(branches) + np.arange(len(buses))] = 1

    holds = _holds_voltage(after, point.topology, criteria)[live]
    moves = np.column_stack([np.ones(len(holds), bool), ~holds])
    moves[renumbered[point.topology.references], 0] = False
    free = np.flatnonzero(moves.ravel())
    factors = splu(csc_array(jacobian[free][:, free]), "MMD_AT_PLUS_A", diag_pivot_thresh=0.01)
    adjoint = np.zeros_like(targets)
    adjoint[free] = factors.solve(targets[free], "T")
    slopes = np.zeros((3, targets.shape[1], len(live)))
    slopes[0][:, live], slopes[1][:, live] = adjoint[::2].T, adjoint[1::2].T
    slopes[2][:, live] = (targets - jacobian.T @ adjoint)[1::2].T * holds
    return np.r_[flow_pu, point.vm_pu[buses]], BusSlopes(*slopes)


def _holds_voltage(after: Aftermath, topology: Topology, criteria: Criteria) -> Bools:
    units, count = list_units(after.network, topology), len(after.network.buses)
    range_pu = units.q_max_pu - units.q_min_pu if criteria.q_limits else np.ones(len(units.bus))
    holds: Bools = units.per_bus(range_pu * units.regulates, count) > NO_RANGE_PU
    holds &= after.flow.at_limit == 0
    holds[topology.references] = True
    return holds


def _derivatives(
    network: Network, point: OperatingPoint, branches: Ints, controls: Injections
) -> tuple[csr_array, Floats, Floats]:
    """The Jacobian of the balances, the flows, and [variable, branch] their gradients.

    They are read off an optimal power flow whose only limits are |S|² ≤ 1 on those branches.
    """
    free = np.full(len(network.branches), np.inf)
    rating_pu = free.copy()
    rating_pu[branches] = 1
    marked = replace(network.branches, rate_a_pu=rating_pu, angle_min_rad=-free, angle_max_rad=free)
    nothing = Injections._make(column[:0] for column in controls)
    program = OpfProgram(formulate(replace(network, branches=marked), point.topology, nothing))
    x = np.column_stack([point.va_rad, point.vm_pu])[point.topology.buses].ravel()
    shape = len(program.row_lower), len(x)
    jacobian = csr_array((program.jacobian(x), program.jacobian_pattern), shape)
    squares = program.rows(x)[len(x) :].reshape(-1, 2) + 1
    flow_pu = np.sqrt(np.maximum(squares.max(axis=1), 1e-12))
    larger = len(x) + 2 * np.arange(len(branches)) + squares.argmax(axis=1)
    return jacobian[: len(x)], flow_pu, jacobian[larger].toarray().T / (2 * flow_pu)


class DispatchSlopes(NamedTuple):
    """By what is set before the outage."""

    controls: Floats  # [quantity, each of the problem's voltages and then its injections]
    loads: Floats  # [quantity, P or Q, bus of the problem]


def dispatch_slopes(
    problem: Problem,
    before: Units,
    after: Network,
    topology: Topology,
    slopes: BusSlopes,
    shares: bool,
) -> DispatchSlopes:
    """Follow each unit's set points through the outage and the making up of lost power."""
    units, injections = list_units(after, topology), problem.injections
    by_deficit, follows = _sharing(problem.topology, before, units, slopes.p, shares)
    by_p = np.where(follows, slopes.p[:, units.bus], by_deficit[:, units.bus])
    by_q = slopes.q[:, units.bus] * (units.live & ~units.regulates)
    generators, lines = len(after.generators), len(after.dc_lines)
    first_unit = np.full(len(Kind), generators)
    first_unit[[Kind.GENERATOR_P, Kind.GENERATOR_Q]] = 0
    first_unit[Kind.DC_LINE_Q_TO] += lines
    unit = first_unit[injections.kind] + injections.element
    p, q, second_p = injections.effect.T
    by_injection = by_p[:, unit] * p + by_q[:, unit] * q + by_p[:, units.partner[unit]] * second_p
    by_loads = -np.stack([np.where(topology.buses, slopes.p, by_deficit), slopes.q], axis=1)
    by_controls = np.hstack([slopes.set_point[:, problem.buses], by_injection])
    return DispatchSlopes(by_controls, by_loads[:, :, problem.buses])


def _sharing(
    intact: Topology, before: Units, after: Units, by_p: Floats, shares: bool
) -> tuple[Floats, Bools]:
    """The slopes by power that is lost at each bus, and the units that keep a change of their own.

    One more MW on a unit that trips, or that ends at its limit, is one more for the others to give.
    """
    by_deficit, follows = np.zeros_like(by_p), after.live.copy()
    moved_pu = (after.p_pu - before.p_pu) * after.live
    hit = np.unique(intact.island[before.bus[(before.live & ~after.live) | (moved_pu != 0)]])
    for island in hit if shares else []:
        here = after.live & after.is_source & (intact.island[after.bus] == island)
        here &= after.p_max_pu > 0
        rises = moved_pu[here].sum() >= 0
        room_pu = after.p_max_pu - after.p_pu if rises else after.p_pu - after.p_min_pu
        weight = after.p_max_pu * here * (room_pu > _AT_LIMIT_PU)
        follows &= ~here | (weight > 0)
        if weight.any():
            by_deficit[:, intact.island == island] = (
                by_p[:, after.bus] @ weight[:, None] / weight.sum()
            )
    return by_deficit, follows
