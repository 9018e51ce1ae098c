"""A growing pool of cuts, which keeps those that are the highest at some point it was given."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.numerics.jit import kernel
from tieline.numerics.lp.program import CUT_LANES, Cuts, pack_cuts, unpack_cuts

_HIGHER = 1e-12  # relative


class _Trials(NamedTuple):
    point: Floats  # 1, and then the state
    height: Floats  # of the highest cut there
    owner: Ints  # that cut
    votes: Ints  # by cut: the trial points that it owns


@kernel(_nrt=False)
def _add(terms: Floats, size: int, trials: _Trials, last: int, cut: Floats, select: bool) -> int:
    """Add a cut made at trial point `last`, and return the new number of cuts."""
    point, height, owner, votes = trials
    height[last], owner[last], votes[size] = -np.inf, size, 0
    for old in range(size):
        level = 0.0
        for term in range(len(cut)):
            level += terms[old // CUT_LANES, term, old % CUT_LANES] * point[last, term]
        if level > height[last]:
            height[last], owner[last] = level, old
    votes[owner[last]] += 1
    for trial in range(last + 1):
        level = 0.0
        for term in range(len(cut)):
            level += cut[term] * point[trial, term]
        if level - _HIGHER * abs(level) > height[trial]:
            votes[owner[trial]] -= 1
            votes[size] += 1
            height[trial], owner[trial] = level, size
    if votes[size] == 0:
        return size
    for term in range(len(cut)):
        terms[size // CUT_LANES, term, size % CUT_LANES] = cut[term]
    size += 1
    for idle in range(size - 1, -1, -1):
        if select and votes[idle] == 0:
            size -= 1
            for term in range(len(cut)):
                moved = terms[size // CUT_LANES, term, size % CUT_LANES]
                terms[idle // CUT_LANES, term, idle % CUT_LANES] = moved
            terms[size // CUT_LANES, 0, size % CUT_LANES] = -np.inf
            votes[idle] = votes[size]
            for trial in range(last + 1):
                owner[trial] = idle if owner[trial] == size else owner[trial]
    return size


class CutPool:
    """Level-1 cut selection. Without `select`, only a cut that raises no point is left out."""

    def __init__(self, terms: Floats, points: Floats, select: bool) -> None:
        """Start from cuts and the points that they were made at; there may be none."""
        self._select, self._count = select, len(points)
        self._reserve(terms, np.column_stack([np.ones(len(points)), points]))

    def _reserve(self, terms: Floats, points: Floats) -> None:
        capacity = max(len(points), len(terms)) * 3 // 2 + 64
        self._cuts = pack_cuts(terms, capacity)
        self._trials = _Trials(
            np.ones((capacity, terms.shape[1])),
            np.empty(capacity),
            np.zeros(capacity, np.int64),
            np.zeros(capacity, np.int64),
        )
        self._trials.point[: len(points)] = points
        for start in range(0, len(points), 256):  # points × cuts at once could be very large
            heights = np.einsum("pt,ct->pc", points[start : start + 256], terms)
            self._trials.height[start : start + len(heights)] = heights.max(axis=1)
            self._trials.owner[start : start + len(heights)] = heights.argmax(axis=1)
        np.add.at(self._trials.votes, self._trials.owner[: len(points)], 1)

    def add(self, cut: Floats, point: Floats) -> None:
        if max(self._count, self._cuts.size) == len(self._trials.point):
            self._reserve(self.terms, self._trials.point[: self._count])
        self._trials.point[self._count, 1:] = point
        size = _add(*self._cuts, self._trials, self._count, cut, self._select)
        self._cuts, self._count = Cuts(self._cuts.terms, size), self._count + 1

    @property
    def cuts(self) -> Cuts:
        """While the pool is empty, θ = 0."""
        return self._cuts if self._count else pack_cuts(np.zeros((1, self._cuts.terms.shape[1])))

    @property
    def terms(self) -> Floats:
        return unpack_cuts(self._cuts)

    @property
    def points(self) -> Floats:
        return self._trials.point[: self._count, 1:].copy()
