"""Cuts from finite differences, and the choice of those worth keeping."""

import numpy as np

from tieline.agents.analyst.scripted.bench import Bench, heights
from tieline.common.arrays import Floats

# As shares of each reservoir's capacity.
_SHIFT = 1e-3
_STEP = 1e-6

_BITS = 18


def off_the_kinks(bench: Bench, storage_gwh: Floats, random: np.random.Generator) -> Floats:
    """Points close to the given ones, inside the bounds.

    Optimal operation ends on kinks of the future cost, and differences taken across one can make
    a cut that lies above it elsewhere.
    """
    margin = _SHIFT * bench.capacity_gwh
    inside: Floats = storage_gwh.clip(1.1 * margin, bench.capacity_gwh - 1.1 * margin)
    return inside + margin * random.uniform(-1, 1, storage_gwh.shape)


def tangents(bench: Bench, stage: int, points_gwh: Floats, step: float = _STEP) -> Floats:
    """For each point in which a stage ends, a cut through the future cost F of the next stage:

    coefficient[k] = (F(point + h[k]) − F(point)) / h[k],  intercept = F(point) − coefficient·point
    """
    held = np.flatnonzero(bench.capacity_gwh > 0)
    steps = np.diag(step * bench.capacity_gwh)[held]
    probes = np.concatenate([points_gwh[:, None], points_gwh[:, None] + steps], axis=1)
    future = bench.future_cost(stage + 1, probes.reshape(-1, probes.shape[2]))
    future = future.reshape(probes.shape[:2])
    slopes = np.zeros(points_gwh.shape)
    slopes[:, held] = (future[:, 1:] - future[:, :1]) / steps.sum(axis=1)
    coefficients = _without_noise(slopes / 1000)
    intercepts = future[:, 0] - 1000 * (coefficients * points_gwh).sum(axis=1)
    return np.column_stack([intercepts, coefficients])


def _without_noise(coefficients: Floats) -> Floats:
    """Rounded to the bits that a difference can tell. Slopes that are equal but for their noise
    would make cuts so nearly parallel that a stage can hardly be solved."""
    _, exponent = np.frexp(np.abs(coefficients).max(axis=1, keepdims=True, initial=1e-3))
    unit = np.ldexp(1.0, exponent - _BITS)
    return np.asarray(np.round(coefficients / unit) * unit)


class Envelope:
    """The cuts of one stage that are the highest at some point that was probed."""

    def __init__(self, reservoirs: int) -> None:
        self.cuts, self._points = np.empty((0, 1 + reservoirs)), np.empty((0, reservoirs))
        self._owner, self._height = np.empty(0, np.int64), np.empty(0)

    def add(self, cuts: Floats, points_gwh: Floats) -> None:
        known = len(self.cuts)
        self.cuts = np.concatenate([self.cuts, cuts])
        at_old, at_new = heights(cuts, self._points), heights(self.cuts, points_gwh)
        highest = at_old.max(axis=1)
        raised = highest > self._height + 1e-9 * np.abs(self._height)
        self._owner[raised] = known + at_old[raised].argmax(axis=1)
        self._height[raised] = highest[raised]
        self._points = np.concatenate([self._points, points_gwh])
        self._height = np.append(self._height, at_new.max(axis=1))
        owner = np.append(self._owner, at_new.argmax(axis=1))
        kept, self._owner = np.unique(owner, return_inverse=True)
        self.cuts = self.cuts[kept]
