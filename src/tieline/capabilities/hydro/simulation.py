"""Run a policy on the table's paths or on sampled ones."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.operation import (
    MOST_ROWS,
    ROWS_BY_DEFAULT,
    HydroOperation,
    operation_tables,
    rows_per_path,
)
from tieline.capabilities.hydro.policies import (
    Horizon,
    NamedPolicy,
    PolicyUsed,
    policy_from_file,
    standing_policy,
)
from tieline.capabilities.hydro.selection import (
    HydroCaseName,
    HydroResult,
    about,
    hydro_case,
    unless_infeasible,
)
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.hydro import options
from tieline.hydro.case import HydroCase, InflowModelName, with_stages
from tieline.hydro.inflows import fit_model, sample_paths
from tieline.hydro.limits import MAX_SAMPLES
from tieline.hydro.outcomes import Simulation
from tieline.hydro.paths import table_paths
from tieline.hydro.policy import myopic_policy
from tieline.report.summary import Summary

if TYPE_CHECKING:
    from tieline.hydro.simulation import Paths

Samples = Annotated[
    int | None,
    Field(ge=1, le=MAX_SAMPLES, description="So many sampled paths, in place of the table's."),
]


class PathChoice(Record):
    """The table's paths, or samples of a model."""

    samples: int | None = None
    inflows: InflowModelName | None = None
    seed: int | None = None

    @classmethod
    def of(
        cls, case: HydroCase, samples: int | None, inflows: InflowModelName | None, seed: int
    ) -> PathChoice:
        model = inflows or case.uncertainty.model
        return cls(samples=samples, inflows=model, seed=seed) if samples else cls()

    def paths(self, case: HydroCase) -> Paths:
        if self.samples is None:
            return table_paths(case)
        return sample_paths(fit_model(case, self.inflows), self.samples, self.seed or 0)

    @property
    def words(self) -> str:
        if self.samples:
            return "{path_count} fresh samples of the {paths.inflows} inflow model"
        return "the table's {path_count} paths"


class ScenarioRow(Record):
    scenario: int = Field(description="For a history, the first year.")
    cost: float
    deficit_stages: int
    emergency_stages: int


class Score(Record):
    """How a policy did. Stages are counted once on each path, however many areas are short."""

    mean_cost: float | None = None
    std_cost: float | None = None
    deficit_stages: int | None = None
    emergency_stages: int | None = None
    mean_deficit_gwh: float | None = None
    mean_shortfall_gwh: float | None = Field(None, description="Made up for negative inflows.")
    mean_final_storage_gwh: float | None = None
    operation_result_id: str | None = Field(
        None, description="Has the tables stages, reservoirs, areas, thermals and links."
    )
    scenarios: Table[ScenarioRow] | None = None


class HydroSimulation(Score, HydroResult):
    """What a policy costs on a set of paths."""

    policy_name: str | None = None
    path_count: int | None = None
    detailed_paths: int | None = Field(None, description="How many the operation covers.")
    paths: PathChoice | None = None
    margin_cost: float | None = Field(None, description="Of the mean of samples, at 95%.")
    paths_used_in_training: bool | None = None
    policy_is_for_other_data: bool | None = None
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.paths and self.scenarios and self.horizon
        margin = " ± {margin_cost:bare}" * bool(self.margin_cost)
        say.finding(
            f"The {{policy_name}} policy costs {{mean_cost}}{margin} on average on "
            f"{self.paths.words} of {{case_name}}, {{horizon.first_month}} to "
            "{horizon.last_month} (standard deviation {std_cost:bare})."
        )
        say.text(
            "Stages with a deficit: {deficit_stages}; with emergency plants: {emergency_stages}."
        )
        headers = {"scenario": "Scenario", "cost": "Cost", "deficit_stages": "Deficit stages"}
        costliest = (-self.scenarios["cost"]).argsort(kind="stable")[:5]
        say.table("scenarios", headers, costliest, "The costliest paths")
        if self.mean_shortfall_gwh:
            say.text("Negative inflows left {mean_shortfall_gwh} a path to make up at a penalty.")
        if self.policy_is_for_other_data:
            say.text("The policy was made with other data than this case has.")
        if self.paths_used_in_training:
            say.text("The policy was trained on this table, so fresh samples are the fairer test.")
        if self.policy:
            self.policy.say(say.at("policy"))
        some = " for the first {detailed_paths} paths" * (self.detailed_paths != self.path_count)
        say.note(f"The operation{some} is in {{operation_result_id}}, and can be exported as CSV.")


