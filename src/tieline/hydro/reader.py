"""Read a hydrothermal case: a TOML file and the table beside it."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from tieline.common.arrays import Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.common.spreadsheet import heading_key, read_text
from tieline.hydro.case import (
    Areas,
    DeficitTiers,
    HydroCase,
    Links,
    Reservoirs,
    Thermals,
    Uncertainty,
    find_name,
    same_month_within,
)
from tieline.hydro.checks import check_case
from tieline.hydro.limits import MAX_CASE_BYTES, MAX_STAGES
from tieline.hydro.schema import CaseFile, Profile
from tieline.hydro.table import column_key, complete_stages, read_table

BUILT_IN = {
    "sin4": "a reconstruction of a published four-subsystem Brazilian example, partly with chosen "
    "figures: its costs are not those of the real system, or of the source"
}
_KINDS = ("area", "reservoir", "thermal", "link")


def read_case(source: str | Path, resolve: Callable[[str], Path] = Path) -> HydroCase:
    """Read a built-in case, a TOML file, or the `case.toml` of a folder.

    `resolve` turns each file's name into its path, and may refuse it.
    """
    name = source.strip().lower() if isinstance(source, str) else ""
    if edition := BUILT_IN.get(name, ""):
        source, resolve = Path(__file__).parent / "data" / name, Path
    path = resolve(str(source))
    if path.is_dir():
        path = resolve(str(path / "case.toml"))
    if not path.is_file():
        raise InputError(
            f"There is no hydrothermal case at {source}. Give a TOML file, a folder that holds "
            f"case.toml, or a built-in case: {', '.join(BUILT_IN)}."
        )
    entries = _read_entries(path)
    _check_names(path, entries)
    beside = path.parent / PureWindowsPath(entries.uncertainty.file).as_posix()
    table = read_table(resolve(str(beside)), entries)
    try:
        case = _with_first_stage(_assemble(entries, table, edition), entries)
        check_case(case)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return case


def _read_entries(path: Path) -> CaseFile:
    text = read_text(path, MAX_CASE_BYTES)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a hydrothermal case in TOML: {error}. Correct that line, and save the "
            "file as UTF-8."
        ) from None
    try:
        return CaseFile.model_validate(document)
    except ValidationError as error:
        # An unknown key first: it is often the misspelling of one that is missing.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        described = "; ".join(_describe(fault, document) for fault in faults[:3])
        raise InputError(f"{path}: {described}. docs/hydro-format.md lists the keys.") from None


def _check_names(path: Path, entries: CaseFile) -> None:
    """The table's header knows no letter case, so names must differ by more."""
    for kind in ("area", "reservoir", "thermal"):
        seen = set()
        for entry in getattr(entries, kind):
            if heading_key(entry.name) in seen:
                raise InputError(f"{path}: Two {kind} entries are named {entry.name}. Rename one.")
            seen.add(heading_key(entry.name))


def _describe(fault: Any, document: dict[str, Any]) -> str:
    place = list(fault["loc"])
    element = ""
    if len(place) > 1 and place[0] in _KINDS:
        entry = document[place[0]][place[1]]
        name = entry.get("name") if isinstance(entry, dict) else None
        element, place = f"{place[0]} {name or place[1] + 1}: ", place[2:]
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in place)
    if fault["type"] == "extra_forbidden":
        return f"{element}unknown key {key}"
    if fault["type"] == "missing":
        return f"{element}{key} is missing"
    if fault["type"] == "value_error":
        return f"{element}{key}: {fault['ctx']['error']}"
    given = "" if isinstance(fault["input"], list | dict) else f" = {fault['input']!r:.40}"
    return f"{element}{key}{given}: {fault['msg'][0].lower()}{fault['msg'][1:]}"


