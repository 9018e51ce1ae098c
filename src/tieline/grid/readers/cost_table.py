"""Generator costs from a CSV table, for any case."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.common.spreadsheet import Sheet, read_sheet
from tieline.grid.naming import find_generator, generator_names
from tieline.grid.network import Network
from tieline.grid.readers.columns import listed
from tieline.grid.readers.cost_rows import Curve, costs_from_curves, curves_from_costs
from tieline.grid.readers.matpower_columns import PIECEWISE, POLYNOMIAL
from tieline.grid.validation import validate

# Each column, and the headings that may stand for it.
_HEADINGS = {
    "bus": "bus bus_number bus_no bus_id bus_i gen_bus",
    "unit": "unit id unit_id gen_id machine_id",
    "c2": "c2 cost_per_mw2h quadratic quadratic_cost cost_quadratic",
    "c1": "c1 cost_per_mwh linear linear_cost cost_linear marginal_cost",
    "c0": "c0 fixed_cost_per_hour constant fixed fixed_cost no_load_cost cost_constant",
    "p_mw": "p_mw mw",
    "cost_per_hour": "cost_per_hour",
}
_COLUMN = {heading: name for name, headings in _HEADINGS.items() for heading in headings.split()}
_TERMS, _POINT = ("c2", "c1", "c0"), ("p_mw", "cost_per_hour")
_IS_TERM = np.arange(5) < 3
_IDLE = re.compile("name|fuel|type|note|comment|area|zone|start_?up|shut_?down|^[pq]_?m(in|ax)")
_UNIT_IN_HEADING = re.compile(r"_?[(\[].*")
_OTHER_UNIT = re.compile(r"kw|gw|\bp\.?u\b|btu|gj|cent|¢|k[$€£]")
_FORMAT = "the columns bus and unit, with c2, c1 and c0 or with p_mw and cost_per_hour"


class SetCosts(Edit[Network]):
    """Units that it does not list keep the cost that they have."""

    file_name: str
    curves: list[tuple[int, Curve]]  # each with its generator's position

    def apply(self, case: Network) -> Network:
        units, notes = case.generators, case.notes
        curves: list[Curve] = [(POLYNOMIAL, [])] * len(units)
        if case.active_costs:
            curves = curves_from_costs(case.active_costs, case.base_mva)
        else:
            lacks = units.p_min_pu != units.p_max_pu  # a fixed output needs no price
            lacks[[row for row, _ in self.curves]] = False
            names = generator_names(case)
            if missing := names[lacks & units.in_service].tolist():
                raise InputError(
                    f"{self.file_name} has no row for {listed(missing)}. Add one each."
                )
            if lacks.any():
                notes += (
                    f"Without a cost, so free if put in service: {listed(names[lacks].tolist())}.",
                )
        for row, curve in self.curves:
            curves[row] = curve
        costs = costs_from_curves(curves, case.base_mva, self.file_name)
        return validate(replace(case, active_costs=costs, notes=notes))

    def describe(self, case: Network) -> str:
        return f"generator costs from {self.file_name}"


def read_costs(path: Path, network: Network) -> SetCosts:
    sheet = read_sheet(path, lambda keys: "bus" in map(_column_name, keys), _FORMAT)
    column = _columns(sheet)
    present = [name for name in (*_TERMS, *_POINT) if name in column]
    values = np.full((len(sheet.rows), 5), np.nan)
    places = [(*_TERMS, *_POINT).index(name) for name in present]
    values[:, places] = sheet.numbers([column[name] for name in present], blank=np.nan)
    curves = [
        (unit, _curve(values[rows], f"{path}, line {sheet.lines[rows[-1]]}"))
        for unit, rows in _rows_by_generator(sheet, column, network).items()
    ]
    return SetCosts(file_name=path.name, curves=curves)


def _column_name(key: str) -> str | None:
    return _COLUMN.get(_UNIT_IN_HEADING.sub("", key))


def _columns(sheet: Sheet) -> dict[str, int]:
    """A column of numbers that is not understood may be part of the cost, so it is refused."""
    column: dict[str, int] = {}
    for place, (key, heading) in enumerate(zip(sheet.keys, sheet.headings, strict=True)):
        name, where = _column_name(key), f"{sheet.path}: the column {heading[:60]!r}"
        if name in column:
            raise InputError(f"{where} means the same as {sheet.headings[column[name]]!r}.")
        if name and _OTHER_UNIT.search(key):
            raise InputError(f"{where} is in another unit. Give power in MW and money per hour.")
        if name:
            column[name] = place
        elif not _IDLE.search(key) and any(map(_looks_numeric, sheet.texts(place))):
            raise InputError(f"{where} is not known. Rename or remove it: a table has {_FORMAT}.")
    if "c1" not in column and not column.keys() >= set(_POINT):
        raise InputError(f"{sheet.path} has no costs. It needs {_FORMAT}.")
    return column


def _looks_numeric(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell.lower().replace("e", "")))


def _rows_by_generator(sheet: Sheet, column: dict[str, int], case: Network) -> dict[int, list[int]]:
    buses = sheet.integers(column["bus"]).tolist()
    ids = sheet.texts(column["unit"]) if "unit" in column else [""] * len(buses)
    numbers = case.buses.number[case.generators.bus].tolist()
    known = {key: unit for unit, key in enumerate(zip(numbers, case.generators.unit, strict=True))}
    rows = defaultdict(list)
    for row, (bus, label) in enumerate(zip(buses, ids, strict=True)):
        key = (bus, label.strip("'").strip())  # PSS/E writes '1 '
        if key not in known:
            try:
                known[key] = find_generator(case, bus, key[1] or None)
            except InputError as error:
                raise InputError(f"{sheet.path}, line {sheet.lines[row]}: {error}") from error
        rows[known[key]].append(row)
    return rows


def _curve(rows: Floats, where: str) -> Curve:
    """From one generator's rows of c2, c1, c0, p_mw and cost_per_hour, with NaN where empty."""
    terms, points = rows[:, :3], rows[:, 3:]
    if len(rows) == 1 and not np.isnan(terms[0, 1]) and np.isnan(points[0, 1]):
        return POLYNOMIAL, np.nan_to_num(terms[0]).tolist()
    if len(np.unique(points[:, 0])) == len(rows) > 1 and (np.isnan(rows) == _IS_TERM).all():
        return PIECEWISE, points[points[:, 0].argsort()].ravel().tolist()
    raise InputError(
        f"{where}: give this generator one row with at least c1, or else two rows or more, "
        "each with another p_mw and its cost_per_hour."
    )
