"""The trained policies of a study, and which of them a question is answered with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from tieline.capabilities.context import Context, load_result
from tieline.capabilities.hydro.selection import HYDRO
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.common.packing import digest, pack
from tieline.common.table import Record
from tieline.hydro.case import HydroCase, with_stages
from tieline.hydro.options import SddpOptions, StopReason, Trained
from tieline.hydro.policy import Policy
from tieline.hydro.policy_file import Origin, SavedPolicy, origin_of, read_policy
from tieline.report.summary import Summary


class Settings(SddpOptions):
    """The options of a training, and its horizon."""

    stages: int | None = None


class Horizon(Record):
    """The months that a result covers, and what it assumes of the time after them."""

    stages: int
    first_month: str
    last_month: str
    post_study_years: int
    has_final_value: bool

    @classmethod
    def of(cls, case: HydroCase, policy: Policy) -> Horizon:
        return cls(
            stages=policy.stages,
            first_month=case.date_in_words(0),
            last_month=case.date_in_words(policy.stages - 1),
            post_study_years=policy.post_study_years,
            has_final_value=bool(case.reservoirs.final_value_per_mwh.any()),
        )

    def say_end(self, say: Summary) -> None:
        worth = "the case's final value" if self.has_final_value else "nothing"
        if self.post_study_years:
            years = "year" if self.post_study_years == 1 else "years"
            say.text(
                f"Training looked {{post_study_years}} {years} past {{last_month}}; water left "
                f"after that is worth {worth}."
            )
        elif self.has_final_value:
            say.text(f"Water left after {{last_month}} is worth {worth}.")
        else:
            say.text(
                "Water left after {last_month} is worth nothing here, so water values fall and "
                "reservoirs empty towards that end. Post-study years correct this."
            )


class TrainedPolicy(Result):
    """Keeps the cuts in the study, for other results to be computed from."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    settings: Settings
    total_iterations: int
    stopped_by: StopReason
    origin: Origin
    run: Annotated[SkipJsonSchema[Trained], Field(exclude=True)]

    @property
    def is_reusable(self) -> bool:
        return self.stopped_by != "interrupted"

    def summarize(self, say: Summary) -> None:
        say.finding("A policy for {origin.name}, after {total_iterations} iterations of SDDP.")


class PolicyUsed(Record):
    """The SDDP policy behind a result."""

    policy_result_id: str
    settings: Settings
    iterations: int
    stopped_by: StopReason

    @classmethod
    def of(cls, trained: TrainedPolicy) -> PolicyUsed:
        return cls(
            policy_result_id=trained.result_id,
            settings=trained.settings,
            iterations=trained.total_iterations,
            stopped_by=trained.stopped_by,
        )

    def say(self, say: Summary) -> None:
        model = "independent" if self.settings.inflows == "independent" else "autoregressive (par)"
        risk = "risk neutral"
        if not self.settings.risk.is_neutral:
            risk = "CVaR weight {settings.cvar_weight} on the worst share {settings.cvar_share}"
        text = (
            f"SDDP: {{iterations}} iterations on {model} inflows, {risk}, seed {{settings.seed}}."
        )
        if self.stopped_by in ("limit", "interrupted"):
            say.text(text + " Its training ended before it converged.")
        else:
            say.note(text)


def trained_policy(
    context: Context,
    case: HydroCase,
    settings: Settings,
    resume: Policy | None = None,
    partial: bool = False,
) -> TrainedPolicy:
    """Ctrl-C cancels the call, unless the caller takes a `partial` policy."""
    horizon = with_stages(case, settings.stages)
    resolved = {"stages": horizon.stages, "inflows": settings.inflows or case.uncertainty.model}
    settings = settings.model_copy(update=resolved)

    def compute() -> TrainedPolicy:
        from tieline.hydro.training import train

        run = train(horizon, settings, resume, context.workers)
        if run.stopped_by == "interrupted" and not partial:
            raise KeyboardInterrupt
        assert run.policy.training is not None
        return TrainedPolicy(
            settings=settings,
            total_iterations=len(run.policy.training.bounds),
            stopped_by=run.stopped_by,
            origin=origin_of(case),
            run=run,
        )

    return context.cached(TrainedPolicy, case, settings.model_dump() | {"resume": resume}, compute)


def last_training(context: Context) -> PolicyUsed | None:
    """The training that was last asked for on the selected case, whatever its edits were then."""
    study = context.study
    calls = [call for call in study.calls() if call.capability == "train_sddp_policy"]
    selected = study.states.log(HYDRO)[0].case_digest
    for call in reversed(calls):
        if study.states.log(HYDRO, call.state_after)[0].case_digest == selected:
            result = load_result(study, call.result_id)
            if used := getattr(result, "policy", None):
                return cast(PolicyUsed, used)
    return None


def standing_policy(context: Context, case: HydroCase, **changes: Any) -> TrainedPolicy:
    """The policy that was last trained, or one like it for the case and the options given now."""
    given = {name: value for name, value in changes.items() if value is not None}
    if not (last := last_training(context)):
        return trained_policy(context, case, Settings(**given))
    settings = last.settings.model_copy(update=given)
    if settings == last.settings:
        earlier = context.study.result(last.policy_result_id)
        if earlier.fingerprint == digest(pack(case)):
            return context.result(last.policy_result_id, TrainedPolicy)
    if (last.settings.iterations or last.stopped_by == "interrupted") and "iterations" not in given:
        settings = settings.model_copy(update={"iterations": last.iterations})
    return trained_policy(context, case, settings)


def saved_policy(context: Context, case: HydroCase, path: str) -> SavedPolicy:
    return context.read(SavedPolicy, lambda: read_policy(context.files.path(path), case))


@dataclass(frozen=True)
class NamedPolicy:
    name: str
    policy: Policy
    used: PolicyUsed | None = None  # if it was trained in this study
    trained_on_case: bool = False
    is_for_other_data: bool = False

    @classmethod
    def of(cls, name: str, trained: TrainedPolicy) -> NamedPolicy:
        return cls(name, trained.run.policy, PolicyUsed.of(trained), trained_on_case=True)


def policy_from_file(
    context: Context, case: HydroCase, path: str, stages: int | None
) -> NamedPolicy:
    """A saved policy, whose horizon must be `stages` if that is given."""
    saved = saved_policy(context, case, path)
    if (planned := saved.policy.stages) > case.known_stages or stages not in (None, planned):
        raise InputError(
            f"{path} is a policy for {planned} stages, not {stages or case.stages}. Run it over "
            "its own stages, or train another."
        )
    is_for_case = saved.is_for(case)
    return NamedPolicy(Path(path).stem, saved.policy, None, is_for_case, not is_for_case)
