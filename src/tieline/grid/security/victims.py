"""The victims of a sweep: the corridors and buses that its outages stress."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.network import Network


class Victims(NamedTuple):
    """A value for each victim, those with most points first."""

    victim: Ints
    worst: Ints  # which of the violations is its worst
    outages: Ints  # how many outages violate its limit more than marginally
    marginal_outages: Ints  # how many others graze it
    points: Floats


def corridors(network: Network) -> Ints:
    """For each branch, a number that it shares with the circuits parallel to it."""
    ends = np.sort([network.branches.from_bus, network.branches.to_bus], axis=0)
    return np.unique(ends[0] << 32 | ends[1], return_inverse=True)[1]


def tally_victims(victim: Ints, outage: Ints, points: Floats, marginal: Bools) -> Victims:
    """Sum up violations, given each one's victim and outage."""
    by_points = np.argsort(-points, kind="stable")
    victims, first, index = np.unique(victim[by_points], return_index=True, return_inverse=True)
    pairs = index << 32 | outage[by_points]

    def outage_count(pairs: Ints) -> Ints:
        return np.bincount(np.unique(pairs) >> 32, minlength=len(victims))

    firm = outage_count(pairs[~marginal[by_points]])
    total = np.bincount(index, points[by_points]).astype(np.float64)
    order = np.lexsort((-total.round(3), firm == 0))
    marginal_only = outage_count(pairs) - firm
    return Victims(
        victims[order], by_points[first[order]], firm[order], marginal_only[order], total[order]
    )
