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
        "(solve | optimize) [dispatch | generation] | run {case}",
        "[<run> | optimize] <opf> [study | analysis | problem | solution | cost | objective]",
        "[<run>] [(total | optimal | minimum | hourly)+] [generation | operating"
        " | production | dispatch] (cost | objective [function]) [per hour]",
        "minimize [total] [generation | operating | production] cost",
        "cost to (run | operate | serve load) [optimum | optimally] [per hour | for! hour]",
        "(cheapest | best | most economical | least [-] cost) way to (dispatch | run"
        " | operate | (serve | meet | supply) load)",
        "dispatch (optimally | economically | (minimum | least | lowest) cost)",
        "(binding | active) (limit | constraint) | (limit | constraint) (bind | binding"
        " | active | hit) | binding",
        "(generator | unit | line | anything) [sit] (at! | on! | hit) [var | reactive | q"
        " | mvar] limit",
        "shadow price | (price | lmp) (range | spread)",
        "why (infeasible | no solution | not feasible) | [<opf>] feasible | <opf> converge",
        "(generator | unit | bus | voltage) (at! | on! | hit) [voltage] (maximum"
        " | minimum | limit) | pay per hour",
    ],
    options=[
        "[with | using | use | by | via] [solver] {solver} [solver]",
        "(and | . | ?) [voltage | limit] violation",
        "and report [total] cost",
    ],
    examples=[
        "Solve IEEE 118",
        "How much does it cost to run case30?",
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
