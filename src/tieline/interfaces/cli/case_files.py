"""`tieline check` and `tieline export`."""

from typing import Annotated, Literal

import typer

from tieline.interfaces.cli.frame import Common, command
from tieline.interfaces.cli.grid_options import Case, Costs


@command()
def check(common: Common, case: Case = None, costs: Costs = None) -> int:
    """Say what was read from a grid case, and what looks wrong."""
    return common.call("check_case", case=case, costs_file=costs)


@command()
def export(
    common: Common,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.m", help="What to write.")],
    case: Case = None,
    solution: Annotated[
        Literal["none", "flow", "opf"], typer.Option(help="Solve first, and write that state.")
    ] = "none",
    costs: Costs = None,
) -> int:
    """Write a grid case, with the study's edits, as a MATPOWER file."""
    return common.call("export_case", path=output, case=case, solution=solution, costs_file=costs)
