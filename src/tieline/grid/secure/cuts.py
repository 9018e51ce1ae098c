"""Limits after outages as linear functions of the dispatch. `trial.Task` explains their keys."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.opf.model import Problem


class Cuts(NamedTuple):
    """Each says: the excess of its key is at least offset + slopes·controls, in pu of power."""

    key: Ints
    offset: Floats
    slopes: Floats
    load_slopes: NDArray[np.float32]  # [cut, P or Q, bus], for the prices

    def take(self, chosen: Bools) -> Cuts:
        return Cuts._make(column[chosen] for column in self)

    def at(self, controls: Floats) -> Floats:
        return np.asarray(self.offset + self.slopes @ controls)


def joined(parts: list[Cuts]) -> Cuts:
    return Cuts(*map(np.concatenate, zip(*parts, strict=True)))


def no_cuts(problem: Problem) -> Cuts:
    buses, injections = len(problem.buses), len(problem.injections.kind)
    slopes = np.zeros((0, buses + injections)), np.zeros((0, 2, buses), np.float32)
    return Cuts(np.zeros(0, np.int64), np.zeros(0), *slopes)


def largest_of(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    """The largest value of each wanted key; −∞ where it has none."""
    names, index = np.unique(np.r_[keys, wanted], return_inverse=True)
    largest = np.full(len(names), -np.inf)
    np.maximum.at(largest, index[: len(keys)], values)
    return largest[index[len(keys) :]]


def total_excess(keys: Ints, excess: Floats) -> float:
    return float(np.maximum(largest_of(keys, excess, np.unique(keys)), 0).sum())
