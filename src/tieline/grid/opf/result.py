"""What an optimal power flow returns."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.common.arrays import Floats
from tieline.grid.check import Check, LimitKind
from tieline.grid.point import Attempt, OperatingPoint

Solver = Literal["auto", "native", "ipopt"]


@dataclass(frozen=True, eq=False)
class Optimum:
    """A checked optimum. Arrays cover all the network's elements, with zero for the dead ones."""

    point: OperatingPoint
    check: Check
    cost_per_hour: float
    gap: float  # between the cost and the dual objective, as a share of the cost
    price_p_per_pu: Floats  # per bus: what one more unit of load costs per hour
    price_q_per_pu: Floats
    worth_per_pu: dict[LimitKind, Floats]  # what relaxing a limit by one unit saves per hour


@dataclass(frozen=True, eq=False)
class Remedy:
    """Changes that together give an infeasible network an operating point."""

    point: OperatingPoint
    shed_pu: Floats  # per bus; Q falls in proportion
    relaxed_pu: dict[LimitKind, Floats]  # per element: how far the limit has to move


@dataclass(frozen=True, eq=False)
class OpfResult:
    # "infeasible": the least violation that could be found is not zero. "diverged": we gave up.
    status: Literal["solved", "infeasible", "diverged"]
    solver: str  # the one that decided
    attempts: tuple[Attempt, ...]
    solve_seconds: float
    optimum: Optimum | None = None
    reason: str = ""  # why there is no optimum, as a sentence
    remedies: list[Remedy] = field(default_factory=list)  # alternatives

    @property
    def iterations(self) -> int:
        return sum(attempt.iterations for attempt in self.attempts)
