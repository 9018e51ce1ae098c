"""The what-ifs of a hydrothermal case. Each change holds for the whole horizon."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro.phrases import HYDRO
from tieline.capabilities.hydro.selection import HydroCaseName, ReservoirName
from tieline.capabilities.hydro.what_if import HydroWhatIf, Keep, what_if
from tieline.capabilities.registry import capability
from tieline.capabilities.vocabulary import edit_phrasings
from tieline.common.errors import InputError
from tieline.hydro.edits import (
    AddThermal,
    Change,
    ChangeDemand,
    ChangeLink,
    ChangeThermal,
    ScaleInflows,
    SetInitialStorage,
)
from tieline.hydro.limits import MAX_MAGNITUDE

Percent = Annotated[float, Field(ge=-100, description="10 adds a tenth; -20 takes off a fifth.")]
Amount = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]


def _commands(thing: str, *slots: str) -> list[str]:
    """Raising and lowering something by an amount, which fills one of the slots."""
    return [
        f"(<{verb}> {thing} {by} | {thing} {signed}) {{{sign}{slot}}}"
        for verb, signed, sign in (
            ("raise", "(plus | up [by])", ""),
            ("lower", "(minus | down [by])", "-"),
        )
        for slot in slots
        for by in ["[by]" if slot.endswith("percent") else "by"]
    ]


def _suppositions(thing: str, *slots: str) -> list[str]:
    ways = (
        ("<rises>", "(higher | more | larger | wetter)", ""),
        ("<falls>", "(lower | less | smaller | drier)", "-"),
    )
    return [
        f"{thing} ({verb} [by] {amount} | [<is>] {amount} {word} | [<is>] {word} by {amount})"
        f" | [(i | we) (have | had | get)] {amount} {word} {thing}"
        f" | {thing} {'minus' if sign else 'plus'} {amount}"
        for verb, word, sign in ways
        for amount in (f"{{{sign}{slot}}}" for slot in slots)
    ]


_NORMAL = "(normal | average | mean | historical | history)"
_INFLOWS = "([all] [water] inflow [[to | into] [reservoir] {reservoir}] | {reservoir} inflow)"


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            *_commands(_INFLOWS, "change_percent"),
            f"scale {_INFLOWS} (up [by] {{change_percent}} | down [by] {{-change_percent}})",
            f"halve {_INFLOWS} {{change_percent=-50}} | double {_INFLOWS} {{change_percent=100}}",
            f"(scale | <set>) {_INFLOWS} to {{to_percent}} [{_NORMAL}]",
            f"(scale | multiply) {_INFLOWS} by {{factor}} | {_INFLOWS} (x | *) {{factor}}",
            f"cut {_INFLOWS} in! half {{change_percent=-50}}",
        ],
        [
            *_suppositions(_INFLOWS, "change_percent"),
            f"{_INFLOWS} [<is>] halve {{change_percent=-50}}",
            f"{_INFLOWS} [<is>] [only] {{to_percent}} {_NORMAL}",
            f"{{-change_percent}} (drier | less water | (drop | reduction | cut) {_INFLOWS})"
            " | {change_percent} wetter",
            f"[(drought | dry year) [with]] {_INFLOWS} [<is>] ({{-change_percent}}"
            f" (below {_NORMAL} | lower) | {{change_percent}} above {_NORMAL})",
            f"(drought | dry (year | spell)) [with] ({_INFLOWS} <falls> [by]"
            f" {{-change_percent}} | {{-change_percent}} (less | lower) {_INFLOWS})",
        ],
    ),
    options=["in! [reservoir] {reservoir}"],
    examples=["What if inflows are 20% lower"],
)
def scale_inflows(
    context: Context,
    change_percent: Percent | None = None,
    to_percent: Annotated[Amount | None, Field(description="Of what they are.")] = None,
    factor: Amount | None = None,
    reservoir: ReservoirName = None,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Scale the inflows of all scenarios and stages, train again, and show before and after."""
    if [change_percent, to_percent, factor].count(None) != 2:
        raise InputError("Give one of change_percent, to_percent and factor.")
    if change_percent is None:
        change_percent = (100 * (factor or 0) if to_percent is None else to_percent) - 100
    return what_if(context, case, ScaleInflows(reservoir=reservoir, percent=change_percent), keep)


