"""A figure is a stored field, found by its path and printed with the unit that its name gives."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from tieline.common.table import Table
from tieline.common.text import printable


@dataclass(frozen=True)
class Figure:
    """Text that was shown, and where it is stored."""

    text: str
    result_id: str
    field: str  # such as "outages[0].max_loading_percent"


@dataclass(frozen=True)
class Unit:
    symbol: str
    decimals: int
    is_money: bool = False  # the result's `currency`, if it has one, goes before the symbol


# The first ending that fits a field's name decides.
_UNITS = {
    "objective_cost": Unit("per hour", 2, True),
    "_per_hour": Unit("per hour", 2, True),
    "_per_mwh": Unit("per MWh", 2, True),
    "_per_mvarh": Unit("per Mvarh", 2, True),
    "_mw": Unit("MW", 1),
    "_mvar": Unit("Mvar", 1),
    "_mva": Unit("MVA", 1),
    "_mwh": Unit("MWh", 0),
    "_gwh": Unit("GWh", 0),
    "_kv": Unit("kV", 1),
    "_pu": Unit("pu", 4),
    "_deg": Unit("deg", 2),
    "_percent": Unit("%", 1),
    "_seconds": Unit("s", 2),
    "_hours": Unit("h", 0),
    "_cost": Unit("", 2, True),
    "_bound": Unit("", 2, True),
}
_NO_UNIT = Unit("", 2)
# Integers that name something take no thousands separator.
_IDENTIFIER = re.compile(r"(^|_)(bus|islanded_buses|area|zone|year|scenario|seed|line|id)$")
_STEP = re.compile(r"(?:^|\.)([A-Za-z_]\w*)|\[([^\]]+)\]")
_MOST_LISTED = 8
_MOST_DECIMALS = 4


def unit_of(name: str) -> Unit:
    return next((unit for end, unit in _UNITS.items() if f"_{name}".endswith(end)), _NO_UNIT)


def unit_text(name: str, currency: str = "") -> str:
    unit = unit_of(name)
    return printable(f"{currency if unit.is_money else ''} {unit.symbol}".strip())


def heading(name: str) -> str:
    """A field's name in words, without its unit."""
    for end, unit in _UNITS.items():
        if unit.symbol and end.startswith("_") and name.endswith(end):
            name = name.removesuffix(end)
            break
    return name.replace("_", " ").capitalize()


def field_name(path: str) -> str:
    """The last name in a path, which carries the unit."""
    return str([name for name, _ in _STEP.findall(path) if name][-1])


def resolve(result: BaseModel, path: str) -> Any:
    """The value at a path such as `outages[2].violations[0].name`. Raises `LookupError`."""
    if not path or _STEP.sub("", path):
        raise LookupError(f'"{path}" is not a path of field names and [positions].')
    value: Any = result
    row: int | None = None
    for name, index in _STEP.findall(path):
        if isinstance(value, Table) and row is None:
            if not index.isdecimal() or int(index) >= len(value):
                raise LookupError(f"{path}: name one of the {len(value)} rows, counting from [0].")
            row = int(index)
        elif isinstance(value, Table) and row is not None and name in value.columns:
            value, row = value.cell(row, name), None
        elif isinstance(value, BaseModel) and name in _fields(value):
            value = getattr(value, name)
        elif isinstance(value, Mapping) and (name or index) in value:
            value = value[name or index]
        elif isinstance(value, list | tuple) and index.isdecimal() and int(index) < len(value):
            value = value[int(index)]
        else:
            raise LookupError(f"{path}: there is no {name or index}.")
    return value if row is None else value.row(row)


def _fields(model: BaseModel) -> set[str]:
    return {*type(model).model_fields, *type(model).model_computed_fields}


def format_value(value: Any, name: str, style: str = "", currency: str = "") -> str:
    """Print a field. Styles: `+` shows the sign, `abs` drops it, `bare` leaves out the unit."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, Table):
        return f"{len(value):,}"
    if isinstance(value, Sequence):
        shown = ", ".join(format_value(v, name, style, currency) for v in value[:_MOST_LISTED])
        more = f" and {len(value) - _MOST_LISTED:,} more" if len(value) > _MOST_LISTED else ""
        return shown + more or "none"
    if not isinstance(value, int | float):
        raise LookupError(f"{name} is a group of fields. Name one of them.")
    number = _number(abs(value) if "abs" in style else value, name, "+" if "+" in style else "")
    unit = "" if "bare" in style else unit_text(name, currency)
    return number + unit if unit in ("", "%") else f"{number} {unit}"


def _number(value: float, name: str, sign: str) -> str:
    if isinstance(value, int):
        return str(value) if _IDENTIFIER.search(name) else f"{value:{sign},}"
    if "mismatch" in name or ("tolerance" in name and value < 1e-3):
        return f"{value:.1e}"
    decimals = unit_of(name).decimals
    if abs(value) >= 1e8:
        decimals = 0
    elif 10**-3 <= abs(value) < 1:
        # Two significant digits at least, for feeders whose losses are kilowatts.
        decimals = max(decimals, min(_MOST_DECIMALS, 1 - math.floor(math.log10(abs(value)))))
    rounded = round(value, decimals)
    return f"{rounded:{sign},.{decimals}f}" if rounded else f"{0:.{decimals}f}"
