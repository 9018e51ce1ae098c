"""What can be chosen about training, and what it reports."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from tieline.hydro.case import InflowModelName
from tieline.hydro.limits import MAX_ITERATIONS, MAX_STAGES
from tieline.hydro.policy import Policy
from tieline.hydro.risk import Risk

SolverChoice = Literal["auto", "native", "highs"]
StopReason = Literal["iterations", "converged", "limit", "interrupted"]

Stages = Annotated[
    int | None,
    Field(ge=1, le=MAX_STAGES, description="Another horizon than the case's, in months."),
]
Iterations = Annotated[
    int | None,
    Field(ge=1, le=MAX_ITERATIONS, description="Run exactly so many; default: until converged."),
]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="Of the random draws.")]
Inflows = Annotated[
    InflowModelName | None,
    Field(description="Independent months, or periodic autoregressive; default: the case's."),
]
PostStudyYears = Annotated[
    int, Field(ge=0, le=50, description="Years after the horizon, trained on but not reported.")
]
CvarWeight = Annotated[
    float, Field(ge=0, le=1, description="λ in (1 − λ) × mean + λ × CVaR; 0 is risk neutral.")
]
CvarShare = Annotated[
    float, Field(gt=0, le=1, description="α: the worst share of outcomes, whose mean is the CVaR.")
]


class SddpOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    iterations: Iterations = None
    seed: Seed = 0
    inflows: Inflows = None
    post_study_years: PostStudyYears = 0
    cvar_weight: CvarWeight = 0.0
    cvar_share: CvarShare = 0.1
    cut_selection: bool = True
    solver: SolverChoice = "auto"

    @property
    def risk(self) -> Risk:
        return Risk(self.cvar_weight, self.cvar_share)


@dataclass(frozen=True, eq=False)
class Trained:
    """A policy, and the run that made it or took it further."""

    policy: Policy
    stopped_by: StopReason
    iterations: int
    solver: Literal["native", "highs"]
    lp_solves: int
    recovered_lps: int
    solve_seconds: float
