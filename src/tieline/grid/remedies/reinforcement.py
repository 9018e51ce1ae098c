"""What a planner can build against an outage: a shunt, a higher rating, a second circuit.

Each is put into the base case at the same set points, and the outage is solved from there.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tieline.common.arrays import Ints
from tieline.common.edit import Edit
from tieline.grid.additions import AddCircuit, AddShunt
from tieline.grid.edits import ChangeBranch
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.naming import branch_names
from tieline.grid.network import Network
from tieline.grid.remedies.collapse import Collapse
from tieline.grid.remedies.result import Action, Change, Measure, Remedy
from tieline.grid.remedies.situation import Situation
from tieline.grid.security.outages import Outages
from tieline.grid.security.violations import Kind, Limits

_MOST_SITES = 3
_MOST_UPRATES = 10
# Sizes of shunts, as people round them: twenty to a decade.
_MANTISSAS = (10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 32, 35, 40, 45, 50, 55, 60, 70, 80, 90)
_COARSE_STEP = 6  # a factor of two
_MOST_DOUBLINGS = 12


@dataclass(frozen=True, eq=False)
class Reinforcement:
    remedy: Remedy
    edits: tuple[Edit[Network], ...]
    situation: Situation  # the same outage, of the reinforced network

    @property
    def harm(self) -> tuple[float, float]:
        """What is left: the lower the better."""
        return round(self.remedy.state.lost_load_mw, 3), round(self.remedy.state.points, 3)


def with_more_branches(outages: Outages, old: Network, new: Network) -> Outages:
    """The same outages of a network that has gained branches, which renumbers its generators."""
    gained = len(new.branches) - len(old.branches)
    return replace(
        outages, element=outages.element + gained * (outages.element >= len(old.branches))
    )


def _built(
    situation: Situation, measure: Measure, edits: Sequence[Edit[Network]], actions: list[Action]
) -> Reinforcement | None:
    network, criteria = situation.network, situation.criteria
    for edit in edits:
        network = edit.apply(network)
    base = solve_power_flow(network, criteria.q_limits)
    if base.point is None:
        return None
    # The old voltages set the bars: a violation that it brings to the base case is no excuse.
    limits = Limits(network, replace(situation.base_point, topology=base.point.topology), criteria)
    outage = with_more_branches(situation.outage, situation.network, network)
    new = Situation(network, base, outage, criteria, limits)
    if new.state is None:
        return None
    return Reinforcement(Remedy(measure, actions, new.state), tuple(edits), new)


def _best(candidates: Sequence[Reinforcement | None]) -> Reinforcement | None:
    """The first of those that leave least."""
    return min(filter(None, candidates), key=lambda candidate: candidate.harm, default=None)


def _overloaded(situation: Situation) -> Ints:
    if situation.state is None:
        return np.zeros(0, np.int64)
    violations = situation.state.violations
    return violations.take(violations.kind == Kind.OVERLOAD).element


def _ends(network: Network, branch: int) -> tuple[int, int, str]:
    branches, numbers = network.branches, network.buses.number
    start, end = numbers[[branches.from_bus[branch], branches.to_bus[branch]]].tolist()
    return start, end, branches.circuit[branch]


def uprate(situation: Situation) -> Reinforcement | None:
    """Raise the ratings of the overloaded branches to what they carry after the outage."""
    network, state = situation.network, situation.state
    assert state is not None
    is_overload, names = state.violations.kind == Kind.OVERLOAD, branch_names(network)
    factors = state.violations.value[is_overload] / situation.criteria.max_loading_percent
    edits, actions = [], []
    for branch, factor in zip(_overloaded(situation)[:_MOST_UPRATES], factors, strict=False):
        normal_pu = network.branches.rate_a_pu[branch]
        rating_pu = normal_pu if np.isfinite(normal_pu) else situation.limits.rating_pu[branch]
        old_mva = rating_pu * network.base_mva
        decimals = 2 - math.floor(math.log10(old_mva * factor))
        new_mva = math.ceil(old_mva * factor * 10**decimals) / 10**decimals
        start, end, circuit = _ends(network, branch)
        edits.append(ChangeBranch(from_bus=start, to_bus=end, circuit=circuit, rating_mva=new_mva))
        actions.append(Action(names[branch], Change.RATING, old_mva, new_mva))
    return _built(situation, Measure.UPRATE, edits, actions)


def circuit_sites(situation: Situation) -> list[int]:
    """The overloaded branches and the lost ones, those of least reactance first."""
    network, lost = situation.network, situation.outage.element
    branches = network.branches
    lost = lost[lost < len(branches)]
    sites = np.r_[
        _overloaded(situation)[:_MOST_SITES], lost[branches.in_service[lost]][:_MOST_SITES]
    ]
    sites = sites[~network.buses.is_star_point[branches.to_bus[sites]]]
    return list(sites[np.argsort(np.abs(branches.x_pu[sites]), kind="stable")].tolist())


def second_circuit(situation: Situation, sites: list[int]) -> Reinforcement | None:
    network, names, candidates = situation.network, branch_names(situation.network), []
    for branch in sites:
        start, end, circuit = _ends(network, branch)
        edit = AddCircuit(from_bus=start, to_bus=end, circuit=circuit)
        action = Action(names[branch], Change.NEW_CIRCUIT)
        candidates.append(_built(situation, Measure.SECOND_CIRCUIT, [edit], [action]))
    return _best(candidates)


def support_sites(situation: Situation, collapse: Collapse | None) -> list[tuple[int, int]]:
    """Buses where the voltage is furthest off, each with +1 for a capacitor or −1 for a reactor."""
    if situation.state:
        found = situation.state.violations
        found = found.take(found.kind != Kind.OVERLOAD)
        point = situation.after.flow.point
        assert point is not None
        fell = point.vm_pu[found.element] < situation.base_point.vm_pu[found.element]
        sites = zip(found.element.tolist(), np.where(fell, 1, -1).tolist(), strict=True)
        return list(dict.fromkeys(sites))[:_MOST_SITES]
    if collapse is None:
        return []
    is_real = (collapse.vm_pu > 0) & ~situation.network.buses.is_star_point
    fall_pu = np.where(is_real, situation.base_point.vm_pu - collapse.vm_pu, -np.inf)
    return [(bus, 1) for bus in np.argsort(-fall_pu, kind="stable")[:_MOST_SITES].tolist()]


def reactive_support(situation: Situation, sites: list[tuple[int, int]]) -> Reinforcement | None:
    """The site and size that leave least; among equals, the smallest."""
    sized = filter(None, (_sized_shunt(situation, *site) for site in sites))
    return _best(sorted(sized, key=lambda found: abs(found.remedy.actions[0].after or 0)))


def _sized_shunt(situation: Situation, bus: int, sign: int) -> Reinforcement | None:
    """Double the size until it does no more good, then narrow down on the best."""
    network, tried = situation.network, {}
    number = int(network.buses.number[bus])

    def harm(index: int) -> tuple[float, int]:
        if index not in tried:
            decade, place = divmod(index, len(_MANTISSAS))
            q_mvar = sign * float(f"{_MANTISSAS[place]}e{decade - 1}")
            action = Action(f"bus {number}", Change.SHUNT, 0.0, q_mvar)
            edit = AddShunt(bus=number, q_mvar=q_mvar)
            tried[index] = _built(situation, Measure.REACTIVE_SUPPORT, [edit], [action])
        return found.harm[1] if (found := tried[index]) else math.inf, index

    load_mw = np.abs(network.buses.p_load_pu).mean() * network.base_mva
    best = first = round(len(_MANTISSAS) * math.log10(max(load_mw, 1e-3) / 20))
    for index in range(first, first + _MOST_DOUBLINGS * _COARSE_STEP, _COARSE_STEP):
        best = min(best, index, key=harm)
        if harm(best)[0] == 0 or harm(index)[0] > 1.05 * harm(best)[0]:
            break
    if tried[best] is None:
        return None
    for step in (3, 2, 1):
        while (nearby := min(best, best - step, best + step, key=harm)) != best:
            best = nearby
            if abs(best - first) > _MOST_DOUBLINGS * _COARSE_STEP or best < first - 30:
                break
    return tried[best]
