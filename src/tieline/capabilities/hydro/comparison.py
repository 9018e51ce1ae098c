"""Policies side by side, on the same paths."""

from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.policies import (
    Horizon,
    NamedPolicy,
    PolicyUsed,
    TrainedPolicy,
    last_training,
    policy_from_file,
    standing_policy,
    trained_policy,
)
from tieline.capabilities.hydro.selection import (
    HydroCaseName,
    HydroResult,
    about,
    hydro_case,
    percent_of,
    unless_infeasible,
)
from tieline.capabilities.hydro.simulation import (
    HydroSimulation,
    PathChoice,
    Samples,
    ScenarioRow,
    Score,
    scored,
)
from tieline.capabilities.registry import capability
from tieline.common.table import Nested, Record, Table
from tieline.common.text import printable
from tieline.hydro import options
from tieline.hydro.case import HydroCase, with_stages
from tieline.hydro.inflows import persistence
from tieline.hydro.policy import constant_policy, myopic_policy
from tieline.report.summary import Summary

_OWN_NAMES = ("myopic", "constant", "sddp", "sddp_par", "foresight")
_PERSISTENT = 0.3  # the correlation between one month's inflow and the next
_MOST_PATHS_SHOWN = 10


class _Named(Record):
    name: str = Field(description="myopic, constant, sddp, sddp_par, foresight, or a file's stem.")
    gap_percent: float | None = Field(description="Of the mean cost over that of sddp.")
    paths_used_in_training: bool


class PolicyRow(Score, _Named):
    status: str


class PathCostRow(Record):
    scenario: int
    name: str
    cost: float


class HydroComparison(HydroResult):
    """What each policy costs on the same paths."""

    policies: Table[PolicyRow] | None = None
    saving_cost: float | None = Field(None, description="Myopic's mean cost less that of sddp.")
    saving_percent: float | None = None
    constant_value_per_mwh: float | None = None
    path_count: int | None = None
    paths: PathChoice | None = None
    paths_used_in_training: bool | None = None
    persistence: float | None = Field(
        None, description="Mean correlation of the table's inflow from one month to the next."
    )
    policies_for_other_data: list[str] = Field(default_factory=list)
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None
    path_costs: Table[PathCostRow] | None = Field(None, description="By policy, then by path.")

    def summarize_solved(self, say: Summary) -> None:
        assert self.policies and self.paths and self.horizon and self.policy
        verdict = "less" if (self.saving_cost or 0) >= 0 else "more"
        say.finding(
            f"On {self.paths.words} of {{case_name}}, SDDP costs {{saving_cost:abs}} "
            f"({{saving_percent:abs}}) {verdict} than myopic operation on average."
        )
        headers = {
            "name": "Policy",
            "mean_cost": "Mean cost",
            "std_cost": "Deviation",
            "gap_percent": "Over SDDP",
            "deficit_stages": "Deficit stages",
            "emergency_stages": "Emergency stages",
        }
        say.table("policies", headers, len(self.policies))
        self._say_paths(say, list(self.policies["name"]), self.path_count or 0)
        if "sddp_par" in self.policies["name"]:
            say.text(
                "Droughts persist in the table (month-to-month correlation {persistence}), so "
                "independent draws understate the risk. sddp_par is trained with persistence."
            )
        if self.paths_used_in_training:
            say.text("SDDP was trained on this table too; fresh samples are the fairer test.")
        if self.policies_for_other_data:
            say.text("Made with other data than this case has: {policies_for_other_data}.")
        if self.horizon.post_study_years:
            say.text(
                "SDDP keeps water for the post-study years, which these costs credit only at the "
                "case's final value."
            )
        say.note(
            "{horizon.first_month} to {horizon.last_month}. constant values all water at "
            "{constant_value_per_mwh}, the best such value on these paths. foresight knows each "
            "path in advance: no policy can cost less."
        )
        self.policy.say(say.at("policy"))

    @staticmethod
    def _say_paths(say: Summary, names: list[str], paths: int) -> None:
        rows = (
            [
                f"{{path_costs[{path}].scenario}}",
                *(f"{{path_costs[{k * paths + path}].cost:bare}}" for k in range(len(names))),
            ]
            for path in range(min(paths, _MOST_PATHS_SHOWN))
        )
        rest = " (the first; path_costs has all)" * (paths > _MOST_PATHS_SHOWN)
        say.cells(["Scenario", *map(printable, names)], rows, "Cost by scenario" + rest)


_POLICY = (
    f"({phrases.MYOPIC} | (constant | flat | fixed) [water value]"
    f" | [perfect] foresight | perfect information | {phrases.SDDP} | optimal)"
    " [operation | policy | dispatch | cost | bound | one]"
)


