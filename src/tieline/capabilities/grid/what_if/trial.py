"""What every what-if does: solve, edit, solve again and compare."""

from typing import Annotated, Literal

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.flow_tables import GridState
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.power_flow import power_flow
from tieline.capabilities.grid.selection import GRID
from tieline.capabilities.registry import capability
from tieline.capabilities.study.compare import Comparison, comparison_fields
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.report.summary import Summary

Keep = Annotated[
    bool, Field(description="False only tries the edit, and leaves the study's network as it is.")
]


class WhatIf(Comparison):
    """An edit, with the solutions before and after it compared."""

    case_name: str
    edition: str
    edit: str
    kept: bool = Field(description="False if the study's network is as it was.")
    analysis: Literal["optimal power flow", "power flow"]
    assumption: str = Field(description="What was decided that the request left open.")
    objective_cost: float | None = Field(description="After the edit, per hour.")
    cut_off_mw: float = Field(description="Load that the edit parts from every generator.")

    def summarize(self, say: Summary) -> None:
        opening = "With {edit} in {case_name} ({edition}),"
        if self.has_no_solution:
            say.finding(f"{opening} the {{analysis}} has no solution ({{status}}).")
        elif self.before_status != self.status:
            say.finding(f"{opening} the {{analysis}} solves; before, it was {{before_status}}.")
        else:
            # Load that is not served costs nothing, which must not pass for a saving.
            cut_off = " {cut_off_mw} of load is cut off, and without it" * (self.cut_off_mw > 0)
            say.finding(f"{opening}{cut_off} {self.headline()}.")
        if self.assumption:
            say.text("{assumption}")
        self.show_details(say)
        if not self.kept:
            say.text("This was only tried: the study's network is as it was.")
        elif self.has_no_solution:
            say.text('The edit is in force; "undo" takes it back.')
        say.note("Before and after are the {analysis}s {before_result_id} and {after_result_id}.")


def solution(context: Context, network: Network, set_points: bool = False) -> GridState:
    """The optimal power flow if there are costs and the set points are not what is asked about."""
    if network.active_costs is None or set_points:
        return power_flow(context, network)
    return optimal_flow(context, network)


def what_if(
    context: Context,
    edit: Edit[Network],
    keep: bool,
    assumption: str = "",
    set_points: bool = False,
) -> WhatIf:
    network = context.current(GRID)
    edited = context.edit(GRID, edit) if keep else edit.apply(network)
    before, after = solution(context, network, set_points), solution(context, edited, set_points)
    return _compared(context, before, after, edit.describe(network), keep, assumption)


def _compared(
    context: Context, before: GridState, after: GridState, edit: str, kept: bool, assumption: str
) -> WhatIf:
    optimal = hasattr(after, "objective_cost")
    # A power flow's violations, or why there is no solution, are in the solution's own words.
    if before.has_no_solution or after.has_no_solution or not optimal:
        context.companions.append(after)
    return WhatIf(
        **comparison_fields(before, after),
        case_name=after.case_name,
        edition=after.edition,
        edit=edit,
        kept=kept,
        analysis="optimal power flow" if optimal else "power flow",
        assumption=assumption,
        objective_cost=getattr(after, "objective_cost", None),
        cut_off_mw=max(0.0, after.lost_load_mw - before.lost_load_mw),
    )


def one_of(**given: object) -> None:
    """Refuse arguments that contradict each other."""
    if len(named := [name for name, value in given.items() if value is not None]) > 1:
        raise InputError(f"Give only one of {' and '.join(named)}.")


def at_least_one(**given: object) -> None:
    if all(value is None for value in given.values()):
        raise InputError(f"Say what to change: give one of {', '.join(given)}.")


@capability(
    "opf",
    phrasings=[
        "(compare | how does compare) [result | solution | cost] (with | to | against | versus) "
        "(original | unedited | base | unmodified | initial) [case | solution]",
        "[total | overall | combined] (impact | effect) [all] (edits | changes) [so far]",
        "(difference | different | change | changed) (from | versus | since) (original | unedited"
        " | base) [case]",
        "[<figure>] versus (original | unedited | base) [case]",
    ],
    examples=["Compare with the original case"],
)
def compare_with_unedited_case(context: Context) -> WhatIf:
    """Compare the edited network with the case as it was read: the effect of all edits together."""
    network, log = context.current(GRID), context.study.states.log(GRID)
    if len(log) == 1:
        raise InputError(f"{network.name} has no edits, so there is nothing to compare.")
    before = solution(context, context.study.states.held(GRID, log[0].id).case)
    edits = log[1].description if len(log) == 2 else "all the edits"
    return _compared(context, before, solution(context, network), edits, True, "")
