"""Loading a case blind, and what may be known of it."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.blind.state import BlindResult, loaded, start_afresh
from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.hydro.case import HydroCase
from tieline.hydro.paths import TablePaths
from tieline.hydro.reader import BUILT_IN, read_case
from tieline.report.summary import Summary

Profile = Annotated[
    float | list[float], Field(description="One value for all stages, or one for each.")
]


class StorageRow(Record):
    name: str
    initial: float
    capacity: float
    unit: Literal["GWh"]


class BlindCase(BlindResult):
    """The case that is loaded."""

    case_name: str
    currency: str = Field(description="Of every cost.")
    reservoirs: Table[StorageRow] = Field(description="In the order of every storage vector.")

    def summarize(self, say: Summary) -> None:
        say.finding("Loaded {case_name}, with no cuts. Storage vectors list these reservoirs.")
        headers = {"name": "Reservoir", "initial": "Initial", "capacity": "Capacity"}
        say.table("reservoirs", headers | {"unit": "Unit"}, len(self.reservoirs))


class DeficitTier(Record):
    share: float = Field(description="Of the stage's demand.")
    cost_per_mwh: float


class BlindArea(Record):
    name: str
    demand_mw: Profile
    renewable_mw: Profile
    deficit: list[DeficitTier]


class BlindLink(Record):
    from_area: str
    to_area: str
    max_mw: Profile
    cost_per_mwh: Profile


class BlindThermal(Record):
    name: str
    area: str
    min_mw: Profile
    max_mw: Profile
    cost_per_mwh: Profile
    emergency: bool


class BlindReservoir(Record):
    name: str
    area: str
    max_mw: Profile
    efficiency: Profile
    spill_cost_per_mwh: float
    final_value_per_mwh: float


class BlindTopology(BlindResult):
    """The plants and the network."""

    areas: list[BlindArea]
    links: list[BlindLink]
    thermals: list[BlindThermal]
    reservoirs: list[BlindReservoir] = Field(description="In the order of every storage vector.")

    def summarize(self, say: Summary) -> None:
        say.finding("The areas, with their thermal blocks, reservoirs and links; JSON has it all.")
        for position, area in enumerate(self.areas):
            parts = [
                f"{{{kind}[{k}].name}}"
                for kind in ("reservoirs", "thermals")
                for k, plant in enumerate(getattr(self, kind))
                if plant.area == area.name
            ]
            parts += [
                f"a link to {{links[{k}].to_area}}"
                for k, link in enumerate(self.links)
                if link.from_area == area.name
            ]
            say.item(f"{{areas[{position}].name}}: {', '.join(parts) or 'no plants or links'}")


class BlindHorizon(BlindResult):
    """The stages, and how their costs add up."""

    stages: int
    months: list[str] = Field(description="Of each stage, as 2025-07.")
    hours: list[float] = Field(description="Of each stage.")
    discount: float = Field(description="Stage t weighs discount^(t-1).")
    scenarios: int

    def summarize(self, say: Summary) -> None:
        say.finding(
            f"{{stages}} monthly stages, {{months[0]}} to {{months[{self.stages - 1}]}}, and "
            "{scenarios} scenarios. The discount is {discount} a stage."
        )


class Series(Record):
    name: str = Field(description="A reservoir for an inflow, else an area.")
    quantity: Literal["inflow_gwh", "demand_mw", "renewable_mw"]
    mean: list[float] = Field(description="For each stage.")
    std: list[float] = Field(description="The sample standard deviation, for each stage.")


class BlindStatistics(BlindResult):
    """Means and deviations over the scenarios."""

    scenarios: int
    series: list[Series]

    def summarize(self, say: Summary) -> None:
        say.finding("Stage one over the {scenarios} scenarios; JSON has every stage.")
        columns = ("name", "quantity", "mean[0]", "std[0]")
        rows = ([f"{{series[{k}].{name}}}" for name in columns] for k in range(len(self.series)))
        say.cells(["Element", "Quantity", "Mean", "Deviation"], rows)


@capability("blind", changes=True)
def load_hydro_case(
    context: Context,
    case: Annotated[str, Field(description="sin4, a TOML file, or a folder with case.toml.")],
) -> BlindCase:
    """Load a hydrothermal case and clear all cuts.

    Returns the reservoirs in the order of every storage vector. Storage is energy, in GWh.
    """
    read = context.read(HydroCase, lambda: _read_without_echo(context, case))
    start_afresh(context, read)
    reservoirs = read.reservoirs
    rows: Table[StorageRow] = Table(
        name=reservoirs.name,
        initial=reservoirs.initial_gwh,
        capacity=reservoirs.capacity_gwh,
        unit=np.full(len(reservoirs.name), "GWh", object),
    )
    return BlindCase(case_name=read.name, currency=read.currency, reservoirs=rows)


def _read_without_echo(context: Context, name: str) -> HydroCase:
    """The reader's errors quote the file, which could be a table of inflows or a policy."""
    try:
        return read_case(name, context.files.path)
    except InputError, OSError:
        pass
    context.files.path(name)  # a path that leads out of the root has its own message
    raise InputError(
        f"{name} is not a valid hydrothermal case. Give {', '.join(BUILT_IN)}, a TOML file, or a "
        "folder that holds case.toml. The blind tools tell nothing of a file's content: "
        "`tieline hydro simulate CASE --policy myopic` shows its owner the fault."
    )


