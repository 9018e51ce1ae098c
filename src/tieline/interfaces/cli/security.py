"""The commands for power flow and contingency analysis."""

from typing import Annotated

import typer

from tieline.interfaces.cli.frame import Common, command

Case = Annotated[
    str | None, typer.Argument(help="A built-in name or a file. Default: the study's network.")
]
NoQLimits = Annotated[
    bool, typer.Option("--no-q-limits", help="Let generators pass their reactive limits.")
]


@command()
def flow(
    common: Common,
    case: Case = None,
    dc: Annotated[bool, typer.Option("--dc", help="Use the linear DC approximation.")] = False,
    no_q_limits: NoQLimits = False,
) -> int:
    """Solve the power flow at the case's own set points."""
    return common.call("solve_base_case", case=case, dc=dc, q_limits=not no_q_limits)
