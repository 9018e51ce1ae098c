"""Setting cuts, the only way to change how the blind case is operated."""

from typing import Annotated

from pydantic import ConfigDict, Field

from tieline.capabilities.blind.state import BlindResult, change_policy, cut_count, loaded
from tieline.capabilities.blind.trials import StageNumber
from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Record
from tieline.hydro.policy import with_cuts
from tieline.report.summary import Summary

Intercepts = Annotated[list[float], Field(description="One for each cut, in the case's currency.")]
Coefficients = Annotated[
    list[list[float]],
    Field(
        description="For each cut a list, in currency per MWh stored and in the order of "
        "load_hydro_case's reservoirs."
    ),
]


class StageCuts(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    stage: StageNumber
    intercepts: Intercepts
    coefficients_per_mwh: Coefficients


class BlindCuts(BlindResult):
    """The cuts were set."""

    stages: list[int] = Field(description="Those whose cuts were replaced.")
    cut_count: int = Field(description="That these stages have now.")
    total_cut_count: int = Field(description="Of all stages.")

    def summarize(self, say: Summary) -> None:
        say.finding("Cuts of stage {stages}: {cut_count}. Cuts in all: {total_cut_count}.")


@capability("blind", changes=True)
def set_cuts(
    context: Context,
    stage: StageNumber,
    intercepts: Intercepts,
    coefficients_per_mwh: Coefficients,
) -> BlindCuts:
    """Replace all cuts of one stage. Empty lists clear them.

    A stage minimises its own cost plus the discount times the largest of its cuts,
    intercept + sum(coefficient × 1000 × storage_gwh at the stage's end), or zero if it has none.
    A negative coefficient gives water a positive value. The last stage takes no cuts, and credits
    the final value.
    """
    now = loaded(context)
    policy = with_cuts(now.policy, stage - 1, intercepts, coefficients_per_mwh)
    change_policy(context, now, policy)
    return BlindCuts(stages=[stage], cut_count=len(intercepts), total_cut_count=cut_count(policy))


@capability("batch", changes=True)
def set_cuts_batch(
    context: Context,
    cuts: Annotated[list[StageCuts], Field(min_length=1, description="One entry a stage.")],
) -> BlindCuts:
    """Replace the cuts of several stages, each as set_cuts does. If one is refused, all are."""
    now = loaded(context)
    policy, stages = now.policy, list[int]()
    for entry in cuts:
        if entry.stage in stages:
            raise InputError(f"Stage {entry.stage} comes twice. Give all its cuts in one entry.")
        try:
            policy = with_cuts(
                policy, entry.stage - 1, entry.intercepts, entry.coefficients_per_mwh
            )
        except InputError as error:
            raise InputError(f"In the entry for stage {entry.stage}: {error}") from None
        stages.append(entry.stage)
    change_policy(context, now, policy)
    count = sum(len(entry.intercepts) for entry in cuts)
    return BlindCuts(stages=stages, cut_count=count, total_cut_count=cut_count(policy))