_DEMAND = f"([all | total | {HYDRO}] demand [[area] {{area}}] | {{area}} demand)"


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            *_commands(_DEMAND, "change_percent", "change_mw"),
            f"<set> {_DEMAND} (to | =) {{demand_mw}}",
            "add {change_mw} [extra | more] demand [to] [area] {area}",
        ],
        [*_suppositions(_DEMAND, "change_percent", "change_mw"), f"{_DEMAND} <is> {{demand_mw}}"],
    ),
    options=["in! [area] {area}", "(every | each | all) (month | area)"],
    examples=["Increase the demand in SUL by 10%"],
)
def change_area_demand(
    context: Context,
    area: Annotated[str | None, Field(description="Default: all, by a percentage.")] = None,
    change_percent: Percent | None = None,
    change_mw: float | None = None,
    demand_mw: Amount | None = None,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Change the demand of a hydrothermal area, train again, and show before and after."""
    change = Change(to=demand_mw, by=change_mw, percent=change_percent)
    return what_if(context, case, ChangeDemand(area=area, change=change), keep)


_LEVEL = "((initial | starting | opening) [reservoir] (storage | level | volume) | storage)"
_STORAGE = f"({_LEVEL} [[reservoir] {{reservoir}} | all reservoirs] | {{reservoir}} {_LEVEL})"
_FULL = (
    "({full_percent} [full | capacity | storage] | {storage_gwh} | half full {full_percent=50}"
    " | full {full_percent=100} | empty {full_percent=0})"
)


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"<set> {_STORAGE} (to | =) {_FULL}",
            *_commands(_STORAGE, "change_percent", "change_gwh"),
            f"start [with] ([all] reservoirs | [reservoir] {{reservoir}}) [with] {_FULL}",
            f"start with {_FULL} reservoirs",
        ],
        [
            f"{_STORAGE} [<is>] [only] {_FULL}",
            f"([all] reservoirs | [reservoir] {{reservoir}} [reservoir]) (start | begin) [year]"
            f" [with] [only] {_FULL}",
            *_suppositions(_STORAGE, "change_percent", "change_gwh"),
        ],
    ),
    examples=["Set the initial storage of SECO to 30%"],
)
def set_initial_storage(
    context: Context,
    reservoir: ReservoirName = None,
    full_percent: Annotated[float | None, Field(ge=0, le=100, description="Of capacity.")] = None,
    storage_gwh: Amount | None = None,
    change_percent: Percent | None = None,
    change_gwh: float | None = None,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Change the storage that reservoirs start with, train again, and show before and after."""
    change = Change(to=storage_gwh, by=change_gwh, percent=change_percent)
    edit = SetInitialStorage(reservoir=reservoir, full_percent=full_percent, change=change)
    return what_if(context, case, edit, keep)


_KIND = "(thermal [block | plant | unit | generation] | block | plant)"
_BLOCK = f"([{_KIND}] {{thermal}} [{_KIND}])"
_CAPACITY = f"((capacity | maximum [output] | limit) {_BLOCK} | {_BLOCK} [capacity | maximum])"
_COST = f"([fuel] (cost | price) {_BLOCK} | {_BLOCK} [fuel] (cost | price))"


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"(<set> | limit) {_CAPACITY} (to | =) {{max_mw}}",
            *_commands(_CAPACITY, "change_percent", "change_mw"),
            f"<set> {_COST} (to | =) {{cost_per_mwh}}",
            *_commands(_COST, "cost_change_percent", "cost_change_per_mwh"),
            f"double {_COST} {{cost_change_percent=100}}",
            f"<set> (must run | minimum) [output] {_BLOCK} (to | =) {{min_mw}}",
            f"(<switch_off> | retire | lose | trip) {_BLOCK} {{max_mw=0}}",
            f"take {_BLOCK} <out> {{max_mw=0}}",
            f"(derate | cap | restrict) {_BLOCK} (to | at!) {{max_mw}}",
            f"make {_BLOCK} ({{cost_change_percent}} more expensive"
            " | {-cost_change_percent} cheaper)",
        ],
        [
            f"{_BLOCK} ([<is>] (<out> | unavailable | retired | removed) | <fails>) {{max_mw=0}}",
            f"{_COST} [<is> | (<rises> | <falls>) to] {{cost_per_mwh}}",
            f"{_COST} (doubles | doubled) {{cost_change_percent=100}}",
            *_suppositions(_COST, "cost_change_percent", "cost_change_per_mwh"),
            f"{{change_mw}} more {_BLOCK}",
            f"{_BLOCK} [<is>] (derate | limit | capped) (to | at!) {{max_mw}}",
            f"{_BLOCK} [<is>] at! {{cost_per_mwh}} (/ | per) mwh | without {_BLOCK} {{max_mw=0}}",
        ],
    ),
    examples=["Set the cost of SECO-T3 to 800 $/MWh", "What if SECO-T1 is out of service"],
)
def change_thermal_block(
    context: Context,
    thermal: Annotated[str, Field(description="The block's name.")],
    max_mw: Annotated[Amount | None, Field(description="0 takes it out of service.")] = None,
    change_mw: float | None = None,
    change_percent: Percent | None = None,
    min_mw: Annotated[Amount | None, Field(description="Must run.")] = None,
    cost_per_mwh: Amount | None = None,
    cost_change_per_mwh: float | None = None,
    cost_change_percent: Percent | None = None,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Change a thermal block of a hydrothermal case, train again, and show before and after."""
    capacity = Change(to=max_mw, by=change_mw, percent=change_percent)
    cost = Change(to=cost_per_mwh, by=cost_change_per_mwh, percent=cost_change_percent)
    edit = ChangeThermal(name=thermal, capacity=capacity, cost=cost, min_mw=min_mw)
    return what_if(context, case, edit, keep)


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"<add> [new] ({{max_mw}} {_KIND} [capacity] | {_KIND} [with] {{max_mw}})"
            " ([to] [area] {area} [with] [cost | costing] {cost_per_mwh}"
            " | [with] [cost | costing] {cost_per_mwh} [to] [area] {area})"
        ]
    ),
    examples=["Add a 2000 MW thermal block in SUL at 200 $/MWh"],
)
def add_thermal_block(
    context: Context,
    area: str,
    max_mw: Amount,
    cost_per_mwh: Amount,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Add a thermal block to a hydrothermal area, train again, and show before and after."""
    edit = AddThermal(area=area, max_mw=max_mw, cost_per_mwh=cost_per_mwh)
    return what_if(context, case, edit, keep)


_ENDS = (
    "([from] {from_area} (to | ,! {both_ways=true}) {to_area}"
    " | between {from_area} and {to_area} {both_ways=true})"
)
_WAY = (
    "(link | interconnection | interconnector | exchange | transfer | interchange | export"
    " | intertie | transmission)"
)
_LINK = (
    f"([capacity | limit] {_WAY} [capacity | limit] {_ENDS} | {_ENDS} ({_WAY} [capacity"
    f" | limit] | capacity | limit))"
)
BothWays = Annotated[bool, Field(description="The opposite direction too.")]


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"(<set> | limit) {_LINK} (to | =) {{max_mw}}",
            *_commands(_LINK, "change_percent", "change_mw"),
            f"double {_LINK} {{change_percent=100}} | halve {_LINK} {{change_percent=-50}}",
            f"(<switch_off> | lose | trip | open) {_LINK} {{max_mw=0}}",
            f"take {_LINK} <out> {{max_mw=0}}",
            f"(cut | decrease) {_LINK} (by | in!) half {{change_percent=-50}}",
        ],
        [
            f"{_LINK} ([<is>] (<out> | unavailable | removed) | <fails>) {{max_mw=0}}",
            f"{_LINK} [<is>] [limited to] {{max_mw}}",
            f"{_LINK} [<is>] (double {{change_percent=100}} | halve {{change_percent=-50}})",
            *_suppositions(_LINK, "change_percent", "change_mw"),
        ],
    ),
    examples=["Set the link from N to SECO to 8000 MW"],
)
def change_area_link(
    context: Context,
    from_area: str,
    to_area: str,
    max_mw: Annotated[Amount | None, Field(description="0 takes it out of service.")] = None,
    change_mw: float | None = None,
    change_percent: Percent | None = None,
    both_ways: BothWays = False,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Change the capacity of a link between hydrothermal areas, and show before and after."""
    change = Change(to=max_mw, by=change_mw, percent=change_percent)
    edit = ChangeLink(from_area=from_area, to_area=to_area, both_ways=both_ways, change=change)
    return what_if(context, case, edit, keep)


@capability(
    "hydro",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"<add> [new] ({{max_mw}} {_WAY} {_ENDS}"
            f" | {_WAY} ({{max_mw}} {_ENDS} | {_ENDS} [with] {{max_mw}}))"
        ]
    ),
    examples=["Add a 3000 MW link from SECO to NE"],
)
def add_area_link(
    context: Context,
    from_area: str,
    to_area: str,
    max_mw: Amount,
    both_ways: BothWays = False,
    keep: Keep = True,
    case: HydroCaseName = None,
) -> HydroWhatIf:
    """Add a link, free to use, between hydrothermal areas, and show before and after."""
    ends = {"from_area": from_area, "to_area": to_area}
    edit = ChangeLink(**ends, both_ways=both_ways, change=Change(to=max_mw), is_new=True)
    return what_if(context, case, edit, keep)
