"""A simulation's operation as tables, by scenario and stage."""

from typing import Any

import numpy as np
from pydantic import Field

from tieline.capabilities.hydro.selection import HydroResult, about
from tieline.common.arrays import Floats, Texts
from tieline.common.table import Record, Table
from tieline.hydro.case import HydroCase, sum_by
from tieline.hydro.outcomes import Simulation
from tieline.report.summary import Summary

ROWS_BY_DEFAULT = 400_000
MOST_ROWS = 20_000_000


class _StageRow(Record):
    scenario: int
    stage: int
    date: str = Field(description="Such as 2025-07.")


class StageCostRow(_StageRow):
    stage_cost: float = Field(description="Not discounted.")


class ReservoirRow(_StageRow):
    reservoir: str
    inflow_gwh: float
    generation_gwh: float
    spill_gwh: float
    shortfall_gwh: float = Field(description="Made up, at a penalty, for a negative inflow.")
    storage_gwh: float = Field(description="At the end of the stage.")
    capacity_gwh: float
    water_value_per_mwh: float


class AreaRow(_StageRow):
    area: str
    demand_gwh: float
    hydro_gwh: float
    thermal_gwh: float
    renewable_gwh: float
    net_import_gwh: float
    deficit_gwh: float
    marginal_cost_per_mwh: float


class ThermalRow(_StageRow):
    thermal: str
    generation_gwh: float


class LinkRow(_StageRow):
    from_area: str
    to_area: str
    flow_gwh: float


class HydroOperation(HydroResult):
    """What a policy did in each stage of the first `scenarios` paths."""

    policy_name: str
    scenarios: int
    stages: Table[StageCostRow]
    reservoirs: Table[ReservoirRow]
    areas: Table[AreaRow]
    thermals: Table[ThermalRow]
    links: Table[LinkRow]

    def summarize_solved(self, say: Summary) -> None:
        say.finding(
            "The operation of {case_name} under the {policy_name} policy on {scenarios} paths is "
            "in the tables stages, reservoirs, areas, thermals and links."
        )


def rows_per_path(case: HydroCase) -> int:
    elements = case.reservoirs.area, case.areas.name, case.thermals.area, case.links.to_area
    return case.stages * (1 + sum(map(len, elements)))


def operation_tables(case: HydroCase, name: str, simulation: Simulation) -> HydroOperation:
    done, links, areas = simulation.operation, case.links, len(case.areas.name)
    assert done is not None
    scenario, stage = simulation.scenario[: len(simulation.stage_cost)], np.arange(case.stages)
    dates = np.array([case.date(index) for index in range(case.stages)], object)

    def table(**columns: Floats | Texts) -> Table[Any]:
        """From columns that broadcast to paths × stages × elements."""
        index = {
            "scenario": scenario[:, None, None],
            "stage": 1 + stage[:, None],
            "date": dates[:, None],
        }
        full = np.broadcast_arrays(*index.values(), *columns.values())
        return Table(
            **{key: each.flatten() for key, each in zip([*index, *columns], full, strict=True)}
        )

    imports, exports = (
        sum_by(done.flow_gwh, end, areas) for end in (links.to_area, links.from_area)
    )
    return HydroOperation(
        **about(case),
        policy_name=name,
        scenarios=len(scenario),
        stages=table(stage_cost=simulation.stage_cost[:, :, None]),
        reservoirs=table(
            reservoir=case.reservoirs.name,
            inflow_gwh=done.inflow_gwh,
            generation_gwh=done.generation_gwh,
            spill_gwh=done.spill_gwh,
            shortfall_gwh=done.shortfall_gwh,
            storage_gwh=done.storage_gwh,
            capacity_gwh=case.reservoirs.capacity_gwh,
            water_value_per_mwh=done.water_value_per_mwh,
        ),
        areas=table(
            area=case.areas.name,
            demand_gwh=done.demand_gwh,
            hydro_gwh=sum_by(done.generation_gwh, case.reservoirs.area, areas),
            thermal_gwh=sum_by(done.thermal_gwh, case.thermals.area, areas),
            renewable_gwh=done.renewable_gwh,
            net_import_gwh=imports - exports,
            deficit_gwh=done.deficit_gwh,
            marginal_cost_per_mwh=done.marginal_cost_per_mwh,
        ),
        thermals=table(thermal=case.thermals.name, generation_gwh=done.thermal_gwh),
        links=table(
            from_area=case.areas.name[links.from_area],
            to_area=case.areas.name[links.to_area],
            flow_gwh=done.flow_gwh,
        ),
    )
