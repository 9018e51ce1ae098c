"""The columnar table in which results keep their rows."""

# Annotations stay text, so that inspect.signature works on those that name a lazy import.
from __future__ import annotations

import csv
import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TextIO, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from tieline.common.arrays import Bools, Ints
from tieline.common.text import spreadsheet_text

if TYPE_CHECKING:
    import pandas

_NOTEBOOK_ROWS = 20


class Record(BaseModel):
    """A typed group of fields: a table's row, or a part of a result."""

    # Schemas are built at first use, so that a command pays only for the types that it meets.
    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True, eq=False)
class Nested:
    """A column with a list in each row: row i holds `items[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    items: NDArray[Any] | Table[Any]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    def at(self, row: int) -> NDArray[Any] | Table[Any]:
        return self.items.take(np.arange(self.offsets[row], self.offsets[row + 1]))

    def take(self, rows: Ints) -> Nested:
        counts = self.counts[rows]
        offsets = np.concatenate(([0], np.cumsum(counts)))
        picked = np.repeat(self.offsets[rows] - offsets[:-1], counts) + np.arange(offsets[-1])
        return Nested(offsets, self.items.take(picked))


Column = NDArray[Any] | Nested


class Table[Row: Record]:
    """Equally long columns, named as the fields of `Row`. In JSON it is a list of rows.

    A missing value is NaN in a column of floats and None in a column of objects; both are null.
    """

    def __init__(self, /, **columns: Column) -> None:
        if len({len(column) for column in columns.values()}) > 1:
            raise ValueError(f"Columns of different lengths among {list(columns)}.")
        self.columns = columns

    @classmethod
    def from_rows(cls, row_type: type[Row], rows: Iterable[Row]) -> Self:
        """For a few rows with no lists in them. Build a large table from its columns."""
        listed = list(rows)
        names = row_type.model_fields
        return cls(**{name: _column([getattr(row, name) for row in listed]) for name in names})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column's values; of a nested column, the length of each list."""
        column = self.columns[name]
        return column.counts if isinstance(column, Nested) else column

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.columns)}>"

    def take(self, rows: Ints | Bools) -> Self:
        picked = np.arange(len(self))[rows]
        return type(self)(**{name: column.take(picked) for name, column in self.columns.items()})

    def head(self, count: int) -> Self:
        return self.take(np.arange(min(count, len(self))))

    def cell(self, row: int, name: str) -> Any:
        """One plain value; from a nested column, a list or a table."""
        column = self.columns[name]
        if not isinstance(column, Nested):
            return _plain(column[row : row + 1])[0]
        items = column.at(row)
        return items if isinstance(items, Table) else _plain(items)

    def row(self, row: int) -> dict[str, Any]:
        return self.take(np.array([row])).rows()[0]

    def rows(self) -> list[dict[str, Any]]:
        names = list(self.columns)
        columns = map(_plain, self.columns.values())
        return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(
            {
                name: _plain(column) if isinstance(column, Nested) else column
                for name, column in self.columns.items()
            }
        )

    def write_csv(self, stream: TextIO) -> None:
        writer = csv.writer(stream)
        writer.writerow(self.columns)
        columns = [map(_flat, _plain(column)) for column in self.columns.values()]
        writer.writerows(
            [spreadsheet_text(value) if isinstance(value, str) else value for value in row]
            for row in zip(*columns, strict=True)
        )

    def _repr_html_(self) -> str:
        shown = self.head(_NOTEBOOK_ROWS).rows()
        lines = [_html_row("th", self.columns), *(_html_row("td", row.values()) for row in shown)]
        return f"<table><caption>{len(shown)} of {len(self)} rows</caption>{''.join(lines)}</table>"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        row_type = get_args(source)[0]

        def check_columns(table: Table[Any]) -> Table[Any]:
            if row_type is Any:
                return table
            if table.columns.keys() != row_type.model_fields.keys():
                odd = sorted(table.columns.keys() ^ row_type.model_fields.keys())
                raise ValueError(f"The columns and {row_type.__name__} differ in {odd}.")
            return Table(**{name: table.columns[name] for name in row_type.model_fields})

        def rows_schema(_: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
            rows: Any = list[dict[str, Any]] if row_type is Any else list[row_type]  # type: ignore[valid-type]
            return handler(TypeAdapter(rows).core_schema)

        return core_schema.no_info_after_validator_function(
            check_columns,
            core_schema.is_instance_schema(Table),
            serialization=core_schema.plain_serializer_function_ser_schema(Table.rows),
            metadata={"pydantic_js_functions": [rows_schema]},
        )


def _column(values: list[Any]) -> NDArray[Any]:
    kinds = {type(value) for value in values}
    if float in kinds and kinds <= {float, int, type(None)}:
        return np.array(values, dtype=float)
    return np.array(values, dtype=None if kinds in ({int}, {bool}) else object)


def _plain(column: Column) -> list[Any]:
    if isinstance(column, Nested):
        items = column.items.rows() if isinstance(column.items, Table) else _plain(column.items)
        bounds = column.offsets.tolist()
        return [items[start:end] for start, end in pairwise(bounds)]
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        column = np.where(np.isfinite(column), column.astype(object), np.array(None))
    return list(column.tolist())


def _flat(value: Any) -> Any:
    """A cell's lists and rows as one text."""
    if isinstance(value, list):
        return "; ".join(str(_flat(item)) for item in value)
    if isinstance(value, Mapping):
        return " ".join(f"{key}={_flat(item)}" for key, item in value.items() if item is not None)
    return value


def _html_row(tag: str, values: Iterable[Any]) -> str:
    texts = ("" if v is None else f"{v:.7g}" if type(v) is float else str(_flat(v)) for v in values)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"
