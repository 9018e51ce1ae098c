"""Lists of outages. An outage is a set of branches and generators that go out together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tieline.common.arrays import Ints, Texts
from tieline.grid.naming import branch_names, generator_names, three_winding_name
from tieline.grid.network import Network
from tieline.grid.topology import Topology

Scope = Literal["all", "branches", "generators"]
Group = tuple[str | None, Sequence[int], Sequence[int]]  # a label, branches, generators


@dataclass(frozen=True, eq=False)
class Outages:
    start: Ints  # outage k has the elements from start[k] up to start[k + 1]
    element: Ints  # a branch, or the number of branches plus a generator
    label: Texts  # None where the elements' names say it all

    def __len__(self) -> int:
        return len(self.label)

    @property
    def owner(self) -> Ints:
        """The outage of each entry of `element`."""
        return np.repeat(np.arange(len(self)), np.diff(self.start))

    def elements(self, outage: int) -> Ints:
        return self.element[self.start[outage] : self.start[outage + 1]]

    def take(self, chosen: Sequence[int] | Ints) -> Outages:
        parts = [self.elements(outage) for outage in chosen]
        return _from_parts(parts, self.label[np.asarray(chosen, np.int64)].tolist())


def _from_parts(parts: Sequence[Ints], labels: Sequence[str | None]) -> Outages:
    start = np.cumsum([0, *map(len, parts)])
    return Outages(start, np.concatenate([np.zeros(0, np.int64), *parts]), np.array(labels, object))


def grouped_outages(network: Network, groups: Iterable[Group]) -> Outages:
    """One outage for each (label, branch positions, generator positions)."""
    labels, parts, offset = [], [], len(network.branches)
    for label, branches, generators in groups:
        labels.append(label)
        elements = {*branches, *(offset + generator for generator in generators)}
        parts.append(np.array(sorted(elements), np.int64))
    return _from_parts(parts, labels)


def single_outages(network: Network, topology: Topology, scope: Scope = "all") -> Outages:
    """Every branch and generator in service. A three-winding transformer goes out whole."""
    branches = topology.branches & (scope != "generators")
    generators = topology.generators & ~network.generators.is_dispatchable_load
    windings = branches & network.buses.is_star_point[network.branches.to_bus]
    singles = np.flatnonzero(np.r_[branches & ~windings, generators & (scope != "branches")])
    stars = np.unique(network.branches.to_bus[windings])
    whole = grouped_outages(network, (three_winding(network, star) for star in stars))
    return Outages(
        start=np.r_[np.arange(len(singles)), len(singles) + whole.start],
        element=np.r_[singles, whole.element],
        label=np.r_[np.full(len(singles), None), whole.label],
    )


def three_winding(network: Network, star_point: int) -> Group:
    windings = np.flatnonzero((network.branches.to_bus == star_point) & network.branches.in_service)
    return three_winding_name(network, star_point), windings.tolist(), []


def element_names(network: Network) -> Texts:
    return np.concatenate([branch_names(network), generator_names(network)])


def outage_names(network: Network, outages: Outages) -> Texts:
    elements, bounds = element_names(network)[outages.element].tolist(), outages.start.tolist()
    names = [
        label or " + ".join(elements[first:last])
        for label, first, last in zip(outages.label, bounds, bounds[1:], strict=False)
    ]
    return np.array(names, object)


def without_elements(network: Network, elements: Ints) -> Network:
    branches, generators = network.branches, network.generators
    in_service = np.concatenate([branches.in_service, generators.in_service])
    in_service[elements] = False
    return replace(
        network,
        branches=replace(branches, in_service=in_service[: len(branches)]),
        generators=replace(generators, in_service=in_service[len(branches) :]),
    )