class _Columns:
    """Turns the entries of one kind into arrays."""

    def __init__(self, case: CaseFile, kind: str, rows: int) -> None:
        self._case, self._kind, self._rows = case, kind, rows
        self._entries: Sequence[BaseModel] = getattr(case, kind)

    def values(self, key: str) -> Any:
        return np.array([getattr(entry, key) for entry in self._entries], np.float64)

    def names(self) -> Texts:
        return np.array([vars(entry)["name"] for entry in self._entries], object)

    def areas(self, key: str) -> Ints:
        names = [area.name for area in self._case.area]
        found: dict[str, int] = {}
        for position, entry in enumerate(self._entries):
            if (name := getattr(entry, key)) not in found:
                try:
                    found[name] = find_name(names, name, "area")
                except InputError as error:
                    raise InputError(f"{self._label(position)}: {error}") from None
        return np.array([found[getattr(entry, key)] for entry in self._entries], np.int64)

    def profile(self, key: str) -> Floats:
        table = np.empty((self._rows, len(self._entries)))
        months = (self._case.start[1] - 1 + np.arange(self._rows)) % 12
        for position, entry in enumerate(self._entries):
            values, by_stage = getattr(entry, key)
            if by_stage and len(values) < self._case.stages:
                raise InputError(
                    f"{self._label(position)}: {key} has {len(values)} values by_stage, but the "
                    f"case has {self._case.stages} stages. Give one for each."
                )
            # Past its end a list repeats its last year, or for a month it lacks, its last value.
            stages = (same_month_within(row, len(values)) for row in range(self._rows))
            table[:, position] = np.take(
                values, [max(s, -1) for s in stages] if by_stage else months
            )
        return table

    def _label(self, position: int) -> str:
        return f"{self._kind} {getattr(self._entries[position], 'name', position + 1)}"


def _assemble(entries: CaseFile, table: Uncertainty, edition: str) -> HydroCase:
    lengths = [
        min(len(value.values), MAX_STAGES)
        for kind in _KINDS
        for entry in getattr(entries, kind)
        for value in entry.__dict__.values()
        if isinstance(value, Profile) and value.by_stage
    ]
    rows = max([1, *lengths]) + 12
    areas, reservoirs, thermals, links = (_Columns(entries, kind, rows) for kind in _KINDS)
    tiers = [
        (position, tier) for position, area in enumerate(entries.area) for tier in area.deficit
    ]
    return HydroCase(
        name=entries.name,
        edition=edition,
        currency=entries.currency,
        start_year=entries.start[0],
        start_month=entries.start[1] - 1,
        stages=entries.stages,
        known_stages=min([MAX_STAGES if table.is_history else complete_stages(table), *lengths]),
        stage_hours=entries.stage_hours,
        discount=entries.discount,
        areas=Areas(areas.names(), areas.profile("demand_mw"), areas.profile("renewable_mw")),
        tiers=DeficitTiers(
            np.array([position for position, _ in tiers], np.int64),
            np.array([tier.share for _, tier in tiers], np.float64),
            np.array([tier.cost_per_mwh for _, tier in tiers], np.float64),
        ),
        reservoirs=Reservoirs(
            reservoirs.names(),
            reservoirs.areas("area"),
            reservoirs.values("capacity_gwh"),
            reservoirs.values("initial_gwh"),
            reservoirs.profile("max_mw"),
            reservoirs.profile("efficiency"),
            reservoirs.values("spill_cost_per_mwh"),
            reservoirs.values("final_value_per_mwh"),
        ),
        thermals=Thermals(
            thermals.names(),
            thermals.areas("area"),
            thermals.profile("min_mw"),
            thermals.profile("max_mw"),
            thermals.profile("cost_per_mwh"),
            thermals.values("emergency").astype(np.bool_),
        ),
        links=Links(
            links.areas("from_area"),
            links.areas("to_area"),
            links.profile("max_mw"),
            links.profile("cost_per_mwh"),
        ),
        uncertainty=table,
    )


def _with_first_stage(case: HydroCase, entries: CaseFile) -> HydroCase:
    """Known values replace a column of the table where there is one, else the profile."""
    columns = [column_key(name) for name in case.columns]
    profiles = {
        column_key(f"{name}.{quantity}"): getattr(case.areas, quantity)[0, area : area + 1]
        for area, name in enumerate(case.areas.name)
        for quantity in ("demand_mw", "renewable_mw")
    }
    known = {}
    for name, value in entries.uncertainty.first_stage.items():
        if column_key(name) in columns:
            known[columns.index(column_key(name))] = value
        elif column_key(name) in profiles:
            profiles[column_key(name)][:] = value
        else:
            raise InputError(
                f"uncertainty.first_stage: {name!r} is not RESERVOIR.inflow_gwh, AREA.demand_mw "
                "or AREA.renewable_mw for an element of the case. Correct the name."
            )
    table = replace(
        case.uncertainty,
        first_stage_columns=np.array(list(known), np.int64),
        first_stage_values=np.array(list(known.values()), np.float64),
    )
    return replace(case, uncertainty=table)
