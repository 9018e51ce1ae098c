"""What looks wrong in a network that could be read, found without solving it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Texts
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.network import BusKind, Network
from tieline.grid.opf.costs import is_convex
from tieline.grid.readers.columns import listed, texts
from tieline.grid.topology import find_topology

# An error stops a study or makes it meaningless. A warning may be what the modeller intended.
Severity = Literal["error", "warning"]
_PLAUSIBLE_PU = (0.5, 1.5)
_SLACK = 1e-6


class Finding(NamedTuple):
    severity: Severity
    kind: str
    element_count: int
    message: str


def review(network: Network) -> list[Finding]:
    """Errors come first."""
    case = _Review(network)
    steps = (case.supply, case.references, case.capacity, case.limits, case.ratings)
    found = [f for step in (*steps, case.set_points, case.parameters, case.costs) for f in step()]
    return sorted(found, key=lambda finding: finding.severity)


class _Review:
    def __init__(self, network: Network) -> None:
        self.network, self.topology = network, find_topology(network)

    @cached_property
    def names(self) -> dict[str, Texts]:
        numbers, lines = self.network.buses.number, self.network.dc_lines
        ends = zip(numbers[lines.from_bus], numbers[lines.to_bus], strict=True)
        return {
            "buses": texts(f"bus {number}" for number in numbers),
            "generators": generator_names(self.network),
            "branches": branch_names(self.network),
            "dc_lines": texts(f"DC line {start}-{end}" for start, end in ends),
        }

    def _among(
        self, table: str, wrong: Bools, severity: Severity, kind: str, text: str
    ) -> Iterator[Finding]:
        """A finding about those of a table's energised elements that `wrong` marks."""
        wrong = wrong & getattr(self.topology, table)
        if wrong.any():
            names = listed(self.names[table][wrong].tolist())
            yield Finding(severity, kind, int(wrong.sum()), f"{text}: {names}.")

    def _mw(self, power_pu: float) -> str:
        return f"{power_pu * self.network.base_mva:,.1f} MW"

    def supply(self) -> Iterator[Finding]:
        buses, topology = self.network.buses, self.topology
        is_marked = buses.kind == BusKind.ISOLATED
        if is_marked.all():
            yield Finding("error", "all_isolated", len(buses), "Every bus is isolated (type 4).")
            return
        if not topology.buses.any():
            text = "No generator is in service, so no bus is energised."
            yield Finding("error", "no_generation", len(buses), text)
            return
        if len(buses) > 1 and not topology.branches.any():
            text = "Every bus is isolated: no branch in service joins energised buses."
            yield Finding("error", "all_isolated", len(buses), text)
        if len(sizes := np.bincount(topology.island[topology.buses])) > 1:
            text = f"The network is {len(sizes)} islands, of {listed(sorted(sizes)[::-1])} buses."
            yield Finding("warning", "islands", len(sizes), f"{text} Each is solved by itself.")
        is_dead = ~topology.buses & ~buses.is_star_point & (~is_marked | (buses.p_load_pu != 0))
        if is_dead.any():
            text = (
                f"Isolated or on an island with no generator, with "
                f"{self._mw(buses.p_load_pu[is_dead].sum())} of load lost: "
                f"{listed(self.names['buses'][is_dead].tolist())}."
            )
            yield Finding("warning", "dead_island", int(is_dead.sum()), text)

    def references(self) -> Iterator[Finding]:
        kind = self.network.buses.kind
        is_used = np.isin(np.arange(len(kind)), self.topology.references)
        text = "No reference bus with a generator in service is marked. The largest plant stands in"
        stands_in = is_used & (kind != BusKind.REFERENCE)
        yield from self._among("buses", stands_in, "warning", "no_reference", text)

    def capacity(self) -> Iterator[Finding]:
        network, topology = self.network, self.topology
        units, lines, island = network.generators, network.dc_lines, topology.island
        for number, reference in enumerate(network.buses.number[topology.references]):
            own = topology.generators & (island[units.bus] == number)
            links = (island[lines.from_bus] == number) != (island[lines.to_bus] == number)
            link_pu = np.maximum(lines.p_max_pu, -lines.p_min_pu)[links & topology.dc_lines].sum()
            load_pu = network.buses.p_load_pu[island == number].sum()
            place = f" on the island of bus {reference}" if len(topology.references) > 1 else ""
            load = f"the load of {self._mw(load_pu)}{place}."
            if (most_pu := units.p_max_pu[own].sum() + link_pu) < load_pu - _SLACK:
                text = f"Too little capacity: {self._mw(most_pu)} in service for {load}"
                yield Finding("error", "too_little_capacity", int(own.sum()), text)
            if (least_pu := units.p_min_pu[own].sum() - link_pu) > load_pu + _SLACK:
                text = f"The minimum outputs add up to {self._mw(least_pu)}, above {load}"
                yield Finding("warning", "too_much_generation", int(own.sum()), text)

    def limits(self) -> Iterator[Finding]:
        for table, quantity, low in (
            ("buses", "Voltage", "vm_min_pu"),
            ("generators", "Active power", "p_min_pu"),
            ("generators", "Reactive power", "q_min_pu"),
            ("branches", "Angle", "angle_min_rad"),
            ("dc_lines", "Active power", "p_min_pu"),
            ("dc_lines", "Sending reactive power", "q_from_min_pu"),
            ("dc_lines", "Receiving reactive power", "q_to_min_pu"),
        ):
            columns = vars(getattr(self.network, table))
            is_reversed = columns[low] > columns[low.replace("min", "max")]
            text = f"{quantity} limits are the wrong way round, the minimum above the maximum"
            yield from self._among(table, is_reversed, "error", "reversed_limits", text)

    def ratings(self) -> Iterator[Finding]:
        branches, live = self.network.branches, self.topology.branches
        is_unrated = np.isinf(branches.rate_a_pu)
        if live.any() and is_unrated[live].all():
            text = "The branches have no ratings, so no study can show an overload."
            yield Finding("warning", "no_ratings", int(live.sum()), text)
            return
        text = "No rating, so never shown as overloaded"
        yield from self._among("branches", is_unrated, "warning", "no_ratings", text)
        is_lower = ~is_unrated & (branches.rate_b_pu < branches.rate_a_pu)
        text = "The emergency rating (B) is below the normal one (A)"
        yield from self._among("branches", is_lower, "warning", "low_emergency_rating", text)

    def set_points(self) -> Iterator[Finding]:
        buses, units = self.network.buses, self.network.generators
        holds = self.topology.generators & (buses.kind[units.bus] != BusKind.LOAD)
        set_pu, highest_pu = units.vm_set_pu, np.zeros(len(buses))
        np.maximum.at(highest_pu, units.bus[holds], set_pu[holds])
        is_scheduled = ~np.isin(units.bus, self.topology.references)
        for wrong, text in (
            (
                is_scheduled & _outside(units.p_pu, units.p_min_pu, units.p_max_pu),
                "The scheduled output is outside the unit's limits",
            ),
            (
                holds & _outside(set_pu, buses.vm_min_pu[units.bus], buses.vm_max_pu[units.bus]),
                "The voltage set point is outside the bus's limits",
            ),
            (
                holds & (set_pu < highest_pu[units.bus] - _SLACK),
                "The voltage set point differs from that of another unit at the bus",
            ),
        ):
            yield from self._among("generators", wrong, "warning", "set_point", text)

    def parameters(self) -> Iterator[Finding]:
        branches, base_kv = self.network.branches, self.network.buses.base_kv
        ends_kv = np.sort([base_kv[branches.from_bus], base_kv[branches.to_bus]], axis=0)
        changes_level = (ends_kv[0] > 0) & (ends_kv[1] > 1.1 * ends_kv[0])
        for wrong, text in (
            (_outside(branches.ratio, *_PLAUSIBLE_PU), "The turns ratio is far from 1 per unit"),
            (branches.x_pu == 0, "No reactance, which a DC power flow needs"),
            (~branches.is_transformer & (branches.r_pu < 0), "A line has negative resistance"),
            (~branches.is_transformer & changes_level, "A line joins different base voltages"),
        ):
            yield from self._among("branches", wrong, "warning", "parameter", text)

    def costs(self) -> Iterator[Finding]:
        costs = self.network.active_costs
        if costs is None:
            text = "There are no generator costs. An optimal power flow needs them: see --costs."
            yield Finding("warning", "no_costs", len(self.network.generators), text)
            return
        is_dented = np.array([not is_convex(costs, k) for k in range(len(costs.point_count))], bool)
        text = "The piecewise-linear cost is not convex, which an optimal power flow refuses"
        yield from self._among("generators", is_dented, "error", "non_convex_cost", text)
        falls = (costs.polynomial[:, 2] < 0) & ~costs.polynomial[:, 3:].any(axis=1)
        text = "The marginal cost falls with output, so an optimum may be only a local one"
        yield from self._among("generators", falls, "warning", "non_convex_cost", text)


def _outside(values: Floats, low: Floats | float, high: Floats | float) -> Bools:
    """Limits the wrong way round have a finding of their own."""
    is_outside: Bools = ((values < low - _SLACK) | (values > high + _SLACK)) & (low <= high)
    return is_outside
