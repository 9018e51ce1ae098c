"""The AC optimal power flow."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.opf_solution import ACOPFSolution, solution_fields
from tieline.capabilities.grid.selection import GRID, CostsFile, GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.grid.network import Network
from tieline.grid.opf.result import Solver


@capability(
    "opf",
    phrasings=[
        "(solve | optimize | resolve | re [-] solve) [case]",
        "[<run> | optimize | resolve | re [-] solve] <opf> [study | analysis | problem | solution]",
        "[<run>] [total | optimal | minimum] [generation | operating | production] cost",
        "(minimize | minimise) [total] [generation | operating | production] cost",
        "how much does [case] cost [to (run | operate)]",
        "[which | any] (binding | active) (limit | constraint)",
        "(limit | constraint) (bind | binding)",
        "(price | lmp) range",
        "why [case] (infeasible | no solution | not feasible)",
        "[case] feasible",
    ],
    options=["(with | using | by) [solver] {solver} [solver]"],
    examples=[
        "Solve IEEE 118",
        "Run an optimal power flow on case30",
        "Solve case14 with ipopt",
        "Which limits are binding?",
    ],
)
def solve_acopf_case(
    context: Context,
    case: GridCase = None,
    solver: Annotated[
        Solver, Field(description="auto is the native method, with Ipopt if that fails.")
    ] = "auto",
    costs_file: CostsFile = None,
) -> ACOPFSolution:
    """Find the dispatch of least cost within all limits: the AC optimal power flow.

    Gives the cost, voltages, flows, each bus's price and what relaxing each binding limit is worth.
    If there is no solution, gives the load to shed or the limits to move for there to be one.
    """
    return optimal_flow(context, grid_case(context, case, costs_file), solver)


def optimal_flow(context: Context, network: Network, solver: Solver | None = None) -> ACOPFSolution:
    """The cached optimal power flow of any network. With no solver named, any solver's will do."""
    if solver is None and network is context.current(GRID):
        fresh = context.fresh(ACOPFSolution, GRID)
        if fresh and fresh.solved:
            return fresh

    def compute() -> ACOPFSolution:
        from tieline.grid.opf.solve import solve_opf

        return ACOPFSolution(**solution_fields(network, solve_opf(network, solver or "auto")))

    return context.cached(ACOPFSolution, network, {"solver": solver or "auto"}, compute)
