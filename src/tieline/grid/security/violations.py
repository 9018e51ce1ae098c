"""Violations: which an outage is charged with, and what each weighs in the ranking."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from tieline.common.arrays import Bools, Complexes, Floats, Ints
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint, branch_flows_pu
from tieline.grid.security.criteria import Criteria

POINTS_PER_VIOLATION = 2.0
POINTS_PER_SEVERE_PERCENT = 2.0  # on top of the 1 that every percent of overload gets
MARGINAL_WEIGHT = 0.1


class Kind(IntEnum):
    OVERLOAD = 0
    LOW_VOLTAGE = 1
    HIGH_VOLTAGE = 2
    VOLTAGE_STEP = 3


_POINTS_PER_UNIT = np.array([1.0, 500.0, 250.0, 250.0])  # by kind: per percent, or per pu


@dataclass(frozen=True, eq=False)
class Violations:
    """Values are percent of the rating for an overload, else per unit."""

    outage: Ints
    kind: Ints
    element: Ints  # a branch for an overload, else a bus
    value: Floats
    limit: Floats
    before: Floats  # the value with nothing out
    excess: Floats  # past the limit, or past `before` where that was a violation already
    marginal: Bools
    points: Floats

    def __len__(self) -> int:
        return len(self.outage)

    def take(self, chosen: Ints | Bools) -> Violations:
        return Violations(*(getattr(self, field.name)[chosen] for field in fields(self)))


class Limits:
    """Every limit of a network, and the *bar* that an outage must pass to be charged with it.

    The bar is the limit, or the value before the outage where that already violates the limit.
    Arrays run over the branches, then three times over the buses, in the order of `Kind`.
    """

    def __init__(
        self,
        network: Network,
        base: OperatingPoint,
        criteria: Criteria,
        flows_pu: tuple[Complexes, Complexes] | None = None,
    ) -> None:
        """`flows_pu` stands in for the AC flows at the two ends of each branch."""
        self.flows_pu = flows_pu or branch_flows_pu(network, base)
        self.criteria, self.vm_pu = criteria, base.vm_pu
        self.rating_pu = criteria.ratings_pu(network)
        branches, buses = len(network.branches), len(network.buses)
        self.first = branches + buses * np.arange(-1, 3)
        self.first[0] = 0
        self.kind = np.repeat(np.arange(len(Kind)), [branches, buses, buses, buses])
        self.sign = np.where(self.kind == Kind.LOW_VOLTAGE, -1.0, 1.0)
        low_pu, high_pu = criteria.voltage_band_pu(network)
        self.limit = np.concatenate(
            [
                np.full(branches, criteria.max_loading_percent),
                np.where(base.topology.buses, low_pu, 0),
                high_pu,
                np.full(buses, criteria.max_voltage_step_pu or np.inf),
            ]
        )
        self.before = np.concatenate(
            [
                100 * np.abs(self.flows_pu).max(axis=0) / self.rating_pu,
                base.vm_pu,
                base.vm_pu,
                np.zeros(buses),
            ]
        )
        self.tolerance = np.where(
            self.kind == Kind.OVERLOAD,
            criteria.loading_tolerance_percent,
            criteria.voltage_tolerance_pu,
        )
        self.inherited = self.sign * (self.before - self.limit) > self.tolerance
        self.bar = np.where(self.inherited, self.before, self.limit)

    def thresholds(self, bars: Floats) -> tuple[Floats, Floats, Floats]:
        """The loading (as a share), lowest and highest voltage that do not yet pass `bars`."""
        loading, low_pu, high_pu, step_pu = np.split(
            bars + self.sign * self.tolerance, self.first[1:]
        )
        return (
            loading / 100,
            np.maximum(low_pu, self.vm_pu - step_pu),
            np.minimum(high_pu, self.vm_pu + step_pu),
        )

    def in_base_case(self) -> Violations:
        """The violations with nothing out, worst first."""
        place = np.flatnonzero(self.inherited)
        found = self._judge(np.full(len(place), -1), place, self.before[place], self.limit)
        return found.take(np.argsort(-found.points, kind="stable"))

    def charged(self, outage: Ints, element: Ints, value: Floats) -> Violations:
        """Judge loadings (as shares) and voltages; a bus's `element` follows the branches'."""
        is_bus = element >= self.first[Kind.LOW_VOLTAGE]
        size = len(self.vm_pu)
        place = element + size * (is_bus & (value > self.before[element]))
        figure = np.where(is_bus, value, 100 * value)
        if self.criteria.max_voltage_step_pu:
            step_pu = np.abs(value - self.before[element])[is_bus]
            outage, figure = np.r_[outage, outage[is_bus]], np.r_[figure, step_pu]
            place = np.r_[place, element[is_bus] + 2 * size]
            passes = self.sign[place] * (figure - self.bar[place]) > self.tolerance[place]
            outage, place, figure = outage[passes], place[passes], figure[passes]
        return self._judge(outage, place, figure, self.bar)

    def _judge(self, outage: Ints, place: Ints, value: Floats, bars: Floats) -> Violations:
        criteria, kind, bar = self.criteria, self.kind[place], bars[place]
        is_overload, excess = kind == Kind.OVERLOAD, np.abs(value - bar)
        marginal = excess <= np.where(
            is_overload, criteria.marginal_loading_percent, criteria.marginal_voltage_pu
        )
        severe = is_overload * np.clip(value - criteria.severe_loading_percent, 0, excess)
        depth = _POINTS_PER_UNIT[kind] * excess + POINTS_PER_SEVERE_PERCENT * severe
        return Violations(
            outage=outage,
            kind=kind,
            element=place - self.first[kind],
            value=value,
            limit=self.limit[place],
            before=self.before[place],
            excess=excess,
            marginal=marginal,
            points=np.where(marginal, MARGINAL_WEIGHT * depth, POINTS_PER_VIOLATION + depth),
        )
