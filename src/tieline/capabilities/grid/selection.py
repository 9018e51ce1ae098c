"""Which network a call is about, and how its arguments name elements."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.grid.network import Network
from tieline.grid.readers import load_network
from tieline.grid.readers.builtin import builtin_name
from tieline.study.states import subject

GRID = subject(
    "grid",
    Network,
    'No grid case is selected yet. Name one, as in "Solve IEEE 118", or give the path of a file.',
)

GridCase = Annotated[
    str | None,
    Field(
        description="A built-in name (ieee118, case118, ...) or a file's path. Naming a case "
        "selects it unedited: leave this out to go on with the current, edited network."
    ),
]
BusNumber = Annotated[int, Field(description="A bus, by the case's own number.", ge=0, lt=2**62)]
Circuit = Annotated[
    str | None, Field(description="Needed only where several circuits join the two buses.")
]
Unit = Annotated[str | None, Field(description="Needed only where the bus has several units.")]


def grid_case(context: Context, case: str | None) -> Network:
    """Select the named case or, without a name, return the current one."""
    if case is None:
        return context.current(GRID)
    network = context.read(
        Network, lambda: load_network(builtin_name(case) or context.files.path(case))
    )
    return context.select(GRID, network, network.name)