@capability("blind")
def get_topology(context: Context) -> BlindTopology:
    """Describe the areas, links, thermal blocks and reservoirs.

    A cost is MW × the stage's hours × cost per MWh. A link carries power one way. Renewables are
    free and may be curtailed; where they or demand differ by scenario, this gives the mean.
    Demand that is not met pays the deficit tiers. A reservoir's max_mw limits what it generates,
    its efficiency is MWh generated per MWh released, and its final value is credited for water
    left after the last stage.
    """
    system = loaded(context).system
    case, names, tiers = system.case, system.case.areas.name, system.case.tiers
    links, thermals, reservoirs = case.links, case.thermals, case.reservoirs
    rows = [case.profile_row(stage) for stage in range(case.stages)]
    series = _by_scenario(case, system.paths)
    demand_mw, renewable_mw = (_mean(series[name]) for name in ("demand_mw", "renewable_mw"))
    return BlindTopology(
        areas=[
            BlindArea(
                name=name,
                demand_mw=_profile(demand_mw[:, k]),
                renewable_mw=_profile(renewable_mw[:, k]),
                deficit=[
                    DeficitTier(share=tiers.share[tier], cost_per_mwh=tiers.cost_per_mwh[tier])
                    for tier in np.flatnonzero(tiers.area == k)
                ],
            )
            for k, name in enumerate(names)
        ],
        links=[
            BlindLink(
                from_area=names[links.from_area[k]],
                to_area=names[links.to_area[k]],
                max_mw=_profile(links.max_mw[rows, k]),
                cost_per_mwh=_profile(links.cost_per_mwh[rows, k]),
            )
            for k in range(len(links.from_area))
        ],
        thermals=[
            BlindThermal(
                name=name,
                area=names[thermals.area[k]],
                min_mw=_profile(thermals.min_mw[rows, k]),
                max_mw=_profile(thermals.max_mw[rows, k]),
                cost_per_mwh=_profile(thermals.cost_per_mwh[rows, k]),
                emergency=bool(thermals.emergency[k]),
            )
            for k, name in enumerate(thermals.name)
        ],
        reservoirs=[
            BlindReservoir(
                name=name,
                area=names[reservoirs.area[k]],
                max_mw=_profile(reservoirs.max_mw[rows, k]),
                efficiency=_profile(reservoirs.efficiency[rows, k]),
                spill_cost_per_mwh=reservoirs.spill_cost_per_mwh[k],
                final_value_per_mwh=reservoirs.final_value_per_mwh[k],
            )
            for k, name in enumerate(reservoirs.name)
        ],
    )


@capability("blind")
def get_horizon(context: Context) -> BlindHorizon:
    """Give the stages with their months and hours, the discount and the number of scenarios.

    Stages and scenarios count from 1. A scenario costs the sum over its stages t of
    discount^(t-1) × the stage's cost, less the final value of its water, discounted like the last.
    """
    system = loaded(context).system
    case = system.case
    return BlindHorizon(
        stages=case.stages,
        months=[case.date(stage) for stage in range(case.stages)],
        hours=[case.hours(stage) for stage in range(case.stages)],
        discount=case.discount,
        scenarios=len(system.paths.scenario),
    )


@capability("blind")
def get_scenario_statistics(context: Context) -> BlindStatistics:
    """Give the mean and standard deviation per stage of each inflow, demand and renewable.

    Inflows are in GWh a stage, by reservoir. Demand and renewables are in MW, by area.
    """
    system = loaded(context).system
    case, count, series = system.case, len(system.paths.scenario), []
    for quantity, values in _by_scenario(case, system.paths).items():
        names = case.reservoirs.name if quantity == "inflow_gwh" else case.areas.name
        mean = _mean(values)
        std = np.sqrt(np.square(values - mean).sum(axis=0) / max(1, count - 1))
        series += [
            {"name": name, "quantity": quantity, "mean": mean[:, k], "std": std[:, k]}
            for k, name in enumerate(names)
        ]
    return BlindStatistics.model_validate({"scenarios": count, "series": series})


def _by_scenario(case: HydroCase, paths: TablePaths) -> dict[str, Floats]:
    """Each is scenarios × stages × elements."""
    by_stage = list(enumerate(paths.values.swapaxes(0, 1)))
    return {
        "inflow_gwh": paths.values[:, :, : len(case.reservoirs.name)],
        "demand_mw": np.stack([case.demand_mw(*each) for each in by_stage], axis=1),
        "renewable_mw": np.stack([case.renewable_mw(*each) for each in by_stage], axis=1),
    }


def _mean(values: Floats) -> Floats:
    """Over the scenarios, and free of rounding where they agree."""
    mean: Floats = np.where(np.ptp(values, axis=0) == 0, values[0], values.mean(axis=0))
    return mean


def _profile(by_stage: Floats) -> float | list[float]:
    return float(by_stage[0]) if np.ptp(by_stage) == 0 else list(by_stage.tolist())
