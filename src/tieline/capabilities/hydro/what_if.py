"""Edit a hydrothermal case, and compare its SDDP policies before and after."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro.policies import (
    Horizon,
    NamedPolicy,
    PolicyUsed,
    standing_policy,
)
from tieline.capabilities.hydro.selection import (
    HYDRO,
    HydroResult,
    about,
    hydro_case,
    percent_of,
    unless_infeasible,
)
from tieline.capabilities.hydro.simulation import HydroSimulation, PathChoice, scored
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.common.table import Record
from tieline.hydro.case import HydroCase, with_stages
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.paths import table_paths
from tieline.report.summary import Summary

Keep = Annotated[
    bool, Field(description="False only tries the edit, and leaves the study's case as it is.")
]
_SAMPLES_WITHOUT_PATHS = 200


class Side(Record):
    """A case under the policy that was trained for it."""

    lower_bound: float
    mean_cost: float = Field(description="On the paths.")
    deficit_stages: int
    emergency_stages: int
    mean_deficit_gwh: float
    simulation_result_id: str


class HydroWhatIf(HydroResult):
    """An edit, and what it does to the cost of operating the case."""

    edit: str = ""
    kept: bool = Field(True, description="False if the study's case is as it was.")
    before: Side | None = Field(None, description="Null if the case was infeasible.")
    after: Side | None = None
    change_cost: float | None = Field(None, description="Of the lower bound.")
    change_percent: float | None = None
    path_count: int | None = None
    paths: PathChoice | None = None
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None

    def summarize(self, say: Summary) -> None:
        if self.has_no_solution:
            say.finding("With {edit}, {case_name} cannot be operated.")
        super().summarize(say)
        if not self.kept:
            say.text("This was only tried: the study's case is as it was.")
        elif self.has_no_solution:
            say.text('The edit is in force; "undo" takes it back.')

    def summarize_solved(self, say: Summary) -> None:
        assert self.paths and self.policy and self.horizon
        kind = "expected" if self.policy.settings.risk.is_neutral else "risk-adjusted"
        opening = f"With {{edit}}, the {kind} cost of {{case_name}}"
        if self.change_cost is None:
            say.finding(f"{opening} is {{after.lower_bound}}; before, the case was infeasible.")
        else:
            verdict = "rises" if self.change_cost > 0 else "falls"
            change = f"{verdict} by {{change_cost:abs}} ({{change_percent:abs}}) to"
            say.finding(
                f"{opening} {change if self.change_cost else 'stays at'} {{after.lower_bound}}."
            )
        sides = ["before", "after"] if self.before else ["after"]
        figures = {
            f"{kind.capitalize()} cost (SDDP's lower bound)": "lower_bound",
            "Mean cost on the paths": "mean_cost",
            "Stages with a deficit": "deficit_stages",
            "Mean deficit": "mean_deficit_gwh",
            "Stages with emergency plants": "emergency_stages",
        }
        rows = (
            [label, *(f"{{{side}.{name}}}" for side in sides)] for label, name in figures.items()
        )
        say.cells(["", *map(str.capitalize, sides)], rows)
        say.text(
            f"Each side has a policy trained for it, and runs on {self.paths.words} from "
            "{horizon.first_month} to {horizon.last_month}. A small difference can come from "
            "training alone, most of all on the paths."
        )
        self.policy.say(say.at("policy"))


def what_if(context: Context, case: str | None, edit: Edit[HydroCase], keep: bool) -> HydroWhatIf:
    original = hydro_case(context, case)
    edited = context.edit(HYDRO, edit) if keep else edit.apply(original)
    try:
        before = _side(context, original)[0]
    except InfeasibleStageError:
        before = None

    def compute() -> HydroWhatIf:
        after, run = _side(context, edited)
        change = after.lower_bound - before.lower_bound if before else None
        return HydroWhatIf(
            **about(edited),
            before=before,
            after=after,
            change_cost=change,
            change_percent=percent_of(change or 0.0, before.lower_bound) if before else None,
            path_count=run.path_count,
            paths=run.paths,
            horizon=run.horizon,
            policy=run.policy,
        )

    result = unless_infeasible(HydroWhatIf, edited, compute)
    return result.model_copy(update={"edit": edit.describe(original), "kept": keep})


def _side(context: Context, case: HydroCase) -> tuple[Side, HydroSimulation]:
    trained = standing_policy(context, case)
    try:
        table_paths(with_stages(case, trained.settings.stages))
        choice = PathChoice()
    except InputError:  # a history that is shorter than the horizon
        choice = PathChoice.of(case, _SAMPLES_WITHOUT_PATHS, trained.settings.inflows, 0)
    run = scored(context, case, NamedPolicy.of("sddp", trained), choice)
    assert trained.run.policy.training is not None
    figures = run.model_dump(include=set(Side.model_fields))
    bound = trained.run.policy.training.bounds[-1]
    return Side(**figures, lower_bound=bound, simulation_result_id=run.result_id), run
