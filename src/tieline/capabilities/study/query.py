"""Filtering, sorting, paging and exporting any stored table."""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field

from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.capabilities.study.status import result_rows
from tieline.common.arrays import Bools, Ints
from tieline.common.errors import InputError
from tieline.common.table import Nested, Record, Table
from tieline.report.figures import heading, resolve
from tieline.report.summary import Summary

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ALSO_CALLED = {
    "buses": "bus voltage voltages bus_voltages prices lmps nodal_prices bus_prices",
    "branches": "branch line lines flows line_flows branch_flows loadings line_loadings",
    "generators": "generator gen gens units dispatch generator_dispatch generator_outputs",
    "outages": "outage contingency contingencies n-1 ranking",
}
_MOST_COLUMNS_SHOWN = 7

TableName = Annotated[
    str, Field(description="A table of the result: buses, outages, outages[0].violations, ...")
]
SourceId = Annotated[
    str | None, Field(description="Default: the latest fresh result that has this table.")
]


class Condition(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    column: str
    test: Literal["=", "!=", "<", "<=", ">", ">=", "contains"] = "="
    value: bool | float | str


class Rows(Result):
    """Some rows of a stored table."""

    reply_bytes: ClassVar[int] = 12_000  # a page was asked for, so it is not cut to a few rows

    source_result_id: str
    table: str
    fresh: bool = Field(description="Whether the source is of the case as it stands now.")
    currency: str = ""
    total_count: int
    match_count: int
    offset: int
    rows: Table[Any]

    def summarize(self, say: Summary) -> None:
        say.finding("{match_count} of the {total_count} rows of {table} in {source_result_id}.")
        names = list(self.rows.columns)
        say.table("rows", {n: heading(n) for n in names[:_MOST_COLUMNS_SHOWN]}, len(self.rows))
        if hidden := names[_MOST_COLUMNS_SHOWN:]:
            say.note("Further columns: {names}.", names=", ".join(hidden))
        if len(self.rows) < self.match_count:
            say.note("Only some are shown: set a limit or an offset, or export the table.")
        if not self.fresh:
            say.note("{source_result_id} is not of the case as it stands now.")


class ExportedTable(Result):
    """A CSV file that was written."""

    source_result_id: str
    table: str
    path: str
    row_count: int

    def summarize(self, say: Summary) -> None:
        say.finding("Wrote {row_count} rows of {table} from {source_result_id} to {path}.")


def _tables(result: Result) -> list[str]:
    return [name for name, value in result if isinstance(value, Table) and len(value)]


def _find_table(context: Context, name: str, result_id: str | None) -> tuple[Result, Table[Any]]:
    path = name.replace(" ", "_").casefold().removesuffix("_results")
    path = next((table for table, words in _ALSO_CALLED.items() if path in words.split()), path)
    if result_id is None:
        result_id = _latest_with(context, path.partition("[")[0])
    result = context.result(result_id, Result)  # type: ignore[type-abstract]
    try:
        table = resolve(result, path)
    except LookupError:
        table = None
    if not isinstance(table, Table):
        tables = ", ".join(_tables(result)) or "none"
        raise InputError(f"{result_id} has no table {name}. Its tables: {tables}.")
    return result, table


def _latest_with(context: Context, table: str) -> str:
    fresh = [row for row in result_rows(context.study) if row.fresh and row.kind in Result.kinds]
    offered: dict[str, str] = {}
    for row in fresh:
        for name, field in Result.kinds[row.kind].model_fields.items():
            if "Table[" in str(field.annotation):
                offered.setdefault(name, row.result_id)
    if table not in offered:
        choice = f"Choose from: {', '.join(offered)}." if offered else "Solve the case first."
        raise InputError(f"No result of the case as it stands has a table {table}. {choice}")
    return offered[table]


def _column_name(table: Table[Any], name: str) -> str:
    """The column of that name, which may lack its unit."""
    wanted = name.replace(" ", "_").casefold()
    fitting = [column for column in table.columns if column.startswith(f"{wanted}_")]
    if wanted == "price":  # of active power, unless the other is named
        fitting = [column for column in fitting if column.endswith("_mwh")]
    if wanted not in table.columns and len(fitting) != 1:
        raise InputError(f"There is no column {name}. Choose from: {', '.join(table.columns)}.")
    return wanted if wanted in table.columns else fitting[0]


def _comparable(table: Table[Any], name: str) -> Any:
    """A column as floats with NaN for null or, if it holds text, as text in lower case."""
    column = table[_column_name(table, name)]
    if column.dtype.kind in "OU" and any(isinstance(value, str) for value in column):
        return np.array([(value or "").casefold() for value in column.tolist()])
    return column.astype(float)


def _meets(table: Table[Any], condition: Condition) -> Bools:
    name, value = _column_name(table, condition.column), condition.value
    column = table.columns[name]
    if condition.test == "contains" and isinstance(column, Nested):
        items = column.items["name"] if isinstance(column.items, Table) else column.items
        found = _meets(Table(item=items), Condition(column="item", value=value))
        return np.isin(
            np.arange(len(table)), np.repeat(np.arange(len(table)), column.counts)[found]
        )
    values = _comparable(table, name)
    if values.dtype.kind == "U":
        text = (f"{value:.15g}" if isinstance(value, float) else str(value)).casefold()
        if condition.test == "contains":
            return np.asarray(np.char.find(values, text) >= 0)
        return np.asarray(_COMPARISONS[condition.test](values, text))
    try:
        return np.asarray(_COMPARISONS[condition.test](values, float(value)) & ~np.isnan(values))
    except ValueError, KeyError:
        raise InputError(
            f"{name} holds numbers: compare it with one, by = < > and so on."
        ) from None


def select_rows(
    table: Table[Any], where: list[Condition], sort_by: str | None, descending: bool
) -> Ints:
    """The positions of the rows that meet all conditions. Nulls sort last; ties keep order."""
    keep = np.ones(len(table), dtype=bool)
    for condition in where:
        keep &= _meets(table, condition)
    rows = np.flatnonzero(keep)
    if sort_by is None:
        return rows
    keys = _comparable(table, sort_by)[rows]
    if keys.dtype.kind == "U":
        keys = np.unique(keys, return_inverse=True)[1]
    return rows[np.argsort(-keys if descending else keys, kind="stable")]


@capability(
    "study",
    phrasings=[
        "[first | top] [{limit}] [rows] {table} table",
        "[first | top] [{limit}] [rows] table {table}",
        "[first | top] [{limit}] {table} [from] [result] {result_id}",
    ],
    options=[
        "[from] [result] {result_id}",
        "(sorted | sort | ordered | order) by {sort_by}",
        "(descending | largest first | highest first) {descending=true}",
        "(ascending | smallest first | lowest first) {descending=false}",
        "(where! | with) <condition:where> [(and <condition:where>)+]",
    ],
    examples=["Show the branches table sorted by loading descending"],
)
def query_result(
    context: Context,
    table: TableName,
    result_id: SourceId = None,
    where: Annotated[list[Condition], Field(description="Rows must meet all of these.")] = [],  # noqa: B006
    sort_by: str | None = None,
    descending: bool = False,
    columns: Annotated[list[str] | None, Field(description="Default: all.")] = None,
    limit: Annotated[int, Field(ge=1, le=1000)] = 10,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> Rows:
    """Filter, sort and page a table of a stored result. It solves nothing."""
    source, whole = _find_table(context, table, result_id)
    matches = select_rows(whole, where, sort_by, descending)
    page = whole.take(matches[offset : offset + limit])
    tested = [condition.column for condition in where] + ([sort_by] if sort_by else [])
    # What was asked about comes right after the row's name, where a narrow table still shows it.
    wanted = columns or [*list(whole.columns)[:1], *tested, *whole.columns]
    names = dict.fromkeys(_column_name(whole, name) for name in wanted)
    fingerprint = context.study.result(source.result_id).fingerprint
    rows = Rows(
        source_result_id=source.result_id,
        table=table,
        fresh=fingerprint in context.study.current_fingerprints(),
        currency=getattr(source, "currency", ""),
        total_count=len(whole),
        match_count=len(matches),
        offset=offset,
        rows=Table(**{name: page.columns[name] for name in names}),
    )
    return context.store(rows, drawn_from=source)


@capability(
    "study",
    changes=True,
    phrasings=[
        "(export | save | write [out] | put | send) [all] [table] ({table} [table]"
        " | (them | it! | that! | those! | these! | result) {table=@@}) [(as | to"
        " | in!) csv [file]] [to | as | into | called] {path}",
        "{table} [table] (to | as | into) {path}",
        "result (to | into) {path} {table=@@}",
        "[export | save | put] {table} [table] (as | to | in! | into) (csv | spreadsheet)"
        " [file] [? | .] (call | name | named | called) {path}",
    ],
    options=["[from] [result] {result_id}"],
    examples=["Export the outages table to outages.csv"],
)
def export_table(
    context: Context,
    table: TableName,
    path: Annotated[str, Field(description="The CSV file to write.")],
    result_id: SourceId = None,
) -> ExportedTable:
    """Write a whole table of a stored result as CSV."""
    if not path.casefold().endswith(".csv"):
        raise InputError(f"Tables are written as CSV: give {path} the ending .csv.")
    source, whole = _find_table(context, table, result_id)

    def write(file: Path) -> None:
        # With the byte order mark, spreadsheets read the names as UTF-8.
        with file.open("w", encoding="utf-8-sig", newline="") as stream:
            whole.write_csv(stream)

    context.write(path, write)
    return ExportedTable(
        source_result_id=source.result_id, table=table, path=path, row_count=len(whole)
    )
