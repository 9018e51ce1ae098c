"""`tieline report`."""

from typing import Annotated

import typer

from tieline.interfaces.cli.frame import Common, command
from tieline.interfaces.cli.studies import StudyFile, existing_study


@command()
def report(
    common: Common,
    file: StudyFile = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE.html", help="Default: a new report.html."),
    ] = None,
) -> int:
    """Write a study as one HTML page that works offline."""
    with existing_study(common, file) as runner:
        outcome = runner.call("write_report", {"path": output})
    return common.print_outcome(outcome)
