"""The command for the optimal power flow."""

from typing import Annotated, Literal

import typer

from tieline.interfaces.cli.frame import Common, command
from tieline.interfaces.cli.grid_options import Case, Costs


@command()
def opf(
    common: Common,
    case: Case = None,
    solver: Annotated[
        Literal["auto", "native", "ipopt"],
        typer.Option(help="auto is the native method, with Ipopt if that fails."),
    ] = "auto",
    costs: Costs = None,
) -> int:
    """Find the dispatch of least cost within all limits."""
    return common.call("solve_acopf_case", case=case, solver=solver, costs_file=costs)
