"""Pairing the rows of two results' tables, to find what changed most."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tieline.capabilities.result import Result
from tieline.common.table import Table
from tieline.report.figures import unit_of

# For each table whose rows can be paired: the column that names a row, and the one to compare.
PAIRED = {
    "generators": ("name", "p_mw"),
    "buses": ("bus", "vm_pu"),
    "branches": ("name", "loading_percent"),
    "outages": ("name", "max_loading_percent"),
    "scenarios": ("scenario", "cost"),
    "policies": ("name", "mean_cost"),
}
_IDENTITY = ("from_bus", "to_bus", "circuit", "bus", "unit")


def visible(name: str) -> float:
    """The least change that shows when it is printed."""
    return 0.5 * 10.0 ** -(unit_of(name).decimals + name.endswith("_mw"))


def _tables(before: Result, after: Result, name: str) -> list[Table[Any]]:
    """Both results' tables of that name, or neither."""
    found = [getattr(result, name, None) for result in (before, after)]
    tables = [each for each in found if isinstance(each, Table) and len(each)]
    return tables if len(tables) == 2 else []


def renamed(before: Result, after: Result) -> dict[str, str]:
    """A second circuit turns "line 1-2" into "line 1-2 circuit 1"; likewise a second unit."""

    def unpaired(table: Table[Any], other: Table[Any]) -> dict[tuple[Any, ...], str]:
        shared = set(other["name"].tolist())
        rows = [row for row, name in enumerate(table["name"].tolist()) if name not in shared]
        columns = [name for name in _IDENTITY if name in table.columns]
        return {tuple(table.cell(row, c) for c in columns): table["name"][row] for row in rows}

    names: dict[str, str] = {}
    for table in ("generators", "branches", "outages"):
        if tables := _tables(before, after, table):
            old, new = unpaired(*tables), unpaired(*reversed(tables))
            names |= {old[key]: new[key] for key in old.keys() & new.keys() if any(key)}
    return names


def row_changes(
    before: Result, after: Result, table: str, new_names: Mapping[str, str]
) -> Table[Any]:
    if not (tables := _tables(before, after, table)):
        return Table()
    key, column = PAIRED[table]
    keys, values = [each[key] for each in tables], [each[column].astype(float) for each in tables]
    if new_names and key == "name":
        keys[0] = np.array([new_names.get(name, name) for name in keys[0]], object)
    if table == "generators":  # one that is not in service gives nothing
        absent = [np.array(sorted({*keys[1 - n]} - {*keys[n]}), object) for n in (0, 1)]
        keys = [np.concatenate(pair) for pair in zip(keys, absent, strict=True)]
        values = [np.pad(each, (0, len(more))) for each, more in zip(values, absent, strict=True)]
    names, first, second = np.intersect1d(keys[0], keys[1], return_indices=True)
    was, now = values[0][first], values[1][second]
    columns = {f"before_{column}": was, f"after_{column}": now, f"change_{column}": now - was}
    order = np.argsort(-np.abs(now - was), kind="stable")
    changed = order[np.abs(now - was)[order] >= visible(column)]
    return Table(**{key: names}, **columns).take(changed)
