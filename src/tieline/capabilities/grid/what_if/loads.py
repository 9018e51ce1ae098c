"""What-ifs on loads."""

from typing import Annotated, Literal

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import BusNumber, GridCase, grid_case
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
from tieline.grid.edits import ScaleLoads, SetLoad, area_buses
from tieline.grid.naming import find_bus
from tieline.grid.network import Network

Percent = Annotated[float | None, Field(ge=-100, description="10 adds a tenth; -10 takes it off.")]
Part = Annotated[
    Literal["both", "active", "reactive"],
    Field(description="What a change in MW or percent applies to. Both keeps the power factor."),
]

_PART = (
    "[(active | real) [power] [only {part=active}] | (reactive [power] | q | mvar) {part=reactive}]"
)
_LOAD = (
    f"({_PART} [mw] load <bus> | <bus> {_PART} (load | customer | pd)"
    " | load at! {bus} | [load] (p | pd) <bus>)"
)
_Q_LOAD = "((reactive [power] [load] | (q | qd | mvar) [load]) <bus> | <bus> (reactive load | q))"
_LOADS = (
    f"((all | every | each | total | overall | whole | system!) [bus] {_PART} load"
    f" | [all] {_PART} load (everywhere | (all | every) bus) | everywhere {_PART} load"
    f" | [all] {_PART} load area {{area}} | area {{area}} {_PART} load | {_PART} load)"
)
_MORE, _LESS = "({change_mw} | {change_percent})", "({-change_mw} | {-change_percent})"
_PART_OPTIONS = [
    "([active | real] power | p | mw) only {part=active}",
    "[and] (keep | keeping | leave | leaving | with | hold)"
    " ((p | mw | active [power | load]) {part=reactive} | (q | mvar"
    " | reactive [power | load]) {part=active}) (constant | unchanged | fixed | same | alone"
    " | as is!)",
    "[keep | keeping | with] (constant | same) (power factor | pf)",
    "(keep | keeping) (power factor | pf) [constant | unchanged | same]",
    "(spread | distribute) (pro rata | proportionally) [(over | across) all (load"
    " | bus)] | pro rata | proportionally | uniformly",
]


def _by(load: str, direction: str, sign: str) -> str:
    amount, way = (_LESS, "down") if sign else (_MORE, "up")
    return (
        f"<{direction}> {load} [{way}] (by [another | further] {amount} | {{{sign}change_percent}})"
        f" | (bring | turn | take | move | push | ramp) {load} {way} [by] {amount}"
        f" | <{direction}> by {amount} {load}"
    )


