"""Where two results differ, field by field."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from tieline.common.table import Nested, Table

# Room for another processor's rounding, and far below what an answer prints.
_RELATIVE_TOLERANCE = 1e-8
_ABSOLUTE_TOLERANCE = 1e-6
_LISTS = (Table, list, tuple)
_OF_THE_RUN = re.compile(r"(\w+_)?(seconds|per_second)|result_id")


class Difference(NamedTuple):
    field: str  # of a column, the cell that differs most
    stored: Any
    replayed: Any
    value_count: int = 1  # how many values of that column differ


def differences(stored: Any, replayed: Any, path: str = "") -> Iterator[Difference]:
    """Compare two results, or parts of them. Timings and a result's own id do not count."""
    stored, replayed = _opened(stored), _opened(replayed)
    if isinstance(stored, Mapping) and isinstance(replayed, Mapping):
        for name in {**stored, **replayed}:
            if not _OF_THE_RUN.fullmatch(str(name)):
                inner = f"{path}.{name}".lstrip(".")
                yield from differences(stored.get(name), replayed.get(name), inner)
    elif isinstance(stored, np.ndarray) and isinstance(replayed, np.ndarray):
        yield from _of_arrays(stored, replayed, path)
    elif isinstance(stored, _LISTS) and isinstance(replayed, _LISTS):
        yield from _of_lists(stored, replayed, path)
    elif _gaps(np.array([_single(stored)]), np.array([_single(replayed)])).any():
        yield Difference(path, _single(stored), _single(replayed))


def _opened(value: Any) -> Any:
    """A record's fields by name, or anything else as it is."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, BaseModel) else value


def _of_arrays(stored: NDArray[Any], replayed: NDArray[Any], path: str) -> Iterator[Difference]:
    if stored.shape != replayed.shape:
        yield Difference(path, f"shape {stored.shape}", f"shape {replayed.shape}")
    elif (gaps := _gaps(stored, replayed)).any():
        worst = np.unravel_index(gaps.argmax(), gaps.shape)
        cell = path + "".join(f"[{position}]" for position in worst)
        yield Difference(cell, stored[worst], replayed[worst], int(np.count_nonzero(gaps)))


def _of_lists(stored: Any, replayed: Any, path: str) -> Iterator[Difference]:
    if len(stored) != len(replayed):
        yield Difference(path, f"{len(stored):,} long", f"{len(replayed):,} long")
    elif isinstance(stored, Table):
        yield from _of_tables(stored, replayed, path)
    else:
        pairs = enumerate(zip(stored, replayed, strict=True))
        found = [each for k, pair in pairs for each in differences(*pair, f"{path}[{k}]")]
        yield from _first_of_each_field(found)


def _of_tables(stored: Table[Any], replayed: Table[Any], path: str) -> Iterator[Difference]:
    if list(stored.columns) != list(replayed.columns):
        yield Difference(path, ", ".join(stored.columns), ", ".join(replayed.columns))
        return
    for name in stored.columns:
        if _OF_THE_RUN.fullmatch(name):
            continue
        gaps = _gaps(stored.columns[name], replayed.columns[name])
        if gaps.any():
            row = int(gaps.argmax())
            cells = stored.cell(row, name), replayed.cell(row, name)
            for each in differences(*cells, f"{path}[{row}].{name}"):
                yield each._replace(value_count=int(np.count_nonzero(gaps)))


def _gaps(stored: Any, replayed: Any) -> Any:
    """By how much each row of two equally long columns differs: zero where they agree."""
    if isinstance(stored, Table):
        gaps = (_gaps(column, replayed.columns[name]) for name, column in stored.columns.items())
        return np.max(list(gaps), axis=0)
    if isinstance(stored, Nested):
        if (other_length := stored.counts != replayed.counts).any():
            return other_length
        gaps_by_row = np.zeros(len(stored))
        rows = np.repeat(np.arange(len(stored)), stored.counts)
        np.maximum.at(gaps_by_row, rows, _gaps(stored.items, replayed.items))
        return gaps_by_row
    if not {stored.dtype.kind, replayed.dtype.kind} <= {"f", "c"}:
        return stored.astype(object) != replayed.astype(object)
    agree = np.isclose(stored, replayed, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(agree, 0.0, np.nan_to_num(np.abs(stored - replayed), nan=np.inf))


def _single(value: Any) -> Any:
    """A value that faces one of another type is shown by its kind alone."""
    is_group = isinstance(value, (Mapping, np.ndarray, *_LISTS))
    return f"a {type(value).__name__}" if is_group else value


def _first_of_each_field(found: list[Difference]) -> list[Difference]:
    groups: dict[str, list[Difference]] = {}
    for each in found:
        groups.setdefault(re.sub(r"\[\d+\]", "", each.field), []).append(each)
    return [
        group[0]._replace(value_count=sum(each.value_count for each in group))
        for group in groups.values()
    ]
