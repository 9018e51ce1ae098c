"""An outage that calls for a remedy, and the judge of whatever is proposed for it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint, branch_flows_pu
from tieline.grid.remedies.result import State
from tieline.grid.security.aftermath import Aftermath, aftermaths
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Outages
from tieline.grid.security.violations import Limits


@dataclass(frozen=True, eq=False)
class Situation:
    network: Network  # at the base case's set points
    base: PowerFlow
    outage: Outages  # a list of one
    criteria: Criteria
    limits: Limits  # with the bars of the base case as the user has it

    @property
    def base_point(self) -> OperatingPoint:
        assert self.base.point is not None
        return self.base.point

    @cached_property
    def after(self) -> Aftermath:
        return next(aftermaths(self.network, self.base, self.outage, self.criteria))

    @cached_property
    def state(self) -> State | None:
        """With nothing done; None if the outage diverges."""
        return self.judge(self.after)

    def verify(self, changed: Network) -> tuple[State, OperatingPoint] | None:
        """Solve the network after the outage, as a remedy has changed it, and judge that."""
        flow = solve_power_flow(changed, self.criteria.q_limits)
        state = self.judge(replace(self.after, network=changed, flow=flow))
        return (state, flow.point) if state and flow.point else None

    def judge(self, after: Aftermath) -> State | None:
        network, point, limits = after.network, after.flow.point, self.limits
        if point is None:
            return None
        loading = np.abs(branch_flows_pu(network, point)).max(axis=0) / limits.rating_pu
        real = point.topology.buses & ~network.buses.is_star_point
        most, low_pu, high_pu = limits.thresholds(limits.bar)
        outside = real & ((point.vm_pu < low_pu) | (point.vm_pu > high_pu))
        element = np.flatnonzero(np.r_[loading > most, outside])
        found = limits.charged(0 * element, element, np.r_[loading, point.vm_pu][element])
        rated = point.topology.branches & np.isfinite(limits.rating_pu)
        return State(
            found.take(np.argsort(-found.points, kind="stable")),
            after.lost_load_pu * network.base_mva,
            _extremes(100 * loading[rated])[1],
            *_extremes(point.vm_pu[real]),
        )


def _extremes(values: Floats) -> tuple[float | None, float | None]:
    return (float(values.min()), float(values.max())) if values.size else (None, None)
