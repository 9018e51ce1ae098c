"""What-ifs on generators."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import BusNumber, GridCase, Unit, grid_case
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
from tieline.grid.edits import ChangeGenerator
from tieline.grid.naming import find_generator

_MAXIMUM = (
    "(pmax | p maximum | maximum [active] [output | power | generation] | capacity |"
    " [mw | upper | output] limit | rating)"
)
_MINIMUM = (
    "(pmin | p minimum | minimum [active | stable] [output | power | generation]"
    " | must run [level])"
)
_COST = "[marginal | fuel | generation | energy | variable] (cost | price | bid | offer) [price]"
_SET_POINT = "(setpoint | schedule | target)"
_DEARER = "({cost_change_percent} (more expensive | dearer) | {-cost_change_percent} cheaper)"
_SETTINGS = {
    "p_max_mw": _MAXIMUM,
    "p_min_mw": _MINIMUM,
    "q_max_mvar": "(qmax | q maximum | maximum (reactive [power | output] | q) | (reactive"
    " | q) limit)",
    "q_min_mvar": "(qmin | q minimum | minimum (reactive [power | output] | q))",
    "cost_per_mwh": _COST,
    "vm_set_pu": f"([terminal] voltage [{_SET_POINT}] | vset | vsched | vref | vg"
    f" | scheduled voltage | v {_SET_POINT})",
    "p_mw": f"([active | mw] (output | dispatch | power) [{_SET_POINT}] | pg | [p"
    f" | mw] {_SET_POINT})",
}


def _of_unit(setting: str) -> str:
    return f"({setting} <generator> | <generator> {setting})"


@capability(
    "opf",
    changes=True,
    phrasings=[
        *edit_phrasings(
            [
                *(f"<set> {_of_unit(words)} <to> {{{name}}}" for name, words in _SETTINGS.items()),
                "(limit | cap | derate | restrict | uprate) <generator> [output] (<to>"
                " | at!) {p_max_mw}",
                *(f"{_of_unit(words)} [to | =] {{{name}}}" for name, words in _SETTINGS.items()),
                "(schedule | dispatch | set | put | run | increase | lower | decrease) <generator>"
                " (to | at!) {p_mw} mw | hold <generator> [voltage] {vm_set_pu} pu"
                " | hold {vm_set_pu} pu <generator> | set <generator> to {vm_set_pu} pu",
                "(make | price | offer | bid) <generator> [cost] {cost_per_mwh}",
                f"make <generator> {_DEARER}",
                "<generator> (<out> {in_service=false} | back [<in>] {in_service=true})",
                f"<raise> {_of_unit(_MAXIMUM)} by ({{p_max_change_mw}} | {{p_max_change_percent}})",
                f"(<lower> {_of_unit(_MAXIMUM)} | derate <generator>) by "
                "({-p_max_change_mw} | {-p_max_change_percent})",
                f"<raise> {_of_unit(_COST)} by {{cost_change_percent}}",
                f"<lower> {_of_unit(_COST)} by {{-cost_change_percent}}",
                f"double {_of_unit(_COST)} {{cost_change_percent=100}}",
                f"halve {_of_unit(_COST)} {{cost_change_percent=-50}}",
                "(<switch_off> | shut (down | off) | retire | decommit | mothball) <generator>"
                " [<out>] {in_service=false}",
                "(take | put | set | switch | turn | shut) <generator> (<out>"
                " | down) {in_service=false}",
                "(<switch_on> | restart) <generator> [<in>] {in_service=true}",
                "(put | bring | set | switch | turn) <generator> <in> {in_service=true}",
                *(
                    f"[<set>] {words} [to | =] {{{name}}} <generator>"
                    for name, words in _SETTINGS.items()
                ),
                f"give! <generator> ({{p_min_mw}} {_MINIMUM} | {{p_max_mw}} {_MAXIMUM})",
                "(add {p_max_change_mw} capacity to <generator>"
                " | uprate <generator> by {p_max_change_mw})",
                f"double {_of_unit(_MAXIMUM)} {{p_max_change_percent=100}}",
                f"halve {_of_unit(_MAXIMUM)} {{p_max_change_percent=-50}}",
                "(limit | cap | restrict) (output <generator> (to | at!) {p_max_mw} | <generator>"
                " (to | at!) {q_max_mvar} mvar)",
                "((put | bring | switch | turn) it! <in> | (<switch_on> | restart) it! [<in>])"
                " {in_service=true} {bus=@} {unit=@}",
                "(<switch_off> it! | (take | switch | turn) it! <out>) {in_service=false}"
                " {bus=@@} {unit=@@}",
                "make <generator> twice as expensive {cost_change_percent=100}",
                "(limit | cap | restrict) <generator> to maximum {p_max_mw} | (put | bring)"
                " <generator> back {in_service=true}",
                "(mark | flag | set) <generator> as <out> {in_service=false}",
                "give! <generator> ((another | extra | additional) {p_max_change_mw}"
                " | {p_max_change_mw} (more | extra)) capacity",
                "add (another | extra | additional) {p_max_change_mw} capacity [to] <generator>",
                "(limit | cap | restrict) <generator> (to | at!) {p_max_mw} maximum",
                "[<set>] ((q | reactive [power] | mvar) (range | limit) <generator> | <generator>"
                " (q | reactive [power] | mvar) (range | limit)) [to | =] {q_min_mvar} (to | . ."
                " | and | /) {q_max_mvar}",
            ],
            [
                *(f"{_of_unit(words)} [<is>] {{{name}}}" for name, words in _SETTINGS.items()),
                f"[fuel] <generator> [<is> | got | gets] {_DEARER}",
                f"{_of_unit(_COST)} <rises> [by] {{cost_change_percent}}",
                f"{_of_unit(_COST)} <falls> [by] {{-cost_change_percent}}",
                "<generator> [<is>] (remove | retired | retires | unavailable"
                " | <out>) {in_service=false}",
                "<generator> [<is>] (limited | derate | capped) (to | at!) {p_max_mw}",
                "<generator> (can | could) only (supply | produce | give | deliver | generate)"
                " ({p_max_mw} mw | {q_max_mvar} mvar)",
                "<generator> (cost | bid | offer | offered) {cost_per_mwh} | without <generator>"
                " {in_service=false}",
                f"{_of_unit(_COST)} [<is>] double {{cost_change_percent=100}}",
                f"{_of_unit(_COST)} [<is>] ({{cost_change_percent}} higher"
                " | {-cost_change_percent} lower)",
                "<generator> cost ({cost_change_percent} more | {-cost_change_percent} less)",
                "<generator> [<is>] (decommit | shut down | switch off) {in_service=false}",
            ],
        ),
        "<economic_loss> <generator>",
        "((economic | cost) (impact | effect) | cost) <generator> outage {keep=false}"
        " {in_service=false}",
    ],
    examples=[
        "Limit the generator at bus 2 to 40 MW",
        "Take the generator at bus 3 out of service",
        "Raise the cost of the generator at bus 1 by 20%",
    ],
)
def modify_generator(
    context: Context,
    bus: BusNumber,
    unit: Unit = None,
    in_service: bool | None = None,
    p_max_mw: float | None = None,
    p_max_change_mw: float | None = None,
    p_max_change_percent: Annotated[float | None, Field(ge=-100)] = None,
    p_min_mw: float | None = None,
    q_max_mvar: float | None = None,
    q_min_mvar: float | None = None,
    cost_per_mwh: Annotated[float | None, Field(description="In place of its cost curve.")] = None,
    cost_change_percent: Annotated[float | None, Field(ge=-100)] = None,
    p_mw: Annotated[float | None, Field(description="A set point, for the power flow.")] = None,
    vm_set_pu: Annotated[float | None, Field(ge=0.5, le=1.5, description="Likewise.")] = None,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Change a generator's status, limits, cost or set points, and show before and after."""
    one_of(p_max_mw=p_max_mw, p_max_change_mw=p_max_change_mw, percent=p_max_change_percent)
    one_of(cost_per_mwh=cost_per_mwh, cost_change_percent=cost_change_percent)
    network = grid_case(context, case)
    row = find_generator(network, bus, unit)
    if p_max_change_mw is not None or p_max_change_percent is not None:
        p_max_mw = network.generators.p_max_pu[row] * network.base_mva
        if not np.isfinite(p_max_mw):
            raise InputError(f"The generator at bus {bus} has no maximum to change. Set one in MW.")
        p_max_mw = p_max_mw * (1 + (p_max_change_percent or 0) / 100) + (p_max_change_mw or 0)
    edit = ChangeGenerator(
        bus=bus,
        unit=network.generators.unit[row],
        in_service=in_service,
        p_min_mw=p_min_mw,
        p_max_mw=p_max_mw,
        q_min_mvar=q_min_mvar,
        q_max_mvar=q_max_mvar,
        p_mw=p_mw,
        vm_set_pu=vm_set_pu,
        cost_per_mwh=cost_per_mwh,
        cost_factor=None if cost_change_percent is None else 1 + cost_change_percent / 100,
    )
    at_least_one(**edit.model_dump(exclude={"bus", "unit"}))
    set_points = p_mw is not None or vm_set_pu is not None
    assumption = (
        "An optimal power flow chooses its own set points, so this compares power flows. "
        "To hold the unit there in an optimal one, set its limits."
        if set_points and network.active_costs is not None
        else ""
    )
    return what_if(context, edit, keep, assumption, set_points)
