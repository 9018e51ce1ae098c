"""Capabilities that need no solver, for tests of the study, replay and the server."""

import ctypes
import sys
import time
from pathlib import Path

import numpy as np

from tieline.capabilities import registry
from tieline.capabilities.grid.selection import GRID, grid_case
from tieline.capabilities.result import Result
from tieline.common.errors import AmbiguousError
from tieline.common.table import Record, Table
from tieline.grid.edits import SetLoad

ROOT = Path(__file__).parents[1]
# A command line with these capabilities; run it with ROOT on the path.
COMMAND = [
    sys.executable,
    "-c",
    f"import sys; sys.path.append({str(ROOT)!r}); from tests import toy; toy.register(); "
    "from tieline.interfaces.cli import main; main()",
]


class ToyRow(Record):
    p_mw: float


class ToyLoads(Result):
    status: str = "solved"
    total_mw: float
    solve_seconds: float
    loads: Table[ToyRow]

    def summarize(self, say):
        say.finding("The load is {total_mw}.")

    @property
    def is_reusable(self):
        return self.status != "interrupted"


def add_up(network, copies=1):
    p_mw = np.tile(network.buses.p_load_pu * network.base_mva, copies)
    return ToyLoads(total_mw=p_mw.sum(), solve_seconds=time.time(), loads=Table(p_mw=p_mw))


def toy_total(context, case: str | None = None, copies: int = 1) -> ToyLoads:
    """Add up the load."""
    network = grid_case(context, case)
    return context.cached(ToyLoads, network, {"copies": copies}, lambda: add_up(network, copies))


def toy_edit(context, p_mw: float, copies: int = 1, steps: int = 0, then: str = "") -> ToyLoads:
    """Set the load at bus 1, take a while, and perhaps end badly."""
    context.edit(GRID, SetLoad(bus=1, p_mw=p_mw, q_mvar=0))
    result = toy_total(context, copies=copies)
    context.workers.map(lambda _, __: time.sleep(0.05), None, range(steps), "Toying")
    if then == "print":
        print("noise from Python")
        ctypes.CDLL(None).puts(b"noise from C")
    elif then == "ask":
        raise AmbiguousError("Which circuit?")
    elif then == "fail":
        raise ZeroDivisionError("on purpose")
    return result


def register():
    registry.capability("opf")(toy_total)
    registry.capability("opf", changes=True)(toy_edit)
