"""A figure for each month and element: reading it from a simulation, and showing it."""

from typing import Any, NamedTuple

import numpy as np

from tieline.capabilities.context import Context
from tieline.capabilities.hydro.operation import HydroOperation
from tieline.capabilities.hydro.policies import Horizon, NamedPolicy, PolicyUsed, standing_policy
from tieline.capabilities.hydro.selection import HydroResult, about
from tieline.capabilities.hydro.simulation import PathChoice, scored
from tieline.common.arrays import Floats, Ints, Texts
from tieline.common.text import printable
from tieline.hydro.case import HydroCase, find_stages, with_stages
from tieline.hydro.policy import myopic_policy
from tieline.report.summary import Summary

MOST_SAID = 3  # up to so many figures get a sentence each
_MOST_ROWS, _MOST_COLUMNS = 24, 6


class MonthlyResult(HydroResult):
    path_count: int | None = None
    paths: PathChoice | None = None
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None  # null under the myopic policy

    def say_basis(self, say: Summary) -> None:
        assert self.paths and self.horizon
        name = "SDDP" if self.policy else "myopic"
        say.text(f"Under the {name} policy for {{case_name}}, on {self.paths.words}.")
        if self.policy:
            self.horizon.say_end(say.at("horizon"))
            self.policy.say(say.at("policy"))


class Monthly(NamedTuple):
    """Rows go by month and then element."""

    values: Floats  # [path, row]
    element: Ints
    when: dict[str, Any]  # the columns `stage` and `month`
    fields: dict[str, Any]  # of a `MonthlyResult`


def by_month(
    context: Context,
    case: HydroCase,
    source: tuple[str, str],
    elements: Ints,
    month_and_year: tuple[int | None, int | None],
    samples: int | None,
    policy: str = "sddp",
) -> Monthly:
    """`source` is a table of the operation and one of its columns."""
    if policy == "myopic":
        named, inflows = NamedPolicy("myopic", myopic_policy(case)), None
    else:
        trained = standing_policy(context, case)
        named, inflows = NamedPolicy.of("sddp", trained), trained.settings.inflows
    horizon = with_stages(case, named.policy.stages)
    stages = find_stages(horizon, *month_and_year)
    choice = PathChoice.of(case, samples, inflows, 0)
    run = scored(context, case, named, choice, all_details=True)
    operation = context.result(run.operation_result_id or "", HydroOperation)
    table, column = source
    every = getattr(operation, table)[column].reshape(operation.scenarios, horizon.stages, -1)
    months = np.array([case.date_in_words(stage) for stage in stages], object)
    basis = {"path_count": len(every), "paths": choice, "horizon": run.horizon}
    return Monthly(
        every[:, stages][:, :, elements].reshape(len(every), -1),
        np.tile(elements, len(stages)),
        {"stage": 1 + np.repeat(stages, len(elements)), "month": months.repeat(len(elements))},
        about(case) | basis | {"policy": run.policy},
    )


def say_grid(say: Summary, table: str, names: Texts, rows: int, cell: str, title: str) -> None:
    """A table that goes by month and then element, as months down and elements across."""
    shown, starts = names[:_MOST_COLUMNS], range(0, rows, len(names))
    cells = (
        [f"{{{table}[{start}].month}}", *(cell.format(start + k) for k in range(len(shown)))]
        for start in starts[:_MOST_ROWS]
    )
    is_cut = len(shown) < len(names) or len(starts) > _MOST_ROWS
    rest = f" (in part; the table {table} has all)" * is_cut
    say.cells(["Month", *map(printable, shown)], cells, title + rest)
