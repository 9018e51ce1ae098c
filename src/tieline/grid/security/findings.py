"""What a sweep found, and the order of severity."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.security.outages import Outages
from tieline.grid.security.violations import Violations

POINTS_FOR_LOST_LOAD = 10.0
POINTS_PER_LOST_MW = 1.0
NEGLIGIBLE_MW = 1e-6


class Status(IntEnum):
    SECURE = 0
    VIOLATIONS = 1
    DIVERGED = 2


class Effect(IntEnum):
    """What an outage causes or worsens. Unlike `Status`, this leaves out what it inherits."""

    NONE = 0
    MARGINAL = 1
    VIOLATIONS = 2
    DIVERGED = 3


@dataclass(frozen=True, eq=False)
class Findings:
    """A value for each outage, in the order of `outages`. Buses and branches are positions.

    A figure that does not exist is NaN, and its place is −1: all of a diverged outage's state, and
    the loading where no branch is rated.
    """

    outages: Outages
    ranking: Ints  # the outages, worst first
    status: Ints
    effect: Ints
    points: Floats
    carried_mw: Floats  # what its elements carried or produced before
    lost_load_mw: Floats
    shed_load_mw: Floats  # the part of the lost load that generators could not cover
    lost_generation_mw: Floats
    max_loading_percent: Floats
    max_loading_branch: Ints
    min_voltage_pu: Floats
    min_voltage_bus: Ints
    max_voltage_pu: Floats
    max_voltage_bus: Ints
    reference_excess_mw: Floats  # past its maximum, or negative below its minimum
    reference_excess_mvar: Floats
    iterations: Ints
    max_mismatch_pu: Floats
    islanded_start: Ints  # outage k islands islanded_bus[islanded_start[k] : islanded_start[k + 1]]
    islanded_bus: Ints  # by ascending number
    violations: Violations  # caused or worsened; by outage, and within one the worst first
    inherited: Violations  # those with nothing out, under the same criteria
    retried: int  # how many outages needed the second, careful attempt
    sweep_seconds: float

    def islanded(self, outage: int) -> Ints:
        return self.islanded_bus[self.islanded_start[outage] : self.islanded_start[outage + 1]]

    def violations_of(self, outage: int) -> Violations:
        first, last = np.searchsorted(self.violations.outage, [outage, outage + 1])
        return self.violations.take(np.arange(first, last))


def lost_load_points(lost_load_mw: Floats) -> Floats:
    points = POINTS_FOR_LOST_LOAD + POINTS_PER_LOST_MW * lost_load_mw
    return np.where(lost_load_mw > NEGLIGIBLE_MW, points, 0.0)


def worst_first(
    effect: Ints, points: Floats, max_loading_percent: Floats, carried_mw: Floats
) -> Ints:
    """By effect, then points, highest loading, power carried before, and the order of the list.

    Figures are rounded so that the last digits of a solution cannot swap two equal outages.
    """
    keys = (carried_mw, max_loading_percent, points, effect)
    return np.lexsort([-np.round(np.nan_to_num(key), 3) for key in keys])
