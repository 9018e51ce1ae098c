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
    secure: Annotated[
        bool, typer.Option("--secure", help="Keep the limits after any one outage too (N-1).")
    ] = False,
    costs: Costs = None,
) -> int:
    """Find the dispatch of least cost within all limits."""
    name = "solve_secure_dispatch" if secure else "solve_acopf_case"
    return common.call(name, case=case, solver=solver, costs_file=costs)
