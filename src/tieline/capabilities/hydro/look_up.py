"""One quantity of a policy's operation, month by month: storage, spill, generation or flow."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.monthly import MOST_SAID, MonthlyResult, by_month, say_grid
from tieline.capabilities.hydro.selection import (
    HydroCaseName,
    Month,
    Year,
    hydro_case,
    unless_infeasible,
)
from tieline.capabilities.hydro.simulation import Samples
from tieline.capabilities.registry import capability
from tieline.common.arrays import Ints, Texts
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.hydro.case import HydroCase, find_name, find_reservoirs
from tieline.report.summary import Summary

Quantity = Literal[
    "storage", "inflow", "spill", "hydro", "thermal", "deficit", "net_import", "flow"
]


class _Source(NamedTuple):
    table: str
    column: str
    words: str


_SOURCES: dict[Quantity, _Source] = {
    "storage": _Source("reservoirs", "storage_gwh", "end-of-month storage"),
    "inflow": _Source("reservoirs", "inflow_gwh", "inflow"),
    "spill": _Source("reservoirs", "spill_gwh", "spill"),
    "hydro": _Source("areas", "hydro_gwh", "hydro generation"),
    "thermal": _Source("areas", "thermal_gwh", "thermal generation"),
    "deficit": _Source("areas", "deficit_gwh", "deficit"),
    "net_import": _Source("areas", "net_import_gwh", "net import"),
    "flow": _Source("links", "flow_gwh", "flow"),
}


class MonthRow(Record):
    name: str
    stage: int
    month: str
    mean_gwh: float
    lowest_gwh: float
    highest_gwh: float
    mean_percent: float | None = Field(description="Of the capacity, for storage.")


class OperationLookUp(MonthlyResult):
    """A quantity's mean and range over a set of paths."""

    quantity: str | None = None
    element_count: int | None = None
    total_gwh: float | None = Field(None, description="Of the rows' means; null for storage.")
    rows: Table[MonthRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.rows
        is_storage, count = self.total_gwh is None, len(self.rows)
        if count <= MOST_SAID or is_storage:
            share = ", or {mean_percent} of its capacity" * is_storage
            # Of many months' storage, the lowest is what a planner looks for.
            lowest = int(np.nan_to_num(self.rows["mean_percent"], nan=np.inf).argmin())
            for row in range(count) if count <= MOST_SAID else [lowest]:
                say.at("rows", row).finding(
                    f"The {'mean' if count <= MOST_SAID else 'lowest mean'} {{quantity}}, for "
                    f"{{name}} in {{month}}, is {{mean_gwh}}{share}; the paths range from "
                    "{lowest_gwh:bare} to {highest_gwh}.",
                    quantity=self.quantity or "",
                )
        else:
            say.finding("The {quantity} below adds up to {total_gwh} on average.")
        if count > MOST_SAID:
            column, unit = ("mean_percent", "% of capacity") if is_storage else ("mean_gwh", "GWh")
            names = self.rows["name"][: self.element_count]
            cell = "{{rows[{0}]." + column + ":bare}}"
            say_grid(say, "rows", names, count, cell, f"Mean {{quantity}} ({unit})")
        self.say_basis(say)


def _elements(
    case: HydroCase, table: str, place: str | None, to_area: str | None
) -> tuple[Texts, Ints]:
    """The names of a table's elements, and the positions of those that were asked for."""
    areas, links = case.areas.name, case.links
    if table != "links" and to_area is not None:
        raise InputError("Only a flow has a to_area.")
    if table == "reservoirs":
        return case.reservoirs.name, find_reservoirs(case, place)
    if table == "areas":
        named = range(len(areas)) if place is None else [find_name(areas, place, "area")]
        return areas, np.array(named)
    fits = np.full(len(links.to_area), True)
    for end, name in ((links.from_area, place), (links.to_area, to_area)):
        if name is not None:
            fits &= end == find_name(areas, name, "area")
    return areas[links.from_area] + " to " + areas[links.to_area], np.flatnonzero(fits)


_MEAN = "[mean | average | expected | total]"
_WORDS: dict[Quantity, str] = {
    "storage": "(storage [level] | stored (energy | water) | reservoir level | how full)",
    "inflow": "inflow",
    "spill": "([water | energy] (spill | spilled | spillage | spilt) [water | energy])",
    "hydro": "(hydro (generation | output | production))",
    "thermal": "(thermal (generation | output | production | dispatch))",
    "net_import": "([net] import)",
}


@capability(
    "hydro",
    phrasings=[
        *(
            f"{{quantity={name}}} ({_MEAN} {words} [[reservoir | area] {{place}} [reservoir]]"
            f" | {{place}} {words})"
            for name, words in _WORDS.items()
        ),
        "how full reservoir {quantity=storage}",
        f"{_MEAN} (deficit | rationing) (in! | area) {{place}} {{quantity=deficit}}",
        f"{_MEAN} [energy] (flow | transfer | exchange) from {{place}} to {{to_area}}"
        " {quantity=flow}",
        f"{_MEAN} (link flow | interchange) {{quantity=flow}}",
    ],
    options=[
        *phrases.WHEN,
        phrases.SAMPLES,
        phrases.MONTHLY,
        "(by | per | each | every | all) (area | reservoir)",
        f"(under | with) ({phrases.MYOPIC} {{policy=myopic}} | {phrases.SDDP} [policy])",
    ],
    examples=["How full is SECO in December 2025?", "Show the thermal generation by month"],
)
def look_up_operation(
    context: Context,
    quantity: Quantity,
    place: Annotated[
        str | None, Field(description="A reservoir or area, or where a flow starts; default: all.")
    ] = None,
    to_area: Annotated[str | None, Field(description="Where a flow ends.")] = None,
    month: Month = None,
    year: Year = None,
    policy: Literal["sddp", "myopic"] = "sddp",
    samples: Samples = None,
    case: HydroCaseName = None,
) -> OperationLookUp:
    """Give the monthly storage, inflow, spill, hydro or thermal generation, deficit or flow."""
    hydro, source = hydro_case(context, case), _SOURCES[quantity]
    names, chosen = _elements(hydro, source.table, place, to_area)
    if not chosen.size:
        known = f"It has {', '.join(names[:12])}." if names.size else "It has none."
        raise InputError(f"{hydro.name} has no such {source.table[:-1]}. {known}")

    def compute() -> OperationLookUp:
        found = by_month(context, hydro, source[:2], chosen, (month, year), samples, policy)
        mean_gwh = found.values.mean(axis=0)
        capacity_gwh = np.full(len(mean_gwh), np.nan)
        if quantity == "storage":
            capacity_gwh = hydro.reservoirs.capacity_gwh[found.element]
        table: Table[MonthRow] = Table(
            name=names[found.element],
            **found.when,
            mean_gwh=mean_gwh,
            lowest_gwh=found.values.min(axis=0),
            highest_gwh=found.values.max(axis=0),
            mean_percent=100 * mean_gwh / np.where(capacity_gwh > 0, capacity_gwh, np.nan),
        )
        return OperationLookUp(
            **found.fields,
            quantity=source.words,
            element_count=len(chosen),
            total_gwh=None if quantity == "storage" else mean_gwh.sum(),
            rows=table,
        )

    return unless_infeasible(OperationLookUp, hydro, compute)
