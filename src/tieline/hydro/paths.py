"""The table seen by stage: the rows that a stage may draw, and the paths through it."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.errors import InputError
from tieline.hydro.case import MONTHS, HydroCase, same_month_within
from tieline.hydro.table import complete_stages


@dataclass(frozen=True, eq=False)
class TablePaths:
    scenario: Ints  # for a history, the first year
    values: Floats  # scenarios × stages × the values of a draw

    @property
    def can_be_negative(self) -> bool:
        return False

    def draws(self, chosen: slice) -> Floats:
        return self.values[chosen]


def with_known_values(case: HydroCase, draws: Floats) -> Floats:
    """Draws for the first stage, with `first_stage` in place."""
    known = draws.copy()
    known[:, case.uncertainty.first_stage_columns] = case.uncertainty.first_stage_values
    return known


def table_periods(case: HydroCase, stages: int) -> list[int]:
    """The period of the table that each stage draws from. Past its end, the last year repeats."""
    table = case.uncertainty
    if table.is_history:
        periods = [case.month(stage) for stage in range(stages)]
    else:
        known = complete_stages(table)
        periods = [same_month_within(stage, known) for stage in range(stages)]
    for stage in np.flatnonzero(~np.isin(periods, table.period)).tolist():
        raise InputError(
            f"The table of {case.name} has no {MONTHS[case.month(stage)]} for stage {stage + 1} "
            "to draw from. Shorten the horizon, or give the table all twelve months."
        )
    return periods


def rows_before(case: HydroCase) -> Ints:
    """For each row of the table, how many rows lead up to it month by month."""
    table = case.uncertainty
    if table.is_history:
        follows = np.diff(12 * table.scenario + table.period) == 1
    else:
        follows = (np.diff(table.scenario) == 0) & (np.diff(table.period) == 1)
    row = np.arange(len(table.period))
    return row - np.maximum.accumulate(np.where(np.append(False, follows), 0, row))


def table_paths(case: HydroCase) -> TablePaths:
    """The scenarios, or the run of months from the start's month in each year that has it whole."""
    table, last = case.uncertainty, case.stages - 1
    starts = np.flatnonzero(rows_before(case) >= last) - last
    starts = starts[table.period[starts] == (case.start_month if table.is_history else 0)]
    if not len(starts):
        raise InputError(
            f"The history of {case.name} has no run of {case.stages} months from a "
            f"{MONTHS[case.start_month]}. Use fewer stages, or sampled paths."
        )
    values = table.values[starts[:, None] + np.arange(case.stages)]
    values[:, 0] = with_known_values(case, values[:, 0])
    return TablePaths(table.scenario[starts], values)