def scored(
    context: Context,
    case: HydroCase,
    named: NamedPolicy,
    choice: PathChoice,
    all_details: bool = False,
    run: Callable[[HydroCase, Paths, int], Simulation] | None = None,
) -> HydroSimulation:
    """Simulate the policy over its own horizon, or let `run` take its place."""
    horizon = with_stages(case, named.policy.stages)

    def compute() -> HydroSimulation:
        from tieline.hydro.simulation import simulate

        paths = choice.paths(horizon)
        detailed = _detailed(horizon, len(paths.scenario), all_details)
        if run:
            done = run(horizon, paths, detailed)
        else:
            done = simulate(horizon, named.policy, paths, detailed, context.workers)
        operation = context.cached(
            HydroOperation, case, key, lambda: operation_tables(horizon, named.name, done)
        )
        return HydroSimulation(
            **about(case),
            **score_of(done),
            operation_result_id=operation.result_id,
            policy_name=named.name,
            path_count=len(done.cost),
            detailed_paths=detailed,
            paths=choice,
            margin_cost=done.margin if choice.samples else None,
            paths_used_in_training=named.trained_on_case and not choice.samples,
            policy_is_for_other_data=named.is_for_other_data,
            horizon=Horizon.of(case, named.policy),
            policy=named.used,
        )

    key = {"policy": named, "paths": choice, "all_details": all_details, "own_run": bool(run)}
    return context.cached(HydroSimulation, case, key, compute)


def _detailed(case: HydroCase, paths: int, all_details: bool) -> int:
    if not all_details:
        return min(paths, max(1, ROWS_BY_DEFAULT // rows_per_path(case)))
    if paths * rows_per_path(case) > MOST_ROWS:
        raise InputError(
            f"The operation on {paths:,} paths would pass the limit of {MOST_ROWS:,} rows. "
            f"Use at most {MOST_ROWS // rows_per_path(case):,} samples."
        )
    return paths


def score_of(done: Simulation) -> dict[str, Any]:
    """The fields of a `Score`, but for the operation."""
    return {
        "mean_cost": done.mean_cost,
        "std_cost": done.std_cost,
        "deficit_stages": int(done.deficit_stages.sum()),
        "emergency_stages": int(done.emergency_stages.sum()),
        "mean_deficit_gwh": float(done.deficit_gwh.mean()),
        "mean_shortfall_gwh": float(done.shortfall_gwh.mean()),
        "mean_final_storage_gwh": float(done.final_storage_gwh.mean()),
        "scenarios": Table(
            scenario=done.scenario,
            cost=done.cost,
            deficit_stages=done.deficit_stages,
            emergency_stages=done.emergency_stages,
        ),
    }


_MYOPIC = f"{phrases.MYOPIC} {{policy=myopic}}"
_TRAINED = "(sddp | trained | optimal) [policy | operation | cuts]"


@capability(
    "hydro",
    phrasings=[
        "[<run> | simulate | operate | [expected | mean | total] cost [if | with"
        f" | under]] {_MYOPIC} [cost | simulation]",
        f"(simulate | evaluate) [{_TRAINED} | policy | {phrases.HYDRO} [operation]]",
        f"[<run>] [{phrases.HYDRO} | final | policy | sddp] simulation [(with | using) {_TRAINED}]",
        "(simulate | evaluate) policy [file] {policy_path}",
        f"[expected | mean] [total] [operating | operation] cost [[with | under] {_TRAINED}]",
        "(deficit | rationing | shortage) (risk | probability) | (risk | probability"
        " | chance) (deficit | rationing | shortage)",
        f"(deficit | rationing | shortage) [(under | with) ({_MYOPIC} | {_TRAINED})]",
        f"[{_MYOPIC} | {_TRAINED}] [ever] (need | use) emergency (thermal | plant)",
        "(scenario | path) (most expensive | costliest | worst) | (most expensive | costliest"
        " | worst) (scenario | path)",
        "how likely (deficit | rationing | shortage)",
        "how often [hit | run into] (deficit | rationing | shortage) [(under | with)"
        f" ({_MYOPIC} | {_TRAINED})]",
    ],
    options=[phrases.SAMPLES, phrases.HISTORY, phrases.STAGES, "[and | with | using] seed {seed}"],
    examples=["Simulate the myopic policy on sin4", "Simulate the policy on 1000 samples"],
)
def simulate_hydro_policy(
    context: Context,
    case: HydroCaseName = None,
    policy: Annotated[
        Literal["sddp", "myopic"], Field(description="SDDP's is trained if need be.")
    ] = "sddp",
    policy_path: Annotated[str | None, Field(description="A saved policy, in its place.")] = None,
    samples: Samples = None,
    seed: options.Seed = 0,
    inflows: options.Inflows = None,
    stages: options.Stages = None,
    all_details: Annotated[
        bool, Field(description="Keep the operation of every path, however many there are.")
    ] = False,
) -> HydroSimulation:
    """Run a hydrothermal policy on the table's paths, or on samples of the `inflows` model."""
    hydro = hydro_case(context, case)
    if inflows and not samples:
        raise InputError("The inflow model is what samples are drawn from. Say how many samples.")

    def compute() -> HydroSimulation:
        if policy_path is not None:
            named = policy_from_file(context, hydro, policy_path, stages)
        elif policy == "myopic":
            named = NamedPolicy("myopic", myopic_policy(with_stages(hydro, stages)))
        else:
            named = NamedPolicy.of("sddp", standing_policy(context, hydro, stages=stages))
        choice = PathChoice.of(hydro, samples, inflows, seed)
        return scored(context, hydro, named, choice, all_details)

    return unless_infeasible(HydroSimulation, hydro, compute)
