"""What-ifs on lines and transformers."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import BusNumber, Circuit, GridCase, grid_case
from tieline.capabilities.grid.what_if.trial import (
    Keep,
    WhatIf,
    at_least_one,
    one_of,
    what_if,
)
from tieline.capabilities.registry import capability
from tieline.capabilities.vocabulary import edit_phrasings
from tieline.common.errors import InputError
from tieline.grid.additions import AddCircuit
from tieline.grid.edits import ChangeBranch
from tieline.grid.naming import branch_names, find_branches


def _of_branch(setting: str) -> str:
    return f"({setting} <branch> | <branch> {setting})"


_RATING_WORDS = "([thermal | mva | flow | line] (rating | limit | capacity) | rate a! | ratea)"
_MVA = "{rating_mva} [mw]"
_RATING = _of_branch(_RATING_WORDS)
_TAP = _of_branch("([transformer] tap [ratio | setting | position] | [turns] ratio)")
_SHIFT = _of_branch("(phase shift | shift) [angle]")


@capability(
    "opf",
    changes=True,
    phrasings=[
        *edit_phrasings(
            [
                "(<switch_off> | open | drop) (<branch> | it! {from_bus=@@} {to_bus=@@}) [<out>]"
                " {in_service=false}",
                "(take | put | set | switch | turn | mark | knock | pull) (<branch>"
                " | it! {from_bus=@@} {to_bus=@@}) <out> {in_service=false}",
                "(<switch_on> | close | reclose) <branch> [<in>] {in_service=true}",
                "[put | bring | set | switch | turn] <branch> <in> {in_service=true}",
                "((put | bring | switch | turn) it! <in> | (<switch_on> | close"
                " | reclose) it! [<in>]) {in_service=true} {from_bus=@} {to_bus=@}",
                "<branch> (out service | oos | offline) {in_service=false}",
                f"[<set>] {_RATING} [<to>] {_MVA}",
                "(uprate | derate | rerate | limit | cap | rate | restrict) <branch> [flow] (to"
                f" | at!) {_MVA}",
                f"give! <branch> ({_RATING_WORDS} {_MVA} | {_MVA} {_RATING_WORDS})",
                f"((<raise> {_RATING} | uprate <branch>) by | {_RATING} (plus | up [by]))"
                " ({rating_change_mva} | {rating_change_percent})",
                f"((<lower> {_RATING} | derate <branch>) by | {_RATING} (minus | down [by]))"
                " ({-rating_change_mva} | {-rating_change_percent})",
                f"double {_RATING} {{rating_change_percent=100}}",
                f"halve {_RATING} {{rating_change_percent=-50}}",
                f"(remove | lift | ignore) {_RATING} {{rating_mva=0}}",
                f"[<set>] {_TAP} [<to>] {{tap_ratio}} [pu]",
                f"[<set>] {_SHIFT} [to | =] {{shift_deg}}",
                "open breaker <branch> {in_service=false} | (outage | trip)"
                " <branch> for! (maintenance | repair) {in_service=false}",
                f"(relax | loosen) {_RATING} (by ({{rating_change_mva}}"
                f" | {{rating_change_percent}}) | <to> {_MVA})",
                "(mark | flag | set) <branch> as <out> {in_service=false}",
            ],
            [
                "<branch> [<is>] (remove | open | taken <out> | switch out | <out> | unavailable)"
                " {in_service=false}",
                "without <branch> {in_service=false}",
                f"({_RATING} [<is>] | <branch> [<is>] (rated | uprate | derate | limit)"
                f" [to]) {_MVA}",
                f"{_RATING} (<rises> [by] {{rating_change_percent}}"
                " | [<is>] double {rating_change_percent=100}"
                " | [<is>] halve {rating_change_percent=-50})",
                f"{_TAP} [<is>] {{tap_ratio}} | <branch> [nominal] (ratio | tap) {{tap_ratio}}",
                f"<branch> (had | has) ({_MVA} {_RATING_WORDS} | {_RATING_WORDS} {_MVA})",
            ],
        ),
        "<economic_loss> <branch>",
        "((economic | cost) (impact | effect) | cost) <branch> outage {keep=false}"
        " {in_service=false}",
    ],
    examples=[
        "Evaluate the economic impact of removing the line between buses 37 and 40",
        "Take line 2-4 out of service",
        "Set the rating of line 1-2 to 150 MVA",
        "Set the tap of transformer 4-7 to 1.0",
    ],
)
def modify_branch(
    context: Context,
    from_bus: BusNumber,
    to_bus: BusNumber,
    circuit: Circuit = None,
    in_service: bool | None = None,
    rating_mva: Annotated[float | None, Field(ge=0, description="Rating A; 0 for none.")] = None,
    rating_change_mva: float | None = None,
    rating_change_percent: float | None = None,
    tap_ratio: Annotated[float | None, Field(ge=0.5, le=2)] = None,
    shift_deg: Annotated[float | None, Field(ge=-180, le=180)] = None,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Remove or restore a line or transformer, or set its rating or tap; show before and after.

    The dispatch is optimised anew, so with keep=false this is a change's economic impact.
    """
    one_of(rating_mva=rating_mva, change_mva=rating_change_mva, percent=rating_change_percent)
    network = grid_case(context, case)
    row, branches = find_branches(network, from_bus, to_bus, circuit)[0], network.branches
    name, old_mva = branch_names(network)[row], branches.rate_a_pu[row] * network.base_mva
    if rating_change_mva is not None or rating_change_percent is not None:
        rating_mva = old_mva * (1 + (rating_change_percent or 0) / 100) + (rating_change_mva or 0)
        if not 0 < rating_mva < np.inf:
            has = f"is rated {old_mva:g} MVA" if np.isfinite(old_mva) else "has no rating"
            raise InputError(f"The {name} {has}, so that change gives none. Set one in MVA.")
    edit = ChangeBranch(
        from_bus=from_bus,
        to_bus=to_bus,
        circuit=branches.circuit[row],
        in_service=in_service,
        rating_mva=rating_mva,
        tap_ratio=tap_ratio,
        shift_deg=shift_deg,
    )
    at_least_one(**edit.model_dump(exclude={"from_bus", "to_bus", "circuit"}))
    said = []
    if in_service == branches.in_service[row]:
        said.append(f"It was {'in' if in_service else 'out of'} service already.")
    if rating_mva and np.isfinite(old_mva):
        said.append(f"It was rated {old_mva:,.6g} MVA; any emergency ratings move in proportion.")
    if tap_ratio is not None:
        said.append(f"The tap, at the first-named bus of {name}, was {branches.ratio[row]:.6g}.")
    return what_if(context, edit, keep, " ".join(said))


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            "<add> [new | identical] (second | parallel | another | extra | additional | 2 nd)+ "
            "(circuit | line | transformer) [to | with | alongside] <branch>",
            "<add> [identical] (circuit | line | transformer) (parallel (to | with)"
            " | alongside | next to) <branch>",
            "(second | parallel | another)+ (circuit | line | transformer) <branch>"
            " | parallel <branch>",
            "(duplicate | duplicating | twin | double [circuit]) <branch>",
            "<add> (second | another | parallel)+ <pair> (line | transformer | circuit)",
        ],
        [
            "(second | another) <pair> (line | transformer)",
            "<branch> [<is>] (double circuit | duplicate)",
        ],
    ),
    examples=["Add a parallel circuit to line 1-2"],
)
def add_parallel_circuit(
    context: Context,
    from_bus: BusNumber,
    to_bus: BusNumber,
    circuit: Circuit = None,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Build a copy of a line or transformer beside it, and show before and after."""
    grid_case(context, case)
    edit = AddCircuit(from_bus=from_bus, to_bus=to_bus, circuit=circuit)
    return what_if(context, edit, keep, "It has the impedance and ratings of the existing one.")
