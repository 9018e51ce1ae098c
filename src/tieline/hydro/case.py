"""A hydrothermal case as frozen columns. The reader builds one; an edit returns another.

Elements refer to areas by position. Stages count from 0 here, and from 1 wherever users see them.
A profile has a row for each stage and a column for each element; its last 12 rows repeat for ever.
"""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.common.spreadsheet import heading_key
from tieline.hydro.limits import MAX_STAGES

InflowModelName = Literal["independent", "par"]
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


@dataclass(frozen=True, eq=False)
class Areas:
    name: Texts
    demand_mw: Floats  # profile; a column of the table replaces it
    renewable_mw: Floats  # likewise


@dataclass(frozen=True, eq=False)
class DeficitTiers:
    area: Ints
    share: Floats
    cost_per_mwh: Floats


@dataclass(frozen=True, eq=False)
class Reservoirs:
    name: Texts
    area: Ints
    capacity_gwh: Floats
    initial_gwh: Floats
    max_mw: Floats  # profile
    efficiency: Floats  # profile
    spill_cost_per_mwh: Floats
    final_value_per_mwh: Floats


@dataclass(frozen=True, eq=False)
class Thermals:
    name: Texts
    area: Ints
    min_mw: Floats  # profile
    max_mw: Floats  # profile
    cost_per_mwh: Floats  # profile
    emergency: Bools


@dataclass(frozen=True, eq=False)
class Links:
    from_area: Ints
    to_area: Ints
    max_mw: Floats  # profile
    cost_per_mwh: Floats  # profile


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The table, sorted. A row of its values is a *draw*.

    A draw has the inflow of each reservoir in GWh, and then in MW the demand of `demand_areas`
    and the renewables of `renewable_areas`.
    """

    model: InflowModelName
    is_history: bool
    scenario: Ints  # or year
    period: Ints  # the stage or the month, from 0
    values: Floats
    demand_areas: Ints
    renewable_areas: Ints
    first_stage_columns: Ints
    first_stage_values: Floats


@dataclass(frozen=True, eq=False)
class HydroCase:
    name: str
    edition: str  # what a built-in case is; empty for a file
    currency: str
    start_year: int
    start_month: int  # from 0
    stages: int
    known_stages: int  # how far the profiles and the table reach
    stage_hours: float | None
    discount: float
    areas: Areas
    tiers: DeficitTiers
    reservoirs: Reservoirs
    thermals: Thermals
    links: Links
    uncertainty: Uncertainty

    def month(self, stage: int) -> int:
        return (self.start_month + stage) % 12

    def year(self, stage: int) -> int:
        return self.start_year + (self.start_month + stage) // 12

    def date(self, stage: int) -> str:
        """Such as 2025-07."""
        return f"{self.year(stage)}-{self.month(stage) + 1:02}"

    def date_in_words(self, stage: int) -> str:
        return f"{MONTHS[self.month(stage)]} {self.year(stage)}"

    def hours(self, stage: int) -> float:
        return (
            self.stage_hours
            or 24.0 * calendar.monthrange(self.year(stage), self.month(stage) + 1)[1]
        )

    def profile_row(self, stage: int) -> int:
        return same_month_within(stage, len(self.areas.demand_mw))

    @property
    def columns(self) -> list[str]:
        """The names of a draw's values, as in the table's header."""
        areas, table = self.areas.name, self.uncertainty
        return [
            *(f"{name}.inflow_gwh" for name in self.reservoirs.name),
            *(f"{name}.demand_mw" for name in areas[table.demand_areas]),
            *(f"{name}.renewable_mw" for name in areas[table.renewable_areas]),
        ]

    def demand_mw(self, stage: int, draws: Floats) -> Floats:
        """Of each area, for each draw."""
        first = len(self.reservoirs.name)
        return self._drawn(self.areas.demand_mw, stage, self.uncertainty.demand_areas, draws, first)

    def renewable_mw(self, stage: int, draws: Floats) -> Floats:
        areas = self.uncertainty.renewable_areas
        return self._drawn(
            self.areas.renewable_mw, stage, areas, draws, draws.shape[1] - len(areas)
        )

    def _drawn(self, profile: Floats, stage: int, areas: Ints, draws: Floats, first: int) -> Floats:
        values = np.tile(profile[self.profile_row(stage)], (len(draws), 1))
        values[:, areas] = draws[:, first : first + len(areas)]
        return values


def same_month_within(stage: int, known: int) -> int:
    """The stage itself if it is among the first `known`, else the last of them in its month."""
    return stage if stage < known else stage - 12 * ((stage - known) // 12 + 1)


def with_stages(case: HydroCase, stages: int | None) -> HydroCase:
    """The case with another horizon, or as it is for None."""
    if stages is None:
        return case
    if not 1 <= stages <= MAX_STAGES:
        raise InputError(f"The number of stages must be from 1 to {MAX_STAGES}, not {stages}.")
    if stages > case.known_stages:
        raise InputError(
            f"The table or a by_stage profile of {case.name} ends at stage {case.known_stages}, "
            f"before stage {stages}. Ask for fewer stages, or add post-study years."
        )
    return replace(case, stages=stages)


def find_name(names: Sequence[str] | Texts, name: str, kind: str) -> int:
    """The position of an element, in any letter case."""
    keys = [heading_key(known) for known in names]
    if heading_key(name) in keys:
        return keys.index(heading_key(name))
    known = list(names) if len(names) <= 12 else get_close_matches(name, list(names), 8, 0.0)
    choices = f"Choose from {', '.join(known)}{', …' * (len(known) < len(names))}"
    raise InputError(f"There is no {kind} {name!r}. {choices if known else 'The case has none'}.")


def find_reservoirs(case: HydroCase, name: str | None) -> Ints:
    """The reservoir of that name, else those in the area of that name; all of them for None."""
    reservoirs = case.reservoirs
    if name is None:
        return np.arange(len(reservoirs.name))
    if heading_key(name) not in map(heading_key, reservoirs.name):
        areas = np.array([heading_key(area) for area in case.areas.name])
        if len(found := np.flatnonzero(areas[reservoirs.area] == heading_key(name))):
            return found
    return np.array([find_name(reservoirs.name, name, "reservoir")])


def find_stages(case: HydroCase, month: int | None, year: int | None) -> list[int]:
    """The stages in a month, counted from 1, and a year. None stands for any."""
    stages = [
        stage
        for stage in range(case.stages)
        if month in (None, case.month(stage) + 1) and year in (None, case.year(stage))
    ]
    if not stages:
        asked = f"{MONTHS[month - 1] if month else ''} {year or ''}".strip()
        raise InputError(
            f"{case.name} has no stage in {asked}. Choose a month from {case.date_in_words(0)} to "
            f"{case.date_in_words(case.stages - 1)}."
        )
    return stages


def sum_by(values: Floats, group: Ints, groups: int) -> Floats:
    """Add up the last axis by group."""
    totals = np.zeros((*values.shape[:-1], groups))
    for element, target in enumerate(group.tolist()):
        totals[..., target] += values[..., element]
    return totals
