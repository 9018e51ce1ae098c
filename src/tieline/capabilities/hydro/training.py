"""Train a policy by SDDP, and save it."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.policies import (
    Horizon,
    PolicyUsed,
    Settings,
    TrainedPolicy,
    saved_policy,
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
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.hydro import options
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import Policy
from tieline.hydro.policy_file import SavedPolicy, write_policy
from tieline.report.summary import Summary

_WHY_STOPPED = {
    "iterations": "It ran the iterations asked for.",
    "converged": "It stopped because the bound had stalled{checked}.",
    "limit": "It stopped at the default limit of iterations, before converging: resume it, or ask "
    "for more.",
    "interrupted": "It was interrupted, and the cuts so far are kept.",
}


class BoundRow(Record):
    iteration: int
    lower_bound: float


class SddpResult(HydroResult):
    """A lower bound on the cost under the inflow model, and what the policy costs on it."""

    lower_bound: float | None = Field(None, description="Post-study years included.")
    iterations: int | None = Field(None, description="Of this run.")
    stopped_by: options.StopReason | None = None
    simulated_cost: float | None = Field(None, description="The mean on fresh samples.")
    simulated_low_cost: float | None = Field(None, description="Of its 95% confidence interval.")
    simulated_high_cost: float | None = None
    samples: int | None = None
    gap_percent: float | None = Field(
        None, description="Of the simulated cost over the bound. Null under risk aversion."
    )
    shortfall_gwh: float | None = Field(
        None, description="Mean water made up, at a penalty, for negative sampled inflows."
    )
    solver: str | None = None
    lp_solves: int | None = None
    recovered_lps: int | None = Field(None, description="Solved by HiGHS after a failed check.")
    solve_seconds: float | None = None
    cuts: int | None = Field(None, description="That the policy keeps.")
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None
    convergence: Table[BoundRow] | None = None

    @property
    def is_reusable(self) -> bool:
        return self.stopped_by != "interrupted"

    def summarize_solved(self, say: Summary) -> None:
        assert self.policy and self.horizon and self.stopped_by
        is_neutral = self.policy.settings.risk.is_neutral
        months = "{horizon.first_month} to {horizon.last_month}"
        months += " and the post-study years" * bool(self.horizon.post_study_years)
        kind = "expected" if is_neutral else "risk-adjusted"
        say.finding(f"The {kind} cost of {{case_name}} for {months} is at least {{lower_bound}}.")
        gap = ", a gap of {gap_percent}." if self.gap_percent is not None else "."
        say.text(
            "On {samples} fresh samples of the inflow model the policy costs {simulated_cost} "
            "(confidence interval {simulated_low_cost:bare} to {simulated_high_cost:bare})"
            + gap
            + " A mean has no gap to a bound on risk." * (not is_neutral)
        )
        checked = ", and simulation did not refute it" * is_neutral
        say.text(_WHY_STOPPED[self.stopped_by], checked=checked)
        if self.shortfall_gwh:
            say.text(
                "Negative sampled inflows left {shortfall_gwh} a path to make up at a penalty."
            )
        self.horizon.say_end(say.at("horizon"))
        self.policy.say(say.at("policy"))
        recovered = ", {recovered_lps} of them by HiGHS" * bool(self.recovered_lps)
        say.note(
            f"Solver {{solver}}: {{lp_solves}} linear programs{recovered}, in {{solve_seconds}}."
        )


@capability(
    "hydro",
    phrasings=[
        f"[<run> | train | use] {phrases.SDDP} [policy | training]",
        f"(<run> | train | optimize | build) [optimal | best] {phrases.HYDRO} "
        f"[policy | schedule | scheduling | operation | case] [(with | using | by) {phrases.SDDP}]",
        "(train | calculate | build) [operating | optimal] policy"
        f" [(with | using | by) {phrases.SDDP}]",
        "(<run> | optimize | schedule) {case}",
        "(resume | continue) [training | sddp] [from] [policy] {resume_path}",
        f"(train | solve | optimize) [operation | schedule] | {phrases.SDDP} (converge"
        " | convergence)",
        f"[{phrases.SDDP}] lower bound [{phrases.SDDP} [reach]]",
        f"(solve | optimize | schedule) (with | using | by) {phrases.SDDP} | (optimality"
        " | convergence) gap",
    ],
    options=[
        *phrases.TRAINING,
        "[and | with | using] seed {seed}",
        "(with | using) highs {solver=highs}",
        "[with] (risk averse | risk aversion | cvar) {cvar_weight=0.5}",
        "[with] [risk averse | risk aversion] (cvar [weight | lambda] | lambda) [=] {cvar_weight}",
        "[and | with] (alpha | share) [=] {cvar_share}",
    ],
    examples=["Train an SDDP policy for sin4", "Run SDDP with 2 post-study years"],
)
def train_sddp_policy(
    context: Context,
    case: HydroCaseName = None,
    stages: options.Stages = None,
    iterations: options.Iterations = None,
    seed: options.Seed = 0,
    inflows: options.Inflows = None,
    post_study_years: options.PostStudyYears = 0,
    cvar_weight: options.CvarWeight = 0.0,
    cvar_share: options.CvarShare = 0.1,
    cut_selection: bool = True,
    solver: options.SolverChoice = "auto",
    resume_path: Annotated[
        str | None, Field(description="A saved policy to train further, with its own settings.")
    ] = None,
) -> SddpResult:
    """Train a hydrothermal operating policy by SDDP. Later questions are answered with it."""
    hydro = hydro_case(context, case)
    settings = Settings(
        stages=stages,
        iterations=iterations,
        seed=seed,
        inflows=inflows,
        post_study_years=post_study_years,
        cvar_weight=cvar_weight,
        cvar_share=cvar_share,
        cut_selection=cut_selection,
        solver=solver,
    )
    resume = None
    if resume_path is not None:
        resume, settings = _resumed(context, hydro, resume_path, settings)

    def compute() -> SddpResult:
        trained = trained_policy(context, hydro, settings, resume, partial=True)
        key = {"policy": trained.result_id}
        return context.cached(SddpResult, hydro, key, lambda: _assess(context, hydro, trained))

    return unless_infeasible(SddpResult, hydro, compute)


def _resumed(
    context: Context, case: HydroCase, path: str, asked: Settings
) -> tuple[Policy, Settings]:
    saved = saved_policy(context, case, path)
    policy, training = saved.policy, saved.policy.training
    if training is None or not saved.is_for(case):
        cause = "was trained on other data than" if training else "was not trained by SDDP on"
        raise InputError(
            f"{path} {cause} {case.name}, so it cannot be resumed. Train a new policy."
        )
    own = {
        "stages": policy.stages,
        "post_study_years": policy.post_study_years,
        "inflows": training.inflows,
        "cvar_weight": training.risk.weight,
        "cvar_share": training.risk.share,
    }
    for name, value in own.items():
        if getattr(asked, name) not in (value, Settings.model_fields[name].default):
            raise InputError(
                f"{path} was trained with {name} = {value}, and its cuts hold only for that. "
                "Leave the option out, or train a new policy."
            )
    seed, selection = asked.seed or training.seed, asked.cut_selection and training.cut_selection
    kept = {"seed": seed, "cut_selection": selection}
    training = replace(training, seed=seed, cut_selection=selection)
    return replace(policy, training=training), asked.model_copy(update=own | kept)


def _assess(context: Context, case: HydroCase, trained: TrainedPolicy) -> SddpResult:
    from tieline.hydro.training import assess

    run, policy = trained.run, trained.run.policy
    assert policy.training is not None
    bounds, simulated = policy.training.bounds, assess(case, policy, context.workers)
    mean, has_gap = simulated.mean_cost, policy.training.risk.is_neutral
    return SddpResult(
        **about(case),
        lower_bound=bounds[-1],
        iterations=run.iterations,
        stopped_by=run.stopped_by,
        simulated_cost=mean,
        simulated_low_cost=mean - simulated.margin,
        simulated_high_cost=mean + simulated.margin,
        samples=len(simulated.cost),
        gap_percent=percent_of(mean - bounds[-1], bounds[-1]) if has_gap else None,
        shortfall_gwh=simulated.shortfall_gwh.mean(),
        solver=run.solver,
        lp_solves=run.lp_solves,
        recovered_lps=run.recovered_lps,
        solve_seconds=run.solve_seconds,
        cuts=sum(map(len, policy.cuts)),
        horizon=Horizon.of(case, policy),
        policy=PolicyUsed.of(trained),
        convergence=Table(iteration=np.arange(1, len(bounds) + 1), lower_bound=bounds),
    )


class PolicySaved(HydroResult):
    path: str | None = None
    policy: PolicyUsed | None = None

    def summarize_solved(self, say: Summary) -> None:
        say.finding("Saved the policy for {case_name} as {path}.")


@capability(
    "hydro",
    changes=True,
    phrasings=[
        "(save | export | write | store) [sddp | trained] (policy | cuts) [as | to | into] {path}",
        "(save | store) (as | to) {path}",
    ],
    examples=["Save the policy as policy.json"],
)
def save_hydro_policy(context: Context, path: str) -> PolicySaved:
    """Write the SDDP policy of the current hydrothermal case to a file, training it if need be."""
    hydro = hydro_case(context, None)

    def save() -> PolicySaved:
        trained = standing_policy(context, hydro)
        saved = SavedPolicy(trained.origin, trained.run.policy)
        context.write(path, lambda draft: write_policy(draft, saved))
        return PolicySaved(**about(hydro), path=path, policy=PolicyUsed.of(trained))

    return unless_infeasible(PolicySaved, hydro, save)
