"""A policy: for each stage, cuts that put a cost on the state in which it ends.

A stage minimises its own cost plus the discount times the highest of its cuts,

    intercept + Σ coefficient × 1000 × state in GWh,

which is zero where it has none. The state is the storage of each reservoir and then, under an
autoregressive model, their latest inflows. A negative coefficient gives water a positive value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.hydro.case import HydroCase, InflowModelName
from tieline.hydro.limits import MAX_CUT_TERM, MAX_CUTS_PER_STAGE
from tieline.hydro.risk import Risk


@dataclass(frozen=True, eq=False)
class Training:
    """How SDDP made a policy: all that it needs to go on."""

    inflows: InflowModelName
    risk: Risk
    seed: int
    cut_selection: bool
    bounds: Floats  # the lower bound after each iteration
    points: tuple[Floats, ...]  # by stage: the states at which cuts were made


@dataclass(frozen=True, eq=False)
class Policy:
    stages: int  # that are reported
    cuts: tuple[Floats, ...]  # by stage, post-study ones included: rows of intercept, coefficients
    training: Training | None = None

    @property
    def post_study_years(self) -> int:
        return (len(self.cuts) - self.stages) // 12

    def lags(self, case: HydroCase) -> int:
        return int(self.cuts[0].shape[1] - 1) // len(case.reservoirs.name) - 1


def myopic_policy(case: HydroCase) -> Policy:
    return Policy(case.stages, (np.empty((0, 1 + len(case.reservoirs.name))),) * case.stages)


def constant_policy(case: HydroCase, value_per_mwh: float) -> Policy:
    """All water has one value in every stage but the last."""
    cut = np.append(0.0, np.full(len(case.reservoirs.name), -value_per_mwh / case.discount))[None]
    return Policy(case.stages, (cut,) * (case.stages - 1) + (cut[:0],))


def with_cuts(
    policy: Policy,
    stage: int,
    intercepts: Sequence[float] | Floats,
    coefficients_per_mwh: Sequence[Sequence[float]] | Floats,
) -> Policy:
    """The policy with all cuts of a stage, counted from 0, replaced. Empty lists clear them."""
    width, count = policy.cuts[0].shape[1], len(intercepts)
    if not 0 <= stage < policy.stages:
        raise InputError(f"There is no stage {stage + 1}: the stages are 1 to {policy.stages}.")
    if count and stage == len(policy.cuts) - 1:
        raise InputError(f"Stage {stage + 1} is the last: it takes no cuts, only the final value.")
    if count > MAX_CUTS_PER_STAGE:
        raise InputError(f"{count:,} cuts are over the limit of {MAX_CUTS_PER_STAGE:,} a stage.")
    if len(coefficients_per_mwh) != count:
        raise InputError(
            f"There are {count} intercepts but {len(coefficients_per_mwh)} lists of coefficients. "
            "Give one of each for every cut."
        )
    for cut, coefficients in enumerate(coefficients_per_mwh, 1):
        if len(coefficients) != width - 1:
            raise InputError(
                f"Cut {cut} has {len(coefficients)} coefficients. It needs {width - 1}, in the "
                "order of the reservoirs."
            )
    terms = np.column_stack([intercepts, np.reshape(coefficients_per_mwh, (count, width - 1))])
    for cut in np.flatnonzero(~(np.abs(terms) <= MAX_CUT_TERM).all(axis=1)).tolist():
        raise InputError(
            f"Cut {cut + 1} has a number that is not finite, or is beyond ±{MAX_CUT_TERM:g}."
        )
    cuts = (*policy.cuts[:stage], terms.astype(np.float64), *policy.cuts[stage + 1 :])
    return replace(policy, cuts=cuts, training=None)
