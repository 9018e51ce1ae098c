"""The commands for power flow and contingency analysis."""

from typing import Annotated, Literal

import typer

from tieline.common.errors import InputError
from tieline.interfaces.cli.frame import Common, command
from tieline.interfaces.cli.grid_options import Case, Costs

NoQLimits = Annotated[
    bool, typer.Option("--no-q-limits", help="Let generators pass their reactive limits.")
]
Voltage = Annotated[
    float | None, typer.Option(metavar="PU", help="After an outage. Default: each bus's own limit.")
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


@command()
def n1(
    common: Common,
    case: Case = None,
    base: Annotated[
        Literal["opf", "file", "secure"] | None,
        typer.Option(help="The state before the outages. Default: opf if the case has costs."),
    ] = None,
    outages: Annotated[
        str, typer.Option(metavar="all|branches|generators|FILE.con", help="What goes out.")
    ] = "all",
    no_q_limits: NoQLimits = False,
    balance: Annotated[
        Literal["generators", "slack"], typer.Option(help="Who makes up lost power.")
    ] = "generators",
    rating: Annotated[
        Literal["a", "b", "c"],
        typer.Option(
            case_sensitive=False, help="The rating after an outage; A where it is missing."
        ),
    ] = "b",
    max_loading: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Of that rating. Default: 100.")
    ] = None,
    min_voltage: Voltage = None,
    max_voltage: Voltage = None,
    max_voltage_step: Annotated[
        float | None, typer.Option(metavar="PU", help="Default: no limit.")
    ] = None,
    costs: Costs = None,
) -> int:
    """Take out each element in turn, and rank the outages."""
    criteria = {
        "q_limits": not no_q_limits,
        "balance": balance,
        "rating": rating,
        "max_loading_percent": max_loading,
        "min_voltage_pu": min_voltage,
        "max_voltage_pu": max_voltage,
        "max_voltage_step_pu": max_voltage_step,
    }
    is_scope = outages.lower() in ("all", "branches", "generators")
    if not is_scope and outages.isalpha():
        raise InputError(
            f"--outages takes all, branches, generators or a .con file, not {outages}."
        )
    return common.call(
        "run_n1_contingency_analysis",
        case=case,
        base=base,
        costs_file=costs,
        criteria={name: value for name, value in criteria.items() if value is not None},
        **({"outages": outages.lower()} if is_scope else {"outages_file": outages}),
    )
