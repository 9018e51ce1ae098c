"""What-ifs on shunts and voltage limits."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import BusNumber, GridCase, grid_case
from tieline.capabilities.grid.what_if.trial import (
    Keep,
    WhatIf,
    at_least_one,
    what_if,
)
from tieline.capabilities.registry import capability
from tieline.capabilities.vocabulary import edit_phrasings
from tieline.grid.additions import AddShunt
from tieline.grid.edits import SetVoltageLimits

VoltageLimit = Annotated[float | None, Field(ge=0.3, le=2)]

_CAPACITOR = (
    "([shunt] (capacitor | cap) [bank] | capacitive (support | compensation) |"
    " [capacitive] shunt [compensation]"
    " | (reactive [power] | var) (support | compensation))"
)
_REACTOR = "[shunt] (reactor | inductor)"
_SHUNT = (
    f"({{q_mvar}} {_CAPACITOR} [to] <bus> | {_CAPACITOR} {{q_mvar}} [to] <bus>"
    f" | {_CAPACITOR} [to] <bus> [rated] {{q_mvar}}"
    f" | {{-q_mvar}} {_REACTOR} [to] <bus> | {_REACTOR} {{-q_mvar}} [to] <bus>)"
)
_BAND = "[between | from] {vm_min_pu} (- | to | and | /) {vm_max_pu}"
_FLOOR = "(vmin | v minimum | (minimum | lower) [bus] voltage [limit | bound] | voltage floor)"
_CEILING = "(vmax | v maximum | (maximum | upper) [bus] voltage [limit | bound] | voltage ceiling)"


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            f"(<add> | switch in!) {_SHUNT}",
            f"{_CAPACITOR} {{q_mvar}} mvar <bus>",
            "{-q_mvar} [shunt] reactor <bus>",
        ],
        [_SHUNT],
    ),
    examples=["Add a 20 Mvar capacitor at bus 9"],
)
def add_shunt(
    context: Context,
    bus: BusNumber,
    q_mvar: Annotated[float, Field(description="At 1 pu. A reactor's is negative.")],
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Add a capacitor or a reactor at a bus, and show before and after."""
    grid_case(context, case)
    assumption = "It is fixed, and rated at nominal voltage."
    return what_if(context, AddShunt(bus=bus, q_mvar=q_mvar), keep, assumption)


@capability(
    "opf",
    changes=True,
    phrasings=edit_phrasings(
        [
            "(<set> | tighten | tightening | relax | relaxing | widen | narrow) [all]"
            " [bus] voltage "
            f"(limits | band | bounds | range) [to] {_BAND}",
            "(allow | allowed | let) voltages [go] (up to {vm_max_pu} | down to {vm_min_pu})",
            f"voltage (limits | band) [to | =] {_BAND}",
            f"(limit | keep | restrict | constrain) [all] [bus] voltages [to | within] {_BAND}",
            f"(<set> | tighten | relax) {_FLOOR} (to | =) {{vm_min_pu}}"
            f" [and {_CEILING} [to | =] {{vm_max_pu}}]",
            f"(<set> | tighten | relax) {_CEILING} (to | =) {{vm_max_pu}}"
            f" [and {_FLOOR} [to | =] {{vm_min_pu}}]",
            f"{_FLOOR} (to | =) {{vm_min_pu}} [[and] {_CEILING} [to | =] {{vm_max_pu}}]"
            f" | {_CEILING} (to | =) {{vm_max_pu}}",
            "(keep | hold) [all] [bus] voltages (above {vm_min_pu} | below {vm_max_pu})",
            f"(use | apply | enforce) ({_BAND} voltage (limits | band | range)"
            f" | voltage (limits | band | range) {_BAND})",
            "<set> voltage (limits | band) to (plus / - | ± | plus / minus | plus or minus)"
            " (5 % {vm_min_pu=0.95} {vm_max_pu=1.05} | 10 % {vm_min_pu=0.9} {vm_max_pu=1.1})",
        ],
        [f"voltage (limits | band) [<is>] {_BAND} | {_FLOOR} [<is>] {{vm_min_pu}}"],
    ),
    options=["<bus>", "(all | every) bus | everywhere"],
    examples=["Set the voltage limits to 0.95-1.05 pu"],
)
def set_voltage_limits(
    context: Context,
    vm_min_pu: VoltageLimit = None,
    vm_max_pu: VoltageLimit = None,
    bus: Annotated[BusNumber | None, Field(description="Default: every bus.")] = None,
    keep: Keep = True,
    case: GridCase = None,
) -> WhatIf:
    """Set the voltage limits of one bus or of all, and show before and after."""
    at_least_one(vm_min_pu=vm_min_pu, vm_max_pu=vm_max_pu)
    grid_case(context, case)
    edit = SetVoltageLimits(bus=bus, vm_min_pu=vm_min_pu, vm_max_pu=vm_max_pu)
    return what_if(context, edit, keep)
