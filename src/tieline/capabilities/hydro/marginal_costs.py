"""What energy costs at the margin in each area."""

import numpy as np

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
from tieline.common.table import Record, Table
from tieline.hydro.case import find_name
from tieline.report.summary import Summary


class MarginalCostRow(Record):
    area: str
    stage: int
    month: str
    mean_per_mwh: float
    lowest_per_mwh: float
    highest_per_mwh: float


class MarginalCosts(MonthlyResult):
    """What one more MWh of demand costs under the SDDP policy, over a set of paths."""

    marginal_costs: Table[MarginalCostRow] | None = None
    area_count: int | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.marginal_costs
        costs = self.marginal_costs
        is_few = len(costs) <= MOST_SAID
        for row in range(len(costs)) if is_few else [int(costs["mean_per_mwh"].argmax())]:
            say.at("marginal_costs", row).finding(
                f"The {'mean' if is_few else 'highest mean'} marginal cost, in {{area}} in "
                "{month}, is {mean_per_mwh}; the paths range from "
                "{lowest_per_mwh:bare} to {highest_per_mwh:bare}."
            )
        if not is_few:
            cell = "{{marginal_costs[{0}].mean_per_mwh:bare}}"
            title = "Mean marginal cost ({currency} per MWh)"
            say_grid(
                say, "marginal_costs", costs["area"][: self.area_count], len(costs), cell, title
            )
        self.say_basis(say)


_PRICE = (
    "[mean | average | expected] ((marginal [operating | operation] | spot | energy)"
    " (cost | price) [energy | operation] | cmo | price)"
)


@capability(
    "hydro",
    phrasings=[
        f"[{phrases.HYDRO}] {_PRICE} [(area | in! | for! | of!) {{area}}]",
        f"{{area}} {_PRICE} | (cmo | marginal cost) {{area}}",
        f"area (highest | lowest) {_PRICE} [average]",
    ],
    options=[
        *phrases.WHEN,
        phrases.SAMPLES,
        phrases.MONTHLY,
        "(by | per | each | every | all) area",
    ],
    examples=["What is the marginal cost in SUL in August 2025"],
)
def get_area_marginal_costs(
    context: Context,
    case: HydroCaseName = None,
    area: str | None = None,
    month: Month = None,
    year: Year = None,
    samples: Samples = None,
) -> MarginalCosts:
    """Give the monthly marginal cost of energy in the areas of a hydrothermal case, under SDDP."""
    hydro = hydro_case(context, case)
    names = hydro.areas.name
    areas = np.arange(len(names)) if area is None else np.array([find_name(names, area, "area")])

    def compute() -> MarginalCosts:
        source = "areas", "marginal_cost_per_mwh"
        found = by_month(context, hydro, source, areas, (month, year), samples)
        table: Table[MarginalCostRow] = Table(
            area=names[found.element],
            **found.when,
            mean_per_mwh=found.values.mean(axis=0),
            lowest_per_mwh=found.values.min(axis=0),
            highest_per_mwh=found.values.max(axis=0),
        )
        return MarginalCosts(**found.fields, marginal_costs=table, area_count=len(areas))

    return unless_infeasible(MarginalCosts, hydro, compute)
