"""Try every measure on an outage, and keep those that an AC power flow shows to help."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tieline.common.edit import Edit
from tieline.common.workers import Workers
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.remedies import reinforcement
from tieline.grid.remedies.collapse import diagnose
from tieline.grid.remedies.redispatch import PRICE_OF_SHEDDING, Operator
from tieline.grid.remedies.reinforcement import Reinforcement
from tieline.grid.remedies.result import Advice, Measure, Remedy, SideEffects, State
from tieline.grid.remedies.situation import Situation
from tieline.grid.remedies.switching import open_a_branch
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect, Findings
from tieline.grid.security.outages import Outages, outage_names
from tieline.grid.security.sweep import sweep
from tieline.grid.security.violations import Kind, Limits

_NOTICEABLE_POINTS, _NOTICEABLE_SHARE = 1.0, 0.05
_BY_SET_POINTS = {Measure.CHEAPEST_REDISPATCH, Measure.SMALLEST_REDISPATCH, Measure.LOAD_SHEDDING}

Tried = dict[Measure, Remedy | None]


@dataclass(frozen=True, eq=False)
class Adviser:
    network: Network  # at the base case's set points
    base: PowerFlow
    outages: Outages  # those on which a reinforcement's side effects are looked for
    criteria: Criteria
    workers: Workers
    _side_effects: dict[tuple[Edit[Network], ...], SideEffects] = field(default_factory=dict)

    def advise(self, outage: Outages, measures: Collection[Measure]) -> Advice:
        """For a list of one outage. A measure that cannot apply to it is not tried."""
        assert self.base.point is not None
        limits = Limits(self.network, self.base.point, self.criteria)
        situation = Situation(self.network, self.base, outage, self.criteria, limits)
        before, least_shed_mw = situation.state, None
        tried: Tried = {}
        if before and not len(before.violations):
            least_shed_mw = 0.0
        else:
            if _BY_SET_POINTS & set(measures):
                tried, least_shed_mw = _by_set_points(situation)
            if Measure.LINE_OPENING in measures:
                tried[Measure.LINE_OPENING] = open_a_branch(situation, self.workers)
        if not (before and before.is_sound):
            tried |= self._by_building(situation, measures)
        wanted = [measure for measure in Measure if measure in tried and measure in measures]
        remedies = [found for m in wanted if (found := tried[m]) and _helps(found, before)]
        helpful = {remedy.measure for remedy in remedies}
        return Advice(before, remedies, [m for m in wanted if m not in helpful], least_shed_mw)

    def _by_building(self, situation: Situation, measures: Collection[Measure]) -> Tried:
        before, built = situation.state, {}
        if Measure.REACTIVE_SUPPORT in measures:
            collapse = (
                None
                if before
                else diagnose(self.network, self.base, situation.outage, self.criteria)
            )
            if sites := reinforcement.support_sites(situation, collapse):
                built[Measure.REACTIVE_SUPPORT] = reinforcement.reactive_support(situation, sites)
        if Measure.UPRATE in measures and before and Kind.OVERLOAD in before.violations.kind:
            built[Measure.UPRATE] = reinforcement.uprate(situation)
        if Measure.SECOND_CIRCUIT in measures and (lines := reinforcement.circuit_sites(situation)):
            built[Measure.SECOND_CIRCUIT] = reinforcement.second_circuit(situation, lines)
        return {
            measure: replace(found.remedy, side_effects=self._judged(found))
            if found and found.remedy.state.improves_on(before)
            else None
            for measure, found in built.items()
        }

    @cached_property
    def _findings(self) -> Findings:
        return sweep(self.network, self.base, self.outages, self.criteria, self.workers)

    def _judged(self, built: Reinforcement) -> SideEffects:
        """By a new full sweep, in which a new circuit can fail too."""
        if built.edits not in self._side_effects:
            network = built.situation.network
            outages = reinforcement.with_more_branches(self.outages, self.network, network)
            new = np.arange(len(self.network.branches), len(network.branches))
            outages = Outages(
                np.r_[outages.start, outages.start[-1] + 1 + np.arange(len(new))],
                np.r_[outages.element, new],
                np.r_[outages.label, np.full(len(new), None)],
            )
            found = sweep(network, built.situation.base, outages, self.criteria, self.workers)
            self._side_effects[built.edits] = _compared(network, self._findings, found)
        return self._side_effects[built.edits]


def _helps(remedy: Remedy, before: State | None) -> bool:
    """A reinforcement that only eases its outage must not add to the harmful ones."""
    effects = remedy.side_effects
    if effects and effects.harmful_after > effects.harmful_before and not remedy.state.is_sound:
        return False
    return remedy.state.improves_on(before)


def _by_set_points(situation: Situation) -> tuple[Tried, float | None]:
    """The least shedding comes first, as it also says whether a redispatch can be enough."""
    operator, network = Operator(situation), situation.network
    least = _if_clear(operator.least_shedding())
    tried: Tried = {}
    is_redispatch = least is not None and not least.shed_mw
    # A little shedding may only have been the cheaper means, beside a very large redispatch.
    load_mw = network.buses.p_load_pu.sum() * network.base_mva
    may_do = least is None or least.shed_mw * PRICE_OF_SHEDDING < load_mw
    if (
        network.active_costs
        and may_do
        and (cheapest := _if_clear(operator.cheapest(is_redispatch)))
    ):
        tried[Measure.CHEAPEST_REDISPATCH] = cheapest
    tried[Measure.SMALLEST_REDISPATCH] = least if is_redispatch else operator.partial()
    if not any(map(_if_clear, tried.values())):
        return tried | {Measure.LOAD_SHEDDING: least}, least.shed_mw if least else None
    if situation.state and (alone := _if_clear(operator.shedding_alone())):
        tried[Measure.LOAD_SHEDDING] = alone
    return tried, 0.0


def _if_clear(remedy: Remedy | None) -> Remedy | None:
    return remedy if remedy and not len(remedy.state.violations) else None


def _compared(network: Network, before: Findings, after: Findings) -> SideEffects:
    """`after` may have more outages at its end, which did no harm before they existed."""
    old, new = (np.nan_to_num(found.points, nan=1e9) for found in (before, after))
    rise = new - np.pad(old, (0, len(new) - len(old)))
    noticeable = np.abs(rise) > np.maximum(_NOTICEABLE_POINTS, _NOTICEABLE_SHARE * new)
    worsened = noticeable & (rise > 0)
    old_keys, new_keys = (
        (found.kind << 32 | found.element)[~found.marginal]
        for found in (before.inherited, after.inherited)
    )
    worst = after.outages.take([int(np.where(worsened, rise, 0).argmax())])
    return SideEffects(
        harmful_before=int((before.effect >= Effect.VIOLATIONS).sum()),
        harmful_after=int((after.effect >= Effect.VIOLATIONS).sum()),
        improved=int((noticeable & (rise < 0)).sum()),
        worsened=int(worsened.sum()),
        most_worsened=outage_names(network, worst)[0] if worsened.any() else None,
        new_base_violations=len(np.setdiff1d(new_keys, old_keys)),
    )
