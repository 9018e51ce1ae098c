"""A remedy, and the state of the network that an AC power flow found with it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tieline.grid.security.violations import Violations

# A remedy that leaves violations is offered only if it takes away this share of their points.
_WORTHWHILE_SHARE = 0.2
# Where there was no solution, one with this many points, such as a branch at 175%, is no remedy.
_HOPELESS_POINTS = 200.0
_NEGLIGIBLE_MW = 1e-3


class Measure(StrEnum):
    CHEAPEST_REDISPATCH = "cheapest redispatch"
    SMALLEST_REDISPATCH = "smallest redispatch"
    LOAD_SHEDDING = "load shedding"
    LINE_OPENING = "line opening"
    REACTIVE_SUPPORT = "reactive support"
    UPRATE = "uprate"
    SECOND_CIRCUIT = "second circuit"


class Change(StrEnum):
    OUTPUT = "output"
    REACTIVE_OUTPUT = "reactive output"
    VOLTAGE = "voltage set point"
    TRANSFER = "transfer"
    LOAD = "load"
    OPEN = "open"
    SHUNT = "shunt"
    RATING = "rating"
    NEW_CIRCUIT = "new circuit"


class Action(NamedTuple):
    """Values are in MW, Mvar, MVA or pu, as befits the change."""

    name: str
    change: Change
    before: float | None = None
    after: float | None = None

    @property
    def size(self) -> float:
        return (self.after or 0.0) - (self.before or 0.0)


@dataclass(frozen=True, eq=False)
class State:
    """A solved state after an outage. Its violations are those that the outage is charged with."""

    violations: Violations  # worst first
    lost_load_mw: float  # by the outage; what a remedy sheds is not counted
    max_loading_percent: float | None
    min_voltage_pu: float | None
    max_voltage_pu: float | None

    @property
    def points(self) -> float:
        return float(self.violations.points.sum())

    @property
    def loses_load(self) -> bool:
        return self.lost_load_mw > _NEGLIGIBLE_MW

    @property
    def is_sound(self) -> bool:
        return not len(self.violations) and not self.loses_load

    def improves_on(self, before: State | None) -> bool:
        """`before` is None where the outage diverges."""
        if before is None:
            return self.points < _HOPELESS_POINTS
        saved_mw = before.lost_load_mw - self.lost_load_mw
        if abs(saved_mw) > max(_NEGLIGIBLE_MW, _WORTHWHILE_SHARE * before.lost_load_mw):
            return saved_mw > 0
        return self.points < (1 - _WORTHWHILE_SHARE) * before.points


@dataclass(frozen=True)
class SideEffects:
    """A new sweep of all outages beside the old one."""

    harmful_before: int
    harmful_after: int
    improved: int
    worsened: int
    most_worsened: str | None
    new_base_violations: int  # more than marginal


@dataclass(frozen=True, eq=False)
class Remedy:
    measure: Measure
    actions: list[Action]  # the largest first
    state: State
    cost_change_per_hour: float | None = None  # against the base case
    side_effects: SideEffects | None = None  # of a reinforcement

    def changing(self, change: Change) -> list[Action]:
        return [action for action in self.actions if action.change == change]

    @property
    def shed_mw(self) -> float:
        return float(sum(-action.size for action in self.changing(Change.LOAD)))


@dataclass(frozen=True, eq=False)
class Advice:
    """All that was found for one outage."""

    before: State | None  # None where it diverges
    remedies: list[Remedy]  # verified, and better than doing nothing
    unhelpful: list[Measure]  # tried in vain
    least_shed_mw: float | None  # with redispatch, for no violation to remain; None if not found