@capability(
    "hydro",
    phrasings=[
        f"compare [{_POLICY}] ([with | to | and | against | versus] {_POLICY})+",
        f"{_POLICY} (versus {_POLICY})+",
        f"(compare | rank | benchmark) [all] [{phrases.HYDRO} | operating] (policies"
        " | strategies) | policy comparison | policy (best | cheapest)",
        f"[can] {_POLICY} (save | gain | beat) [[over | against | versus] {_POLICY}]",
        f"{_POLICY} (compare [with | to | against] | (better | cheaper | worse) than"
        f" | as good! as) {_POLICY}",
        f"(better | cheaper | worse | more expensive) {_POLICY} than {_POLICY}",
        f"(far | gap | difference) [between] [{_POLICY}] (from | to | and) {_POLICY}",
        "value perfect (information | foresight) | evpi",
        f"{phrases.SDDP} worth [while] | (save | gain) (with | by | from) [use] {phrases.SDDP}",
        f"(value | benefit | advantage | saving | gain) [from] {_POLICY} (over | versus"
        f" | against) {_POLICY}",
        f"lose by [operating | use] {_POLICY}",
        f"(worse | more expensive) {phrases.MYOPIC} | more {_POLICY} cost than {_POLICY}",
    ],
    options=[
        *phrases.TRAINING,
        phrases.SAMPLES,
        phrases.HISTORY,
        "[and | with | using] seed {seed}",
    ],
    examples=["Compare myopic operation with SDDP"],
)
def compare_hydro_policies(
    context: Context,
    case: HydroCaseName = None,
    policy_paths: Annotated[
        tuple[str, ...], Field(max_length=100, description="Saved policies to add.")
    ] = (),
    samples: Samples = None,
    stages: options.Stages = None,
    iterations: options.Iterations = None,
    seed: options.Seed | None = None,
    inflows: options.Inflows = None,
    post_study_years: options.PostStudyYears | None = None,
) -> HydroComparison:
    """Compare myopic operation, the best constant water value, SDDP and perfect foresight."""
    hydro = hydro_case(context, case)
    given: list[NamedPolicy] = []
    for path in policy_paths:
        given.append(policy_from_file(context, hydro, path, stages))
        stages = given[-1].policy.stages
    given = _named_apart(given)

    def compute() -> HydroComparison:
        choice = PathChoice.of(hydro, samples, inflows, seed or 0)
        if stages or not last_training(context):
            choice.paths(with_stages(hydro, stages))  # if there are none, say so before training
        asked = {"iterations": iterations, "seed": seed, "post_study_years": post_study_years}
        trained = standing_policy(context, hydro, stages=stages, inflows=inflows, **asked)
        key = {"sddp": trained.result_id, "given": given, "paths": choice}
        return context.cached(
            HydroComparison, hydro, key, lambda: _compare(context, hydro, trained, given, choice)
        )

    return unless_infeasible(HydroComparison, hydro, compute)


def _named_apart(given: list[NamedPolicy]) -> list[NamedPolicy]:
    """A file whose stem is taken gets a number after it."""
    taken, apart = set(_OWN_NAMES), []
    for each in given:
        names = chain([each.name], (f"{each.name}-{number}" for number in count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        apart.append(replace(each, name=name))
    return apart


def _compare(
    context: Context,
    case: HydroCase,
    trained: TrainedPolicy,
    given: list[NamedPolicy],
    choice: PathChoice,
) -> HydroComparison:
    from tieline.hydro.constant import best_constant_value
    from tieline.hydro.foresight import foresight

    horizon = with_stages(case, trained.settings.stages)
    value = best_constant_value(horizon, choice.paths(horizon), context.workers)
    policies = [
        NamedPolicy("myopic", myopic_policy(horizon)),
        NamedPolicy("constant", constant_policy(horizon, value), trained_on_case=True),
        NamedPolicy.of("sddp", trained),
    ]
    correlation = persistence(horizon)
    if trained.settings.inflows == "independent" and correlation > _PERSISTENT:
        # The bound takes long to stall with lags, and the policy is good well before that.
        iterations = trained.settings.iterations or min(2 * trained.total_iterations, 1000)
        settings = trained.settings.model_copy(update={"inflows": "par", "iterations": iterations})
        policies.append(NamedPolicy.of("sddp_par", trained_policy(context, case, settings)))
    scores = [scored(context, case, each, choice) for each in [*policies, *given]]
    knowing = NamedPolicy("foresight", myopic_policy(horizon))
    run = partial(foresight, workers=context.workers)
    scores.insert(len(policies), scored(context, case, knowing, choice, run=run))
    myopic, sddp = scores[0].mean_cost or 0.0, scores[2].mean_cost or 0.0
    return HydroComparison(
        **about(case),
        **_tables(scores, sddp),
        saving_cost=myopic - sddp,
        saving_percent=percent_of(myopic - sddp, myopic),
        constant_value_per_mwh=value,
        path_count=scores[0].path_count,
        paths=choice,
        paths_used_in_training=not choice.samples,
        persistence=correlation,
        policies_for_other_data=[each.name for each in given if each.is_for_other_data],
        horizon=Horizon.of(case, trained.run.policy),
        policy=PolicyUsed.of(trained),
    )


def _tables(scores: list[HydroSimulation], sddp_cost: float) -> dict[str, Any]:
    paths = scores[0].path_count or 0
    names = np.array([score.policy_name for score in scores], object)
    by_path = {
        column: np.concatenate([score.scenarios[column] for score in scores if score.scenarios])
        for column in ScenarioRow.model_fields
    }
    copied = PolicyRow.model_fields.keys() - {"name", "gap_percent", "scenarios"}
    gaps = [percent_of((score.mean_cost or 0.0) - sddp_cost, sddp_cost) for score in scores]
    policies: Table[Any] = Table(
        name=names,
        gap_percent=np.array(gaps, float),
        scenarios=Nested(paths * np.arange(len(scores) + 1), Table(**by_path)),
        **{key: _column([getattr(score, key) for score in scores]) for key in copied},
    )
    costs = {"scenario": by_path["scenario"], "name": names.repeat(paths), "cost": by_path["cost"]}
    return {"policies": policies, "path_costs": Table(**costs)}


def _column(values: list[Any]) -> Any:
    return np.array(values, object if isinstance(values[0], str) else None)
