"""What the search for a secure dispatch returns."""

from dataclasses import dataclass
from enum import StrEnum

from tieline.grid.opf.result import OpfResult
from tieline.grid.point import OperatingPoint
from tieline.grid.security.findings import Findings


class Obstacle(StrEnum):
    """Why an outage is not secured. No dispatch can overcome the first three."""

    ISLANDING = "cuts off load"
    CAPACITY = "too little generation is left"
    NETWORK = "no dispatch meets the limits"
    TRADE_OFF = "traded off"  # against the cost, or against other outages
    UNKNOWN = "not determined"

    @property
    def is_final(self) -> bool:
        return self not in (Obstacle.TRADE_OFF, Obstacle.UNKNOWN)


@dataclass(frozen=True, eq=False)
class Security:
    """The economic and the secure dispatch, each with its full sweep."""

    economic: OperatingPoint
    economic_cost_per_hour: float
    before: Findings
    after: Findings
    obstacles: dict[int, Obstacle]  # for each outage that is not secure, worst first
    price_per_mwh: float  # of the penalty
    penalty_per_hour: float
    rounds: int
    settled: bool  # else the search stopped early: at its limit of work, or as Ipopt failed


@dataclass(frozen=True, eq=False)
class SecureResult:
    opf: OpfResult  # with the secure dispatch as its optimum, and all the attempts
    security: Security | None  # None where the optimal power flow has no solution
