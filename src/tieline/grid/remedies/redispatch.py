"""What an operator can do after an outage with set points: redispatch, and shed load.

Each is an optimal power flow of the network after the outage. Its answer is cut down to a list of
actions, and only those are applied for the power flow that verifies it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.grid.check import LimitKind, element_names
from tieline.grid.flow.solution import at_set_points_of
from tieline.grid.flow.units import Units, list_units, voltage_set_points_pu
from tieline.grid.network import Network
from tieline.grid.opf.costs import cost_per_hour
from tieline.grid.opf.elastic import load_shedding
from tieline.grid.opf.injections import Injections, Kind, join, network_injections
from tieline.grid.opf.model import LOWER, UPPER, Problem, formulate
from tieline.grid.point import OperatingPoint, branch_flows_pu
from tieline.grid.remedies.held import LEAST_RANGE_PU, solve_problem, without_costs
from tieline.grid.remedies.limited import within
from tieline.grid.remedies.result import Action, Change, Measure, Remedy
from tieline.grid.remedies.situation import Situation
from tieline.grid.security.violations import Limits
from tieline.grid.topology import Topology, find_topology

# Against 1 for a unit of power moved. A set point moved by 0.01 pu weighs as 0.01 pu of power.
_PRICE_OF_VOLTAGE, PRICE_OF_SHEDDING = 1.0, 300.0
_PRICE_OF_VIOLATION = 30.0  # times that of the dearest means
_NEGLIGIBLE_PU = 2e-5
_MOST_PASSES = 6


@dataclass(frozen=True, eq=False)
class Operator:
    situation: Situation

    def cheapest(self, exists: bool) -> Remedy | None:
        """The dispatch of least cost that meets the criteria with the outage in place.

        Emergency ratings are not there to save fuel. So a branch passes its normal rating only as
        far as the outage itself took it, unless no dispatch can keep to that.
        `exists` says that some redispatch is known to do, so that the search is worth a recovery.
        """
        network, point = self._limited, self.situation.after.flow.point
        flow_pu = np.abs(branch_flows_pu(self._now, point)).max(axis=0) if point else 0.0
        allowed_pu = network.branches.rate_a_pu
        sparing_pu = np.minimum(allowed_pu, np.maximum(self._now.branches.rate_a_pu, flow_pu))
        tries = [sparing_pu] * bool(exists and (sparing_pu < allowed_pu - 1e-9).any())
        for rating_pu in [*tries, allowed_pu]:
            rated = replace(network, branches=replace(network.branches, rate_a_pu=rating_pu))
            problem = formulate(rated, self._topology)
            if solution := solve_problem(problem, recover=exists and rating_pu is allowed_pu):
                return self._verified(Measure.CHEAPEST_REDISPATCH, problem, solution.state)
        return None

    def least_shedding(self) -> Remedy | None:
        """With every unit free to move. If nothing needs shedding, the smallest redispatch."""
        return self._least_change(may_shed=True, may_rise=True)

    def shedding_alone(self) -> Remedy | None:
        """With units only backing off, as the load falls."""
        remedy = self._least_change(may_shed=True, may_rise=False)
        return remedy if remedy and remedy.measure == Measure.LOAD_SHEDDING else None

    def partial(self) -> Remedy | None:
        """The smallest redispatch that removes as much of the violations as any can."""
        return self._least_change(may_shed=False, may_rise=True)

    @cached_property
    def _topology(self) -> Topology:
        return find_topology(self.situation.after.network)

    @cached_property
    def _now(self) -> Network:
        """After the outage, with what the reference bus picked up in its set point."""
        network, point = self.situation.after.network, self.situation.after.flow.point
        if point is None:
            return network
        return replace(network, generators=replace(network.generators, p_pu=point.p_generator_pu))

    @cached_property
    def _units(self) -> Units:
        return list_units(self._now, self._topology)

    @cached_property
    def _stations(self) -> tuple[Bools, Floats]:
        """The buses that hold a voltage, and their set points."""
        units, count = self._units, len(self._now.buses)
        return units.per_bus(units.regulates, count) > 0, voltage_set_points_pu(units, count)

    @cached_property
    def _limited(self) -> Network:
        """A unit that the base case has past a limit may stay there: that is not the outage's."""
        limits, base, units = self.situation.limits, self.situation.base_point, self._now.generators
        is_source = ~units.is_dispatchable_load
        p_pu, q_pu = np.where(is_source, [base.p_generator_pu, base.q_generator_pu], np.nan)
        widened = replace(
            units,
            p_min_pu=_to_include(units.p_min_pu, p_pu, -1),
            p_max_pu=_to_include(units.p_max_pu, p_pu, 1),
            q_min_pu=_to_include(units.q_min_pu, q_pu, -1),
            q_max_pu=_to_include(units.q_max_pu, q_pu, 1),
        )
        # What passes its bar by less than the tolerance is no violation, and need not be undone.
        now = Limits(self._now, self.situation.after.flow.point or base, limits.criteria).before
        past = limits.sign * (now - limits.bar)
        bars = np.where((past > 0) & (past < 0.98 * limits.tolerance), now, limits.bar)
        return within(replace(self._now, generators=widened), self._topology, limits, bars)

    def _least_change(self, may_shed: bool, may_rise: bool) -> Remedy | None:
        """A voltage has one limit a side, which is either its set point, at a price, or its band.

        It is the set point at first, and the band once the price has not kept the voltage inside.
        """
        network = without_costs(self._limited)
        controls = self._moves(network, may_rise)
        price_of_voltage = _PRICE_OF_VOLTAGE * (1 if may_rise else PRICE_OF_SHEDDING)
        price_of_violation = _PRICE_OF_VIOLATION
        if may_shed:
            price_of_violation *= PRICE_OF_SHEDDING
            controls = join(controls, load_shedding(network, self._topology, PRICE_OF_SHEDDING))
        (holds, set_pu), at_limit = self._stations, self.situation.after.flow.at_limit
        band_pu = np.array([network.buses.vm_max_pu, network.buses.vm_min_pu])
        anchor_pu = np.clip(set_pu, band_pu[LOWER], band_pu[UPPER]) + np.array([[1e-6], [-1e-6]])
        anchored = holds & np.array([at_limit >= 0, at_limit <= 0])
        for last in np.arange(_MOST_PASSES) == _MOST_PASSES - 1:
            anchored &= ~last
            problem = formulate(network, self._topology, controls)
            bound = problem.split_limits(problem.model.bound).buses
            bound[:] = (np.where(anchored, anchor_pu, band_pu).T * [1, -1])[problem.buses]
            problem = _with_prices(problem, anchored, price_of_voltage, price_of_violation)
            if (solution := solve_problem(problem, recover=may_shed and may_rise)) is None:
                return None
            state = solution.state
            vm_pu = problem.operating_point(state).vm_pu
            outside = np.array([vm_pu - band_pu[UPPER], band_pu[LOWER] - vm_pu]) > _NEGLIGIBLE_PU
            if not (anchored & outside).any():
                break
            anchored &= ~outside
        return self._verified(Measure.SMALLEST_REDISPATCH, problem, state)

    def _moves(self, network: Network, may_rise: bool) -> Injections:
        """Each set point of power as two injections: up to where it is, and on from there."""
        own, units = network_injections(network, self._topology), self._units
        unit = own.element + len(network.generators) * (own.kind >= Kind.DC_LINE_P)
        unit += len(network.dc_lines) * (own.kind == Kind.DC_LINE_Q_TO)
        is_active = np.isin(own.kind, [Kind.GENERATOR_P, Kind.DC_LINE_P])
        now_pu = np.where(is_active, units.p_pu[unit], units.q_pu[unit])
        now_pu[own.kind == Kind.DC_LINE_P] *= -1
        now_pu = np.where(now_pu > own.upper_pu - LEAST_RANGE_PU, own.upper_pu, now_pu)
        now_pu = np.where(now_pu < own.lower_pu + LEAST_RANGE_PU, own.lower_pu, now_pu)
        is_set = is_active | ~units.regulates[unit]
        price = np.outer(is_set, [0.0, 1.0])
        down = own._replace(upper_pu=np.where(is_set, now_pu, own.upper_pu), cost=-price)
        up = own._replace(lower_pu=0 * now_pu, upper_pu=own.upper_pu - now_pu, cost=price)
        rises = is_set & (may_rise | ~is_active) & (up.upper_pu > LEAST_RANGE_PU)
        return join(down, Injections._make(column[rises] for column in up))

    def _verified(self, measure: Measure, problem: Problem, state: Floats) -> Remedy | None:
        power_pu, buses = problem.injection_part(state), self._now.buses
        shed_pu = problem.injections.sum_by_element(Kind.SHED_LOAD, power_pu, len(buses))
        shed_pu[shed_pu < _NEGLIGIBLE_PU] = 0
        changed = self._changed(problem.operating_point(state), shed_pu)
        if (verified := self.situation.verify(changed)) is None:
            return None
        judged, point = verified
        change = None
        if changed.active_costs:
            before = cost_per_hour(self.situation.network, self.situation.base_point)
            change = cost_per_hour(changed, point) - before
        measure = Measure.LOAD_SHEDDING if shed_pu.any() else measure
        return Remedy(measure, self._actions(changed), judged, change)

    def _changed(self, point: OperatingPoint, shed_pu: Floats) -> Network:
        """The network with those of a point's set points that differ from its own."""
        now, units, (_, set_pu) = self._now, self._units, self._stations
        new, count = at_set_points_of(now, point), len(now.buses)
        # A station at a reactive limit lets its voltage go, with no change of its set point.
        q_pu = np.r_[point.q_generator_pu, point.q_dc_from_pu, point.q_dc_to_pu]
        fall_pu = set_pu - point.vm_pu
        room_pu = np.where(fall_pu[units.bus] > 0, units.q_max_pu - q_pu, q_pu - units.q_min_pu)
        is_spent = units.per_bus(room_pu * units.regulates, count) < _NEGLIGIBLE_PU
        is_spent[self._topology.references] = False
        is_spent &= self.situation.criteria.q_limits
        vm_set_pu = np.where(is_spent, set_pu, _if_moved(set_pu, point.vm_pu))
        kept = 1 - np.divide(shed_pu, now.buses.p_load_pu, out=0 * shed_pu, where=shed_pu > 0)
        return replace(
            new,
            buses=replace(
                new.buses,
                p_load_pu=now.buses.p_load_pu * kept,
                q_load_pu=now.buses.q_load_pu * kept,
            ),
            generators=replace(
                new.generators,
                p_pu=_if_moved(now.generators.p_pu, point.p_generator_pu),
                q_pu=_if_moved(now.generators.q_pu, point.q_generator_pu),
                vm_set_pu=vm_set_pu[now.generators.bus],
            ),
            dc_lines=replace(
                new.dc_lines,
                p_pu=_if_moved(now.dc_lines.p_pu, point.p_dc_line_pu),
                vm_from_set_pu=vm_set_pu[now.dc_lines.from_bus],
                vm_to_set_pu=vm_set_pu[now.dc_lines.to_bus],
            ),
        )

    def _actions(self, new: Network) -> list[Action]:
        now, live, (holds, set_pu) = self._now, self._topology, self._stations
        new_set_pu = voltage_set_points_pu(list_units(new, live), len(set_pu))
        gives_q = (self._units.is_source & ~self._units.regulates)[: len(now.generators)]
        old_units, units, mva = now.generators, new.generators, now.base_mva
        actions = []
        for change, kind, before, after, chosen, scale in (
            (
                Change.LOAD,
                LimitKind.VOLTAGE_MAX,
                now.buses.p_load_pu,
                new.buses.p_load_pu,
                live.buses,
                mva,
            ),
            (Change.OUTPUT, LimitKind.P_MAX, old_units.p_pu, units.p_pu, live.generators, mva),
            (
                Change.TRANSFER,
                LimitKind.DC_P_MAX,
                now.dc_lines.p_pu,
                new.dc_lines.p_pu,
                live.dc_lines,
                mva,
            ),
            (
                Change.REACTIVE_OUTPUT,
                LimitKind.P_MAX,
                old_units.q_pu,
                units.q_pu,
                live.generators & gives_q,
                mva,
            ),
            (Change.VOLTAGE, LimitKind.VOLTAGE_MAX, set_pu, new_set_pu, holds, 1.0),
        ):
            size = np.abs(after - before) * chosen
            rows = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
            names = element_names(now, kind)
            actions += [Action(names[r], change, before[r] * scale, after[r] * scale) for r in rows]
        return actions


def _to_include(limit: Floats, value: Floats, side: int) -> Floats:
    return np.where(side * (value - limit) > LEAST_RANGE_PU, value, limit)


def _if_moved(old: Floats, new: Floats) -> Floats:
    return np.where(np.abs(new - old) > _NEGLIGIBLE_PU, new, old)


def _with_prices(
    problem: Problem, anchored: Bools, price_of_voltage: float, price_of_violation: float
) -> Problem:
    penalty = np.full(len(problem.model.bound), np.inf)
    part = problem.split_limits(penalty)
    # The row is |S|²/rating², so one unit of it is half the rating.
    rating_pu = problem.network.branches.rate_a_pu[problem.branches, None]
    part.branches[:, :2] = price_of_violation * rating_pu / 2
    part.buses[:] = np.where(anchored.T[problem.buses], price_of_voltage, 10 * price_of_violation)
    return replace(problem, penalty=penalty)
