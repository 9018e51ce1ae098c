"""Read a case's table of scenarios, or its history."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tieline.common.arrays import Ints
from tieline.common.errors import InputError
from tieline.common.spreadsheet import Sheet, heading_key, read_sheet
from tieline.hydro.case import MONTHS, Uncertainty
from tieline.hydro.limits import MAX_MAGNITUDE, MAX_SCENARIOS, MAX_STAGES
from tieline.hydro.schema import CaseFile

_INDEXES = (("scenario", "stage"), ("year", "month"))
_FIGURE = re.compile(r"[-+]?[\d.,\s]+(?:[eE][-+]?\d+)?")
_MONTH_NUMBER = {
    name[:letters].lower(): str(number)
    for number, name in enumerate(MONTHS, 1)
    for letters in (3, None)
}


def column_key(name: str) -> str:
    """Letter case and spaces around the dot do not count."""
    return heading_key(name).replace("_.", ".").replace("._", ".")


def read_table(path: Path, entries: CaseFile) -> Uncertainty:
    """The table as it stands, without the values of `first_stage`."""
    sheet = read_sheet(
        path,
        lambda keys: any(set(index) <= set(keys) for index in _INDEXES),
        "scenario and stage, or year and month",
    )
    is_history = not set(_INDEXES[0]) <= set(sheet.keys)
    index = [sheet.keys.index(key) for key in _INDEXES[is_history]]
    scenario, period = _read_index(sheet, index, is_history)
    order = np.lexsort((period, scenario))
    _check_rows(sheet, index, scenario[order], period[order], order)
    if is_history:
        _check_months(path, period, entries)
    else:
        _check_stages(path, scenario, period, entries.stages)
    inflows, demands, renewables = _find_columns(sheet, index, entries)
    columns = [*inflows, *demands.values(), *renewables.values()]
    values = sheet.numbers(columns)
    for row, column in np.argwhere((values < 0) | (values > MAX_MAGNITUDE))[:1].tolist():
        raise InputError(
            f"{sheet.where(row, columns[column])}: {values[row, column]:g} is out of range. "
            f"Inflows, demands and renewables cannot be negative, or above {MAX_MAGNITUDE:g}."
        )
    return Uncertainty(
        model=entries.uncertainty.model,
        is_history=is_history,
        scenario=scenario[order],
        period=period[order],
        values=values[order],
        demand_areas=np.array(list(demands), np.int64),
        renewable_areas=np.array(list(renewables), np.int64),
        first_stage_columns=np.empty(0, np.int64),
        first_stage_values=np.empty(0),
    )


def complete_stages(table: Uncertainty) -> int:
    """How many stages, from the first, every scenario has."""
    rows = np.bincount(table.period, minlength=MAX_STAGES + 1)
    return int(np.argmax(rows < len(np.unique(table.scenario))))


def _read_index(sheet: Sheet, index: list[int], is_history: bool) -> tuple[Ints, Ints]:
    if is_history:
        months = [[_MONTH_NUMBER.get(text.lower(), text)] for text in sheet.texts(index[1])]
        period = replace(sheet, headings=[sheet.headings[index[1]]], rows=months).integers(0)
    else:
        period = sheet.integers(index[1])
    last = 12 if is_history else MAX_STAGES
    for row in np.flatnonzero((period < 1) | (period > last))[:1].tolist():
        raise InputError(f"{sheet.where(row, index[1])}: {period[row]} must be from 1 to {last}.")
    return sheet.integers(index[0]), period - 1


def _check_rows(sheet: Sheet, index: list[int], scenario: Ints, period: Ints, order: Ints) -> None:
    first, second = (sheet.keys[column] for column in index)
    for row in np.flatnonzero((np.diff(scenario) == 0) & (np.diff(period) == 0))[:1]:
        raise InputError(
            f"{sheet.path}, lines {sheet.lines[order[row]]} and {sheet.lines[order[row + 1]]}: "
            f"{first} {scenario[row]}, {second} {period[row] + 1} comes twice. Remove one."
        )
    if (count := len(np.unique(scenario))) > MAX_SCENARIOS:
        raise InputError(
            f"{sheet.path} has {count:,} {first}s, over the limit of {MAX_SCENARIOS:,}. "
            "Keep a sample of them."
        )


def _check_stages(path: Path, scenario: Ints, period: Ints, stages: int) -> None:
    labels, position = np.unique(scenario, return_inverse=True)
    present = np.zeros((len(labels), MAX_STAGES), np.bool_)
    present[position, period] = True
    for row, stage in np.argwhere(~present[:, :stages])[:1]:
        raise InputError(
            f"{path}: scenario {labels[row]} has no row for stage {stage + 1}. "
            f"Every scenario needs stages 1 to {stages}."
        )


def _check_months(path: Path, period: Ints, entries: CaseFile) -> None:
    for stage in range(min(entries.stages, 12)):
        if (month := (entries.start[1] - 1 + stage) % 12) not in period:
            raise InputError(
                f"{path} has no row for month {month + 1} ({MONTHS[month]}), which stage "
                f"{stage + 1} falls in. Add that month for at least one year."
            )


def _find_columns(
    sheet: Sheet, index: list[int], entries: CaseFile
) -> tuple[list[int], dict[int, int], dict[int, int]]:
    """The sheet's column for each reservoir, and for the areas that have one."""
    unused = {column_key(key): i for i, key in enumerate(sheet.keys) if i not in index}
    if len(unused) + len(index) < len(sheet.keys):
        raise InputError(f"{sheet.path} names one column twice. Remove or rename one of the two.")
    inflows = [unused.pop(column_key(f"{r.name}.inflow_gwh"), -1) for r in entries.reservoir]
    demands, renewables = (
        {
            position: unused.pop(key)
            for position, area in enumerate(entries.area)
            if (key := column_key(f"{area.name}.{quantity}")) in unused
        }
        for quantity in ("demand_mw", "renewable_mw")
    )
    missing = f"{entries.reservoir[inflows.index(-1)].name}.inflow_gwh" if -1 in inflows else ""
    for column in unused.values():
        heading = sheet.headings[column]
        if "." not in heading and not any(map(_FIGURE.fullmatch, sheet.texts(column))):
            continue  # remarks, or dates
        advice = "Save the table as CSV in UTF-8" if "\ufffd" in heading else "Rename or remove it"
        also = f", and {missing} is missing" if missing else ""
        raise InputError(
            f"{sheet.path}: column {heading!r} is not RESERVOIR.inflow_gwh, AREA.demand_mw or "
            f"AREA.renewable_mw for an element of the case{also}. {advice}."
        )
    if missing:
        raise InputError(f"{sheet.path} has no column {missing}. Every reservoir needs its inflow.")
    return inflows, demands, renewables
