"""Violations as a table, and in words."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tieline.common.arrays import Texts
from tieline.common.table import Record, Table
from tieline.grid.naming import branch_names
from tieline.grid.network import Network
from tieline.grid.security.violations import Kind, Violations
from tieline.report.summary import Summary

NOTICEABLE_MW = 0.05  # or Mvar: less is not worth a sentence
_KIND_NAMES = np.array([kind.name.lower() for kind in Kind], object)
_WORDS = {
    "overload": "{name} at {loading_percent}",
    "low_voltage": "{name} at {voltage_pu}",
    "high_voltage": "{name} at {voltage_pu}",
    "voltage_step": "{name} through a step of {step_pu}",
}


class ViolationRow(Record):
    name: str = Field(description="The branch or bus whose limit is passed.")
    kind: Literal["overload", "low_voltage", "high_voltage", "voltage_step"]
    loading_percent: float | None
    before_percent: float | None = Field(description="The loading in the base case.")
    voltage_pu: float | None
    step_pu: float | None
    before_pu: float | None = Field(description="The voltage in the base case.")
    limit_pu: float | None
    marginal: bool
    points: float = Field(description="What it adds to the severity.")


def monitored_names(network: Network) -> Texts:
    """The names of the branches, then of the buses."""
    buses = [f"bus {number}" for number in network.buses.number.tolist()]
    return np.concatenate([branch_names(network), np.array(buses, object)])


def violation_table(network: Network, violations: Violations) -> Table[ViolationRow]:
    is_overload, is_step = violations.kind == Kind.OVERLOAD, violations.kind == Kind.VOLTAGE_STEP
    is_level = ~is_overload & ~is_step
    return Table(
        name=monitored_names(network)[violations.element + len(network.branches) * ~is_overload],
        kind=_KIND_NAMES[violations.kind],
        loading_percent=np.where(is_overload, violations.value, np.nan),
        before_percent=np.where(is_overload, violations.before, np.nan),
        voltage_pu=np.where(is_level, violations.value, np.nan),
        step_pu=np.where(is_step, violations.value, np.nan),
        before_pu=np.where(is_level, violations.before, np.nan),
        limit_pu=np.where(is_overload, np.nan, violations.limit),
        marginal=violations.marginal,
        points=violations.points,
    )


def violation_words(say: Summary, name: str, table: Table[Any], row: int) -> str:
    """Such as "line 8-5 at 131.0%", for a row of the table in the field `name`."""
    return say.at(name, row).fill(_WORDS[table["kind"][row]])


def show_violations(say: Summary, name: str, table: Table[Any], rows: int, before: bool) -> None:
    """The worst overloads and the worst voltages, with or without their base-case values."""
    for kinds, headers in (
        (
            ["overload"],
            {"name": "Overloaded", "before_percent": "Before", "loading_percent": "Loading"},
        ),
        (
            ["low_voltage", "high_voltage"],
            {
                "name": "Out of band",
                "before_pu": "Before",
                "voltage_pu": "Voltage",
                "limit_pu": "Limit",
            },
        ),
        (["voltage_step"], {"name": "Large step", "step_pu": "Step", "limit_pu": "Limit"}),
    ):
        shown = {column: text for column, text in headers.items() if before or text != "Before"}
        chosen = np.flatnonzero(np.isin(table["kind"], kinds))[:rows]
        if table["marginal"][chosen].any():
            shown["marginal"] = "Marginal"
        say.table(name, shown, chosen)
