"""What a hydrothermal case holds."""

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.policies import Horizon
from tieline.capabilities.hydro.selection import HydroCaseName, HydroResult, about, hydro_case
from tieline.capabilities.registry import capability
from tieline.common.table import Record, Table
from tieline.hydro.case import HydroCase, InflowModelName, sum_by
from tieline.hydro.inflows import fit_model
from tieline.hydro.policy import myopic_policy
from tieline.report.summary import Summary


class AreaFacts(Record):
    area: str
    demand_mw: float
    renewable_mw: float
    hydro_mw: float
    thermal_mw: float


class ReservoirFacts(Record):
    reservoir: str
    area: str
    capacity_gwh: float
    initial_gwh: float
    max_mw: float
    inflow_gwh: float = Field(description="In a stage.")


class ThermalFacts(Record):
    thermal: str
    area: str
    min_mw: float
    max_mw: float
    cost_per_mwh: float
    emergency: bool


class LinkFacts(Record):
    from_area: str
    to_area: str
    max_mw: float
    cost_per_mwh: float


class HydroCaseStatus(HydroResult):
    """What varies by stage or scenario is given as its mean."""

    horizon: Horizon
    scenario_count: int = Field(description="Or years of history.")
    is_history: bool
    inflows: InflowModelName
    areas: Table[AreaFacts]
    reservoirs: Table[ReservoirFacts]
    thermals: Table[ThermalFacts]
    links: Table[LinkFacts]

    def summarize_solved(self, say: Summary) -> None:
        table = "years of history" if self.is_history else "scenarios"
        say.finding(
            "{case_name} runs from {horizon.first_month} to {horizon.last_month}. Areas: {areas}; "
            "reservoirs: {reservoirs}; thermal blocks: {thermals}; links: {links}; "
            f"{table}: {{scenario_count}}."
        )
        headers = {"area": "Area", "demand_mw": "Demand", "renewable_mw": "Renewables"}
        say.table("areas", headers | {"hydro_mw": "Hydro", "thermal_mw": "Thermal"}, 10)
        headers = {"reservoir": "Reservoir", "capacity_gwh": "Capacity", "initial_gwh": "Initial"}
        say.table("reservoirs", headers | {"inflow_gwh": "Monthly inflow"}, 10)
        say.note("Figures are means over the stages and the table. Inflow model: {inflows}.")


@capability(
    "hydro",
    phrasings=[
        f"[describe | summarize | about] {phrases.HYDRO} [case] [status | overview | summary]",
        f"(load | open | select | use | read | switch to | describe | summarize) [{phrases.HYDRO}]"
        " [case] {case}",
        "[all | how many] (reservoirs | thermal blocks)",
        "describe | summarize | about | status | overview | summary | {case}",
        "how many (areas | links | thermals | stages) | case (loaded | selected)",
    ],
    examples=["Load sin4", "Describe the hydrothermal case"],
)
def get_hydro_status(context: Context, case: HydroCaseName = None) -> HydroCaseStatus:
    """Select or describe a hydrothermal case: its areas, reservoirs, thermal blocks and links."""
    return _status(hydro_case(context, case))


def _status(case: HydroCase) -> HydroCaseStatus:
    areas, reservoirs, thermals, links = case.areas.name, case.reservoirs, case.thermals, case.links
    rows = [case.profile_row(stage) for stage in range(case.stages)]
    draws = [row.mean(axis=0, keepdims=True) for row in fit_model(case, "independent").openings]
    hydro_mw, thermal_mw = reservoirs.max_mw[rows].mean(0), thermals.max_mw[rows].mean(0)
    return HydroCaseStatus(
        **about(case),
        horizon=Horizon.of(case, myopic_policy(case)),
        scenario_count=len(np.unique(case.uncertainty.scenario)),
        is_history=case.uncertainty.is_history,
        inflows=case.uncertainty.model,
        areas=Table(
            area=areas,
            demand_mw=np.mean([case.demand_mw(*each)[0] for each in enumerate(draws)], 0),
            renewable_mw=np.mean([case.renewable_mw(*each)[0] for each in enumerate(draws)], 0),
            hydro_mw=sum_by(hydro_mw, reservoirs.area, len(areas)),
            thermal_mw=sum_by(thermal_mw, thermals.area, len(areas)),
        ),
        reservoirs=Table(
            reservoir=reservoirs.name,
            area=areas[reservoirs.area],
            capacity_gwh=reservoirs.capacity_gwh,
            initial_gwh=reservoirs.initial_gwh,
            max_mw=hydro_mw,
            inflow_gwh=np.mean(draws, axis=(0, 1))[: len(reservoirs.name)],
        ),
        thermals=Table(
            thermal=thermals.name,
            area=areas[thermals.area],
            min_mw=thermals.min_mw[rows].mean(0),
            max_mw=thermal_mw,
            cost_per_mwh=thermals.cost_per_mwh[rows].mean(0),
            emergency=thermals.emergency,
        ),
        links=Table(
            from_area=areas[links.from_area],
            to_area=areas[links.to_area],
            max_mw=links.max_mw[rows].mean(0),
            cost_per_mwh=links.cost_per_mwh[rows].mean(0),
        ),
    )
