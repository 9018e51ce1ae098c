"""The arguments by which commands name a grid."""

from typing import Annotated

import typer

Case = Annotated[
    str | None, typer.Argument(help="A built-in name or a file. Default: the study's network.")
]
Costs = Annotated[
    str | None, typer.Option("--costs", metavar="FILE.csv", help="A table of generator costs.")
]
