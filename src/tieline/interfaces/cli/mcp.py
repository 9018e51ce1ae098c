"""`tieline mcp`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tieline.interfaces.cli.frame import Common, command


@command()
def mcp(
    common: Common,
    tools: Annotated[
        Literal["all", "grid", "hydro", "blind", "blind-batch"],
        typer.Option(help="Which capabilities to serve."),
    ] = "all",
    root: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where files may be. Default: the working folder."),
    ] = None,
) -> int:
    """Serve the capabilities over MCP, on standard input and output."""
    from tieline.capabilities.files import client_files
    from tieline.interfaces.mcp.server import serve

    with common.runner(client_files(root)) as runner:
        serve(runner, tools)
    return 0
