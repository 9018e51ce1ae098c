"""The table of outages, and the reason for each rank in words."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.grid.collapse import Diagnosis, diagnosis_words
from tieline.capabilities.grid.violation_tables import (
    NOTICEABLE_MW,
    ViolationRow,
    violation_table,
    violation_words,
)
from tieline.common.arrays import Bools, Ints, Texts
from tieline.common.table import Nested, Record, Table
from tieline.grid.naming import branch_names
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect, Findings, Status, lost_load_points
from tieline.grid.security.outages import Outages, element_names, outage_names
from tieline.grid.security.violations import Kind
from tieline.report.summary import Summary


class OutageRow(Record):
    rank: int | None = Field(description="1 is the worst; null for an outage solved alone.")
    name: str
    kind: Literal["branch", "generator", "group"]
    status: Literal["secure", "violations", "diverged"] = Field(
        description="Of the state after the outage, with what it inherits from the base case."
    )
    effect: Literal["none", "marginal", "violations", "diverged"] = Field(
        description="What the outage itself causes or worsens."
    )
    points: float | None = Field(description="Its severity: the sum of the three parts below.")
    max_loading_percent: float | None
    max_loading_branch: str | None
    min_voltage_pu: float | None
    min_voltage_bus: int | None
    max_voltage_pu: float | None
    max_voltage_bus: int | None
    lost_load_mw: float
    shed_load_mw: float = Field(description="The part of it that generators could not cover.")
    lost_generation_mw: float
    islanded_buses: list[int]
    violations: Table[ViolationRow] = Field(description="Caused or worsened, worst first.")
    overloads: int = Field(description="Like the next three, without the marginal ones.")
    severe_overloads: int
    voltage_violations: int
    marginal_violations: int
    overload_points: float | None
    voltage_points: float | None
    lost_load_points: float
    carried_mw: float = Field(description="What it carried or produced before.")
    reference_excess_mw: float | None = Field(description="Past the reference bus's own limits.")
    reference_excess_mvar: float | None
    branch_kind: Literal["line", "transformer"] | None
    from_bus: int | None
    to_bus: int | None
    circuit: str | None
    bus: int | None
    unit: str | None
    elements: list[str]
    iterations: int


def outage_table(network: Network, found: Findings, criteria: Criteria) -> Table[OutageRow]:
    """Worst first."""
    count, numbers = len(found.outages), network.buses.number
    first_violation = np.searchsorted(found.violations.outage, np.arange(count + 1))
    table: Table[OutageRow] = Table(
        rank=np.argsort(found.ranking) + 1,
        **_naming(network, found.outages),
        status=_lower_names(Status)[found.status],
        effect=_lower_names(Effect)[found.effect],
        points=found.points,
        max_loading_percent=found.max_loading_percent,
        max_loading_branch=_picked(branch_names(network), found.max_loading_branch),
        min_voltage_pu=found.min_voltage_pu,
        min_voltage_bus=_picked(numbers, found.min_voltage_bus),
        max_voltage_pu=found.max_voltage_pu,
        max_voltage_bus=_picked(numbers, found.max_voltage_bus),
        lost_load_mw=found.lost_load_mw,
        shed_load_mw=found.shed_load_mw,
        lost_generation_mw=found.lost_generation_mw,
        islanded_buses=Nested(found.islanded_start, numbers[found.islanded_bus]),
        violations=Nested(first_violation, violation_table(network, found.violations)),
        **_tallies(found, criteria),
        carried_mw=found.carried_mw,
        reference_excess_mw=found.reference_excess_mw,
        reference_excess_mvar=found.reference_excess_mvar,
        iterations=found.iterations,
    )
    return table.take(found.ranking)


def _lower_names(members: Any) -> Texts:
    return np.array([member.name.lower() for member in members], object)


def _picked(values: Any, places: Ints) -> Texts:
    """None where the place is −1."""
    return np.append(values.astype(object), np.array(None))[places]


def _naming(network: Network, outages: Outages) -> dict[str, Any]:
    branches, generators, numbers = network.branches, network.generators, network.buses.number
    only = np.where(
        np.diff(outages.start) == 1, np.append(outages.element, -1)[outages.start[:-1]], -1
    )
    branch = np.where(only < len(branches), only, -1)
    generator = np.maximum(only - len(branches), -1)
    kinds = np.array(["group", "branch", "generator"], object)
    return {
        "name": outage_names(network, outages),
        "kind": kinds[(branch >= 0) + 2 * (generator >= 0)],
        "branch_kind": _picked(np.where(branches.is_transformer, "transformer", "line"), branch),
        "from_bus": _picked(numbers[branches.from_bus], branch),
        "to_bus": _picked(numbers[branches.to_bus], branch),
        "circuit": _picked(branches.circuit, branch),
        "bus": _picked(numbers[generators.bus], generator),
        "unit": _picked(generators.unit, generator),
        "elements": Nested(outages.start, element_names(network)[outages.element]),
    }


def _tallies(found: Findings, criteria: Criteria) -> dict[str, Any]:
    violations, count = found.violations, len(found.outages)
    is_overload, firm = violations.kind == Kind.OVERLOAD, ~violations.marginal

    def number(chosen: Bools) -> Any:
        return np.bincount(violations.outage[chosen], minlength=count)

    def points(chosen: Bools) -> Any:
        summed = np.bincount(violations.outage, violations.points * chosen, count)
        return np.where(found.status == Status.DIVERGED, np.nan, summed)

    return {
        "overloads": number(is_overload & firm),
        "severe_overloads": number(
            is_overload & firm & (violations.value > criteria.severe_loading_percent)
        ),
        "voltage_violations": number(~is_overload & firm),
        "marginal_violations": number(~firm),
        "overload_points": points(is_overload),
        "voltage_points": points(~is_overload),
        "lost_load_points": lost_load_points(found.lost_load_mw),
    }


def outage_fields(table: Table[OutageRow], row: int) -> dict[str, Any]:
    return {name: table.cell(row, name) for name in table.columns}


def reason(say: Summary, outage: dict[str, Any]) -> str:
    """What an outage does, as the rest of a sentence. `say` refers to its fields."""
    parts = _losses(outage)
    if outage["status"] == "diverged":
        carried = "produced" if outage["kind"] == "generator" else "carried"
        parts.append(f"leaves no power-flow solution (it {carried} {{carried_mw}})")
    words = [say.fill(part) for part in parts] + _violations(say, outage)
    if outage["effect"] == "none":
        words.append("causes no violation" if outage["status"] == "secure" else "adds no violation")
    return " and ".join(words) if len(words) < 3 else f"{'; '.join(words[:-1])}; and {words[-1]}"


def _losses(outage: dict[str, Any]) -> list[str]:
    parts, cut_mw = [], outage["lost_load_mw"] - outage["shed_load_mw"]
    if outage["islanded_buses"]:
        lost = ["{lost_generation_mw} of generation"] * (
            outage["lost_generation_mw"] > NOTICEABLE_MW
        )
        lost += ["{lost_load_mw} of load"] * (cut_mw > 0 and not outage["shed_load_mw"])
        buses = "buses" if len(outage["islanded_buses"]) > 1 else "bus"
        parts.append(
            f"cuts off {buses} {{islanded_buses}}" + f" with {' and '.join(lost)}" * bool(lost)
        )
    elif outage["lost_generation_mw"] > NOTICEABLE_MW and outage["status"] != "diverged":
        parts.append("takes away {lost_generation_mw}")
    if outage["shed_load_mw"]:
        parts.append("loses {lost_load_mw} of load, as the generators left cannot cover it")
    elif cut_mw > 0 and not outage["islanded_buses"]:
        parts.append("loses {lost_load_mw} of load")
    return parts


def _violations(say: Summary, outage: dict[str, Any]) -> list[str]:
    table: Table[ViolationRow] = outage["violations"]
    is_overload, firm, parts = table["kind"] == "overload", ~table["marginal"], []
    severe = " ({severe_overloads} of them severely)" * bool(outage["severe_overloads"])
    for chosen, one, several in (
        (is_overload & firm, "leaves ", f"overloads {{overloads}} branches{severe}, worst "),
        (~is_overload & firm, "puts ", "causes {voltage_violations} voltage violations, worst "),
    ):
        if chosen.any():
            worst = violation_words(say, "violations", table, int(chosen.argmax()))
            parts.append((say.fill(several) if chosen.sum() > 1 else one) + worst)
    if outage["effect"] == "marginal":
        parts.append("grazes a limit, with " + violation_words(say, "violations", table, 0))
    return parts


def show_ranking(
    say: Summary, outages: Table[OutageRow], count: int, diagnoses: list[Diagnosis]
) -> None:
    """The first rows of the field `outages`, and why each is there, with its `diagnoses`."""
    top = outages.head(count)
    headers = {"rank": "#", "name": "Outage"}
    if np.isfinite(top["max_loading_percent"]).any():
        headers["max_loading_percent"] = "Top loading"
    headers |= {"min_voltage_pu": "Low voltage", "lost_load_mw": "Lost load", "points": "Severity"}
    say.table("outages", headers, count)
    for row in range(len(top)):
        about = say.at("outages", row)
        why = reason(about, outage_fields(top, row)) + "."
        if row < len(diagnoses):
            why += " " + diagnosis_words(say.at("diagnoses", row), diagnoses[row])
        about.item("Losing {name} {why}", why=why)
    if (top["status"] == "diverged").sum() > len(diagnoses):
        say.text('For the diagnosis of one that diverged, ask "analyze the outage of" it.')