def _moves(load: str) -> list[str]:
    return [
        f"{load} (<rises> [by] {_MORE} | [<is>] {_MORE} (higher | more | larger))",
        f"{load} (<falls> [by] {_LESS} | [<is>] {_LESS} (lower | less | smaller))",
        f"{{change_percent}} (more | extra | higher) {load} | {{-change_percent}} less {load}",
    ]


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"<set> ({_LOAD} | <bus>) (<to> [p [=]] | p [=]) {{p_mw}} [[and | with | /]"
            f" [q [to | =]] {{q_mvar}}]",
            f"<set> {_Q_LOAD} (to | =) {{q_mvar}}",
            _by(_LOAD, "raise", ""),
            _by(_LOAD, "lower", "-"),
            f"<raise> {_Q_LOAD} by {{change_mvar}} | <lower> {_Q_LOAD} by {{-change_mvar}}",
            "(add | connect | put | place) [extra | another | additional] [load] {change_mw} "
            "[[and | /] {change_mvar}] [extra | more | additional] [load | customer | data"
            " (center | centre)] [to] (<bus> | load <bus>)",
            "(shed | curtail | drop | remove | cut | subtract | take) ({-change_mw}"
            " | {-change_percent}) [load]"
            " [from] <bus>",
            f"double {_LOAD} {{change_percent=100}} | halve {_LOAD} {{change_percent=-50}}",
            f"(remove | drop | shed | zero [out]) [all] {_LOAD} {{p_mw=0}} {{q_mvar=0}}",
            f"({_LOAD} | <bus>) (to | =) {{p_mw}} [[and | /] {{q_mvar}}] | {_Q_LOAD} (to"
            f" | =) {{q_mvar}}",
            f"(put | make | set) ({_LOAD} | <bus>) {{p_mw}} [[and | /] {{q_mvar}}] [load]",
            f"({_LOAD} | <bus>) ((plus | up [by]) {_MORE} | (minus | down [by]) {_LESS})",
            "(<raise> <bus> by {change_mw} | <lower> <bus> by {-change_mw})",
            f"(knock | take | shave) {_LESS} off ({_LOAD} | <bus>)",
            f"({_LOAD} | <bus>) (should | must | needs to) [draw | take | consume] {{p_mw}}"
            " [[and | /] {q_mvar}]",
            f"give! ({_LOAD} | <bus>) ({{change_mw}} more | {{-change_mw}} less) [load]",
            "(plus {change_mw} | minus {-change_mw}) [load] <bus> | {change_mw} more load <bus>",
            f"scale {_LOAD} (by | up [by]) {{change_percent}} | add {{change_percent}} to {_LOAD}",
            "add {change_mvar} [reactive] load [to] <bus>",
            "<bus> (need | get | gain) (another | extra | additional) {change_mw}",
            "[<set>] <bus> [load] [to] (p | pd) (to | =) {p_mw} [[and] (q | qd) (to | =) {q_mvar}]",
            "[<set>] [load] (p | pd) (to | =) {p_mw} [[and] (q | qd) (to | =) {q_mvar}] <bus>",
            "[<set>] <bus> [load] qd (to | =) {q_mvar} [[and] (p | pd) (to | =) {p_mw}]",
        ],
        [
            f"{_LOAD} [<is> | (<rises> | <falls>) to] {{p_mw}} [and {{q_mvar}}]",
            f"{_LOAD} (doubles | doubled) {{change_percent=100}}",
            *_moves(_LOAD),
            "[add] (new | extra | additional | another) {change_mw} [[and | /] {change_mvar}]"
            " [load]"
            " <bus> | {change_mw} ((more | extra) [load] | load added) <bus>",
            "<bus> ((had | has | draws | drew | took | consume) {p_mw} [load]"
            " | <rises> [by] {change_mw} mw | <rises> by {change_mw})",
            f"({_LOAD} | <bus>) (plus {_MORE} | minus {_LESS})",
            "{change_mw} (load | data (center | centre)) (connect | added) [to] <bus>",
            "(new | extra | additional) {change_mw} data (center | centre) <bus>",
            f"{{change_percent}} (increase | rise | growth) {_LOAD} | {{-change_percent}}"
            f" (drop | decrease | reduction) {_LOAD}",
            "<bus> (had | has) no load {p_mw=0} {q_mvar=0}",
        ],
    ),
    options=_PART_OPTIONS,
    examples=[
        "Increase the load for bus 10 to 50MW",
        "Add 15 MW of load at bus 3",
        "What if the load at bus 4 rises by 20%",
        "Set the reactive load at bus 9 to 30 Mvar",
    ],
)
def modify_bus_load(
    context: Context,
    bus: BusNumber,
    p_mw: Annotated[float | None, Field(description="The new active load.")] = None,
    q_mvar: Annotated[float | None, Field(description="The new reactive load.")] = None,
    change_mw: Annotated[float | None, Field(description="Added to the active load.")] = None,
    change_mvar: float | None = None,
    change_percent: Percent = None,
    part: Part = "both",
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Set, raise or scale the load at one bus, solve again, and show before and after.

    P changed alone keeps the load's power factor; a new load has no Q.
    """
    at_least_one(
        p_mw=p_mw,
        q_mvar=q_mvar,
        change_mw=change_mw,
        change_mvar=change_mvar,
        change_percent=change_percent,
    )
    one_of(p_mw=p_mw, change_mw=change_mw, change_percent=change_percent)
    one_of(q_mvar=q_mvar, change_mvar=change_mvar, change_percent=change_percent)
    network = grid_case(context, case)
    old_mw, old_mvar = bus_load(network, bus)
    if change_percent is not None:
        if not (old_mw or old_mvar):
            raise InputError(f"Bus {bus} has no load to scale. Give an amount in MW.")
        factor = 1 + change_percent / 100
        p_mw = old_mw * factor if part != "reactive" else None
        q_mvar = old_mvar * factor if part == "reactive" else None
    elif part == "reactive" and (p_mw, change_mw) != (None, None):
        raise InputError("A reactive load is given in Mvar: use q_mvar or change_mvar.")
    if change_mw is not None:
        p_mw = old_mw + change_mw
        if p_mw < 0 <= old_mw:
            raise InputError(
                f"Bus {bus} has only {old_mw:g} MW of load. To make it export, set a negative load."
            )
    if change_mvar is not None:
        q_mvar = old_mvar + change_mvar
    edit, assumption = load_edit(network, bus, p_mw, q_mvar, keeps_factor=part == "both")
    return what_if(context, edit, keep, assumption)


def bus_load(network: Network, bus: int) -> tuple[float, float]:
    row, buses = find_bus(network, bus), network.buses
    return buses.p_load_pu[row] * network.base_mva, buses.q_load_pu[row] * network.base_mva


def load_edit(
    network: Network, bus: int, p_mw: float | None, q_mvar: float | None, keeps_factor: bool = True
) -> tuple[SetLoad, str]:
    """The edit with what was not given filled in, and a sentence that says how."""
    old_mw, old_mvar = bus_load(network, bus)
    said = f"It was {old_mw:,.6g} MW and {old_mvar:,.6g} Mvar"
    if q_mvar is None and p_mw is not None:
        if not (old_mw or old_mvar):
            said = "The bus had no load, so the new one has no Q"
        elif old_mw and keeps_factor:
            q_mvar, said = old_mvar * p_mw / old_mw, f"{said}; Q follows at the same power factor"
        else:
            said += "; Q is unchanged"
    edit = SetLoad(
        bus=bus,
        p_mw=old_mw if p_mw is None else p_mw,
        q_mvar=old_mvar if q_mvar is None else q_mvar,
    )
    return edit, f"{said}."


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            _by(_LOADS, "raise", ""),
            _by(_LOADS, "lower", "-"),
            f"scale {_LOADS} (by | up [by]) {{change_percent}}",
            f"scale {_LOADS} down [by] {{-change_percent}}",
            f"scale up {_LOADS} [by] {{change_percent}} | scale down {_LOADS}"
            f" [by] {{-change_percent}}",
            f"(scale | multiply) {_LOADS} (by | to | x) [factor] {{factor}} [x | times]",
            f"{_LOADS} ((plus | up [by]) {_MORE} | (minus | down [by]) {_LESS} | (x"
            f" | *) {{factor}})",
            f"(apply | add) {{change_percent}} ({_LOADS} growth | to {_LOADS})",
            f"double {_LOADS} {{factor=2}} | halve {_LOADS} {{factor=0.5}}",
            f"(add {{change_mw}} to | (knock | take | shave) {_LESS} off) {_LOADS}",
            f"(scale | <set>) {_LOADS} [up | down] to {{to_percent}} [present | today"
            " | nominal | base] [level | value | load]",
            "[apply] load (scaling | scale) factor [=] {factor}"
            " | [apply] load growth {change_percent}",
            f"{_LOADS} (to | =) {{to_percent}} | <set> load (level | scaling) (to | =)"
            " {to_percent}",
        ],
        [
            *_moves(_LOADS),
            f"{{change_percent}} {_LOADS} (growth | increase) | {_LOADS} [<is>] {{to_percent}}",
            f"{_LOADS} (plus {_MORE} | minus {_LESS} | [<is>] double {{factor=2}})",
            f"{{change_percent}} (growth | increase | rise) {_LOADS} | {{-change_percent}}"
            f" (drop | decrease | fall | reduction) {_LOADS}",
            "{to_percent} load [level]",
        ],
    ),
    options=[*_PART_OPTIONS, "everywhere"],
    examples=["Increase all loads by 5%", "Scale the loads in area 1 by 0.9"],
)
def scale_loads(
    context: Context,
    change_percent: Percent = None,
    factor: Annotated[float | None, Field(ge=0)] = None,
    to_percent: Annotated[float | None, Field(ge=0, description="Of the present load.")] = None,
    change_mw: Annotated[float | None, Field(description="Shared in proportion.")] = None,
    area: Annotated[int | None, Field(ge=0, lt=2**62, description="Default: all loads.")] = None,
    part: Part = "both",
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Scale all loads or those of one area, solve again, and show before and after."""
    amounts = {
        "change_percent": change_percent,
        "factor": factor,
        "to_percent": to_percent,
        "change_mw": change_mw,
    }
    at_least_one(**amounts)
    one_of(**amounts)
    network = grid_case(context, case)
    if change_mw is not None:
        total_mw = network.buses.p_load_pu[area_buses(network, area)].sum() * network.base_mva
        if total_mw <= 0 or total_mw + change_mw < 0 or part == "reactive":
            raise InputError(
                f"{change_mw:g} MW cannot be shared over {total_mw:g} MW. Use percent."
            )
        factor = 1 + change_mw / total_mw
    elif factor is None:
        factor = (100 + (change_percent or 0) if to_percent is None else to_percent) / 100
    edit = ScaleLoads(
        area=area,
        p_factor=1 if part == "reactive" else factor,
        q_factor=1 if part == "active" else factor,
    )
    said = {"both": "Q follows at the same power factor.", "active": "Q is unchanged."}
    return what_if(context, edit, keep, said.get(part, "P is unchanged."))
