"""The models that SDDP trains on and samples come from.

In both, a stage draws one of its openings, all equally likely:

    inflow(t) = opening + Σₖ coefficient[k] × inflow(t − 1 − k)

`independent` has no coefficients, and its openings are the table's rows. `par` fits them for each
reservoir and period; its openings are the rows less what their own past explains. Whole rows are
drawn, which keeps the correlation between reservoirs, and with demand and renewables.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.errors import InputError
from tieline.hydro.case import HydroCase, InflowModelName
from tieline.hydro.limits import MAX_SAMPLED_STAGES, MAX_SAMPLES
from tieline.hydro.paths import rows_before, table_periods, with_known_values

MAX_LAGS = 3
_ROWS_PER_LAG = 10
_FEWEST_ROWS_TO_FIT = 3
_PROJECTIONS = 15


@dataclass(frozen=True, eq=False)
class InflowModel:
    name: InflowModelName
    openings: tuple[Floats, ...]  # by stage: openings × the values of a draw
    coefficients: Floats  # stages × lags × reservoirs

    @property
    def lags(self) -> int:
        return len(self.coefficients[0])


@dataclass(frozen=True, eq=False)
class SampledPaths:
    """Paths of a model. They are worked out in chunks, since all at once could be very large."""

    model: InflowModel
    picks: Ints  # paths × stages: which opening

    @property
    def scenario(self) -> Ints:
        return np.arange(1, len(self.picks) + 1)

    @property
    def can_be_negative(self) -> bool:
        return self.model.lags > 0

    def draws(self, chosen: slice) -> Floats:
        picks, model = self.picks[chosen], self.model
        values = np.stack([model.openings[t][pick] for t, pick in enumerate(picks.T)], axis=1)
        inflows = values[:, :, : model.coefficients.shape[2]]
        for stage in range(picks.shape[1]):
            for lag in range(min(stage, model.lags)):
                inflows[:, stage] += model.coefficients[stage, lag] * inflows[:, stage - 1 - lag]
        return values


def sample_paths(model: InflowModel, count: int, seed: int = 0, stream: int = 0) -> SampledPaths:
    """Fresh paths. A path does not depend on `count`, and no stream is one that training uses."""
    if not 1 <= count <= (most := min(MAX_SAMPLES, MAX_SAMPLED_STAGES // len(model.openings))):
        raise InputError(f"For this horizon the samples must number 1 to {most:,}, not {count:,}.")
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1, stream)))
    sizes = [len(openings) for openings in model.openings]
    return SampledPaths(model, generator.integers(sizes, size=(count, len(sizes))))


def fit_model(
    case: HydroCase, name: InflowModelName | None = None, stages: int | None = None
) -> InflowModel:
    """The case's own model unless another is named, over its horizon unless `stages` is given.

    No inflow before the first stage is known, so early stages are fitted with fewer lags.
    """
    table, name = case.uncertainty, name or case.uncertainty.model
    periods, before = table_periods(case, stages or case.stages), rows_before(case)
    reservoirs = len(case.reservoirs.name)

    @cache
    def fit(period: int, most: int) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(table.period == period)
        lags = min(most, max(1, len(rows) // _ROWS_PER_LAG))
        while lags and np.count_nonzero(before[rows] >= lags) < _FEWEST_ROWS_TO_FIT:
            lags -= 1
        return _fit_period(case, rows, rows[before[rows] >= lags], lags)

    most = MAX_LAGS if name == "par" else 0
    fits = [fit(period, min(most, stage)) for stage, period in enumerate(periods)]
    openings = [with_known_values(case, fits[0][0]), *(fitted[0] for fitted in fits[1:])]
    coefficients = np.array([fitted[1] for fitted in fits]).reshape(-1, MAX_LAGS, reservoirs)
    used = np.flatnonzero(coefficients.any(axis=(0, 2)))
    return InflowModel(
        name,
        tuple(rows[:1] if (rows == rows[0]).all() else rows for rows in openings),
        coefficients[:, : used.max(initial=-1) + 1],
    )


def _fit_period(case: HydroCase, rows: Ints, usable: Ints, lags: int) -> tuple[Floats, Floats]:
    """The openings and coefficients of one period, from its rows that have `lags` before them."""
    table, reservoirs = case.uncertainty, len(case.reservoirs.name)
    openings, coefficients = table.values[usable], np.zeros((MAX_LAGS, reservoirs))
    if lags:
        inflows = table.values[:, :reservoirs]
        past = np.stack([inflows[usable - 1 - lag] for lag in range(lags)], axis=1)
        for k in range(reservoirs):
            coefficients[:lags, k] = _regress(inflows[usable, k], past[:, :, k])
        explained = np.einsum("nlr,lr->nr", past, coefficients[:lags])
        # Centre on the means of whole periods, so that rows without a past count too.
        level = inflows[rows].mean(axis=0)
        for lag in range(lags):
            earlier = table.period == table.period[usable[0] - 1 - lag]
            level -= coefficients[lag] * inflows[earlier].mean(axis=0)
        openings[:, :reservoirs] = level + _noise(inflows[usable], explained)
    return openings, coefficients


def _regress(inflow: Floats, past: Floats) -> Floats:
    """Least squares on the first lag, and on more where the Bayesian criterion favours them."""
    count, lags = past.shape
    best, lowest = np.zeros(lags), np.inf
    scale = np.abs(past).max()
    inflow, past = inflow - inflow.mean(), past - past.mean(axis=0)
    past[np.abs(past) <= 1e-12 * scale] = 0.0  # or the rounding of a constant would be fitted
    for order in range(1, lags + 1):
        fitted = np.linalg.lstsq(past[:, :order], inflow)[0]
        error = np.square(inflow - past[:, :order] @ fitted).sum()
        if (score := error * count ** (order / count)) < lowest:
            best, lowest = np.append(fitted, np.zeros(lags - order)), score
    return best


def _noise(inflows: Floats, explained: Floats) -> Floats:
    """The residuals, turned a little so that samples keep the correlation between reservoirs.

    In the table a residual goes with the other reservoirs' past, but a drawn one cannot. So the
    covariance A of the residuals becomes B = cov(inflows) − cov(explained), by the map that moves
    them least, A^−½ (A^½ B A^½)^½ A^−½. Each reservoir keeps its own variance.
    """
    inflows, explained = inflows - inflows.mean(axis=0), explained - explained.mean(axis=0)
    residuals: Floats = inflows - explained
    size = np.linalg.norm(residuals, axis=0)
    varies = size > 1e-9 * np.linalg.norm(inflows, axis=0)
    unit, whole, part = (x[:, varies] / size[varies] for x in (residuals, inflows, explained))
    # With the residuals as U S Vᵀ, A^½ is V S Vᵀ: the map in those axes needs no inverse of A.
    u, s, vt = np.linalg.svd(unit, full_matrices=False)
    rank = np.count_nonzero(s > 1e-6)
    u, s, vt = u[:, :rank], s[:rank, None], vt[:rank]
    wanted = _nearest_correlation(whole.T @ whole - part.T @ part, vt)
    values, axes = np.linalg.eigh(s * wanted * s.T)
    turned = u @ (axes * np.sqrt(values.clip(0))) @ axes.T @ (vt / s)
    residuals[:, varies] = turned * size[varies] / np.linalg.norm(turned, axis=0).clip(1e-300)
    return residuals


def _nearest_correlation(matrix: Floats, axes: Floats) -> Floats:
    """In the given axes, a covariance near `matrix`, which need not be one, with its diagonal."""
    diagonal = matrix.diagonal().copy()
    for _ in range(_PROJECTIONS):
        values, vectors = np.linalg.eigh(axes @ matrix @ axes.T)
        nearest: Floats = (vectors * values.clip(0)) @ vectors.T
        matrix = axes.T @ nearest @ axes
        np.fill_diagonal(matrix, diagonal)
    return nearest


def persistence(case: HydroCase) -> float:
    """How well the total inflow of one month foretells the next: their mean correlation.

    Zero unless the table has enough rows to tell it from chance, at three standard errors.
    """
    table, reservoirs = case.uncertainty, len(case.reservoirs.name)
    total = table.values[:, :reservoirs].sum(axis=1)
    follows, correlations, freedom = rows_before(case) > 0, [], 0
    for period in set(table_periods(case, case.stages)[1:]):
        rows = np.flatnonzero((table.period == period) & follows)
        if len(rows) >= _FEWEST_ROWS_TO_FIT and np.ptp(total[rows]) and np.ptp(total[rows - 1]):
            correlations.append(np.corrcoef(total[rows], total[rows - 1])[0, 1])
            freedom += len(rows) - 1
    mean = float(np.mean(correlations)) if correlations else 0.0
    return mean if mean * np.sqrt(freedom) > 3 else 0.0
