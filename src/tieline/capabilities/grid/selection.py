"""Which network a call is about, and how its arguments name elements."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.grid.network import Network
from tieline.grid.readers import load_network
from tieline.grid.readers.builtin import builtin_name
from tieline.grid.readers.cost_table import SetCosts, read_costs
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
CostsFile = Annotated[
    str | None, Field(description="A CSV of generator costs, for a case that lacks them.")
]


def grid_case(context: Context, case: str | None, costs_file: str | None = None) -> Network:
    """Select the named case or, without a name, return the current one.

    Costs that come with a name are part of that case. Given later, they are an edit.
    """
    if case is None:
        network = context.current(GRID)
        return context.edit(GRID, _costs(context, costs_file, network)) if costs_file else network
    network = context.read(
        Network, lambda: load_network(builtin_name(case) or context.files.path(case))
    )
    if costs_file:
        costs = _costs(context, costs_file, network)
        edition = f"{network.edition}, costs from {costs.file_name}"
        network = replace(costs.apply(network), edition=edition)
    return context.select(GRID, network, network.name)


def _costs(context: Context, costs_file: str, network: Network) -> SetCosts:
    return context.read(SetCosts, lambda: read_costs(context.files.path(costs_file), network))
