"""What an analyst's policy is measured against. None of it is offered to the analyst."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tieline.capabilities.blind.state import loaded
from tieline.capabilities.context import Context
from tieline.capabilities.hydro.selection import (
    HydroCaseName,
    HydroResult,
    about,
    hydro_case,
    unless_infeasible,
)
from tieline.capabilities.registry import capability
from tieline.common.table import Record, Table
from tieline.common.workers import Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.inflows import fit_model, sample_paths
from tieline.hydro.limits import MAX_SAMPLES
from tieline.hydro.options import SddpOptions
from tieline.hydro.outcomes import Simulation
from tieline.hydro.paths import table_paths
from tieline.hydro.policy import Policy, myopic_policy
from tieline.report.summary import Summary

FRESH_SAMPLES, SDDP_SEEDS = 1000, 5

FreshSamples = Annotated[int, Field(ge=1, le=MAX_SAMPLES, description="How many fresh samples.")]
SddpSeeds = Annotated[int, Field(ge=1, le=100, description="How many SDDP trainings to average.")]


class Marks(Record):
    """How a policy does on the table's paths and on fresh samples; of several, the mean."""

    mean_cost: float
    std_cost: float
    deficit_stages: float
    emergency_stages: float
    fresh_mean_cost: float | None
    path_costs: list[float]

    @classmethod
    def of(cls, on_paths: Simulation, fresh: Simulation | None = None) -> Marks:
        return cls(
            mean_cost=on_paths.mean_cost,
            std_cost=on_paths.std_cost,
            deficit_stages=on_paths.deficit_stages.sum(),
            emergency_stages=on_paths.emergency_stages.sum(),
            fresh_mean_cost=fresh.mean_cost if fresh else None,
            path_costs=on_paths.cost.tolist(),
        )

    @classmethod
    def mean(cls, several: list[Marks]) -> Marks:
        means: dict[str, Any] = {
            name: np.mean([getattr(each, name) for each in several], axis=0).tolist()
            for name in cls.model_fields
        }
        return cls(**means)


def marks_of(case: HydroCase, policy: Policy, samples: int) -> Marks:
    """The samples are those of `tieline hydro simulate --samples`, the same for every policy."""
    from tieline.hydro.simulation import simulate

    fresh = sample_paths(fit_model(case), samples)
    return Marks.of(simulate(case, policy, table_paths(case)), simulate(case, policy, fresh))


class SeedRow(Record):
    seed: int
    iterations: int
    converged: bool
    mean_cost: float
    fresh_mean_cost: float


class ReferenceCosts(HydroResult):
    """Myopic operation, SDDP as the mean of several trainings, and perfect foresight."""

    samples: int | None = None
    myopic: Marks | None = None
    sddp: Marks | None = None
    foresight: Marks | None = Field(None, description="On the table's paths only.")
    sddp_seeds: Table[SeedRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        say.finding(
            "On the paths of {case_name}, SDDP costs {sddp.mean_cost} as the mean of {sddp_seeds} "
            "trainings, myopic operation {myopic.mean_cost} and perfect foresight "
            "{foresight.mean_cost}."
        )
        headers = {"seed": "Seed", "iterations": "Iterations", "converged": "Converged"}
        headers |= {"mean_cost": "On the paths", "fresh_mean_cost": "On fresh samples"}
        say.table("sddp_seeds", headers, 10)


@capability("hydro")
def get_reference_costs(
    context: Context,
    case: HydroCaseName = None,
    samples: FreshSamples = FRESH_SAMPLES,
    sddp_seeds: SddpSeeds = SDDP_SEEDS,
    blind: Annotated[
        bool, Field(description="Without `case`, take the one that load_hydro_case loaded.")
    ] = False,
) -> ReferenceCosts:
    """Find the costs that a blind analyst is scored against: SDDP over several seeds, and more."""
    hydro = loaded(context).system.case if blind and not case else hydro_case(context, case)

    def compute() -> ReferenceCosts:
        return _references(hydro, samples, sddp_seeds, context.workers)

    key = {"samples": samples, "sddp_seeds": sddp_seeds}
    return unless_infeasible(
        ReferenceCosts, hydro, lambda: context.cached(ReferenceCosts, hydro, key, compute)
    )


def _references(case: HydroCase, samples: int, seeds: int, workers: Workers) -> ReferenceCosts:
    from tieline.hydro.foresight import foresight

    myopic = marks_of(case, myopic_policy(case), samples)
    trained = workers.map(_trained, (case, samples), range(seeds), "Training SDDP to compare with")
    return ReferenceCosts(
        **about(case),
        samples=samples,
        myopic=myopic,
        sddp=Marks.mean([marks for marks, _ in trained]),
        foresight=Marks.of(foresight(case, table_paths(case), workers=workers)),
        sddp_seeds=Table.from_rows(SeedRow, (row for _, row in trained)),
    )


def _trained(shared: tuple[HydroCase, int], seed: int) -> tuple[Marks, SeedRow]:
    from tieline.hydro.training import train

    case, samples = shared
    run = train(case, SddpOptions(seed=seed))
    if run.stopped_by == "interrupted":
        raise KeyboardInterrupt  # half a training would flatter the analyst
    marks = marks_of(case, run.policy, samples)
    return marks, SeedRow(
        seed=seed,
        iterations=run.iterations,
        converged=run.stopped_by == "converged",
        mean_cost=marks.mean_cost,
        fresh_mean_cost=marks.fresh_mean_cost or 0.0,
    )
