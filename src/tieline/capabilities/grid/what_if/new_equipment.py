"""What-ifs that connect a new generator or build a new line."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import BusNumber, GridCase, grid_case
from tieline.capabilities.grid.what_if.trial import Keep, WhatIf, what_if
from tieline.capabilities.registry import capability
from tieline.capabilities.vocabulary import edit_phrasings
from tieline.common.errors import InputError
from tieline.grid.additions import AddGenerator, AddLine
from tieline.grid.naming import find_bus

NotNegative = Annotated[float, Field(ge=0, le=1e6)]

_POWER_FACTOR = 0.95
_PLANT = (
    "([gas | coal | thermal | diesel] (generator | unit | plant | generation) | peaker"
    " | (wind | solar | pv) [farm | park | plant | generation | generator] {cost_per_mwh=0})"
)
_PRICED = "[[with | and] [marginal] [cost | price] [=] {cost_per_mwh}]"
_NEW_PLANT = f"({{p_max_mw}} {_PLANT} | {_PLANT} {{p_max_mw}}) [to] <bus> {_PRICED}"


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"<add> {_NEW_PLANT}",
            f"<add> {_PLANT} [to] <bus> [with] [capacity] {{p_max_mw}} mw {_PRICED}",
        ],
        [f"new {_NEW_PLANT}"],
    ),
    options=["[and | with] [plus (or | /) (minus | -) | ±] {q_max_mvar} mvar"],
    examples=["Add a 50 MW generator at bus 9 at 25 $/MWh"],
)
def add_generator(
    context: Context,
    bus: BusNumber,
    p_max_mw: NotNegative,
    cost_per_mwh: Annotated[float | None, Field(description="Needed if there are costs.")] = None,
    q_max_mvar: Annotated[
        NotNegative | None, Field(description="Either way; default: a power factor of 0.95.")
    ] = None,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Connect a new generator to a bus, and show before and after."""
    network = grid_case(context, case)
    row, units, buses = find_bus(network, bus), network.generators, network.buses
    if cost_per_mwh is None and network.active_costs is not None:
        raise InputError('What does its energy cost? Ask again with a price, as in "at 25 $/MWh".')
    # A bus has one voltage, so its units share the set point.
    held_pu = units.vm_set_pu[(units.bus == row) & units.in_service]
    given_pu = np.clip(buses.vm_pu[row], buses.vm_min_pu[row], buses.vm_max_pu[row])
    if q_max_mvar is None:
        q_max_mvar = p_max_mw * math.tan(math.acos(_POWER_FACTOR))
    edit = AddGenerator(
        bus=bus,
        p_max_mw=p_max_mw,
        q_max_mvar=q_max_mvar,
        vm_set_pu=held_pu[0] if held_pu.size else given_pu,
        cost_per_mwh=cost_per_mwh or 0,
    )
    said = (
        f"It can run down to zero, and give or take {q_max_mvar:,.4g} Mvar. In a power flow it "
        f"runs at its maximum and holds {edit.vm_set_pu:.4g} pu."
    )
    if cost_per_mwh and network.active_costs is None:
        said += " The case has no costs, so its own is not used."
    return what_if(context, edit, keep, said)


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        ["<add> [{rating_mva} mva] [transmission] line <pair>"], ["new line <pair> {keep=too}"]
    ),
    options=[
        "[with | and] (x | reactance) [=] {x_pu}",
        "[with | and] (r | resistance) [=] {r_pu}",
        "[with | and] (b | charging | susceptance) [=] {b_pu}",
        "[with | and] (rated | rating) [=] {rating_mva}",
    ],
    examples=["Build a line between buses 3 and 9 with x = 0.2, r = 0.05, rated 100 MVA"],
)
def add_line(
    context: Context,
    from_bus: BusNumber,
    to_bus: BusNumber,
    x_pu: Annotated[
        float | None, Field(ge=1e-6, le=1e6, description="Needed. On the case's MVA base.")
    ] = None,
    r_pu: NotNegative = 0,
    b_pu: Annotated[NotNegative, Field(description="The total charging.")] = 0,
    rating_mva: Annotated[NotNegative, Field(description="0 for none.")] = 0,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Build a new line of a given impedance between two buses, and show before and after."""
    network = grid_case(context, case)
    if x_pu is None:
        raise InputError(
            f"A new line needs its reactance in per unit on {network.base_mva:g} MVA, as in "
            '"with x = 0.2, r = 0.05, rated 100 MVA". "Add a parallel circuit" copies a line.'
        )
    edit = AddLine(
        from_bus=from_bus, to_bus=to_bus, r_pu=r_pu, x_pu=x_pu, b_pu=b_pu, rating_mva=rating_mva
    )
    parts = {"resistance": r_pu, "charging": b_pu, "rating": rating_mva}
    missing = " and no ".join(name for name, value in parts.items() if not value)
    return what_if(context, edit, keep, f"It has no {missing}." if missing else "")
