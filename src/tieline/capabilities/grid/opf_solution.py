"""The stored result of an optimal power flow, and how it reads."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import Field, computed_field

from tieline.capabilities.grid.flow_tables import BusRow, GridState, listed_buses, state_fields
from tieline.capabilities.grid.limit_tables import (
    BindingLimitRow,
    MarginRow,
    RemedyTables,
    binding_limits,
    margins,
    remedy_tables,
)
from tieline.common.table import Table
from tieline.grid.network import Network
from tieline.grid.opf.result import OpfResult, Optimum
from tieline.report.summary import Summary

BINDING_HEADERS = {
    "name": "Element",
    "limit": "Limit",
    "setting": "At",
    "relaxed_by": "Relaxed by",
    "worth_per_hour": "Saves",
}
_SHOWN_ROWS = 5
_SOLVER_NAMES = {"native": "the native interior-point method", "ipopt": "Ipopt"}


class PricedBusRow(BusRow):
    price_per_mwh: float = Field(description="What one more MW of load here costs per hour.")
    price_per_mvarh: float


class ACOPFSolution(GridState):
    """`infeasible`: the least violation found is not zero. `diverged`: the solvers gave up."""

    solved: bool
    convergence_message: str
    objective_cost: float | None = Field(None, description="Per hour, in the case's currency.")
    max_violation_pu: float | None = Field(None, description="Of any limit, as checked.")
    duality_gap: float | None = Field(None, description="As a share of the cost.")
    min_price_per_mwh: float | None = None
    min_price_bus: int | None = None
    max_price_per_mwh: float | None = None
    max_price_bus: int | None = None
    buses: Table[PricedBusRow]  # type: ignore[assignment]
    binding_limits: Table[BindingLimitRow] = Field(description="The dearest first.")
    constraint_margins: Table[MarginRow]
    remedies: list[RemedyTables] = Field(description="If infeasible: alternative ways out.")

    @computed_field(description="`generators` by name.")  # type: ignore[prop-decorator]
    @property
    def gen_dispatch_mw(self) -> dict[str, float]:
        return _by_name(self.generators, "p_mw")

    @computed_field(description="Percent, of the rated `branches`.")  # type: ignore[prop-decorator]
    @property
    def branch_loading(self) -> dict[str, float]:
        return _by_name(self.branches, "loading_percent")

    def summarize(self, say: Summary) -> None:
        if self.solved:
            say.finding(
                "The optimal dispatch of {case_name} ({edition}) costs {objective_cost}, "
                "within every limit."
            )
            self._say_operation(say)
        else:
            self.say_no_solution(say)
        if self.lost_load_mw:
            say.text("{lost_load_mw} of load is on buses that no generator reaches, and is lost.")
        self._say_method(say)

    def _say_operation(self, say: Summary) -> None:
        say.text(
            "Generation is {generation_mw} for {load_mw} of load, with {losses_mw} of losses. "
            "Voltages run from {min_voltage_pu} (bus {min_voltage_bus}) to {max_voltage_pu} (bus "
            "{max_voltage_bus}), and prices from {min_price_per_mwh:bare} (bus {min_price_bus}) "
            "to {max_price_per_mwh} (bus {max_price_bus}). "
            + (
                "No branch has a rating, so none can show an overload."
                if self.max_loading_percent is None
                else "The highest loading is {max_loading_percent}, on {max_loading_branch}."
            )
        )
        title = f"Limits that bind: {{binding_limits}}{_dearest(self.binding_limits)}"
        say.table("binding_limits", BINDING_HEADERS, _SHOWN_ROWS, title)

    def say_no_solution(self, say: Summary) -> None:
        """The finding and the remedies. Answers that rest on this result can use it with `at`."""
        verdict = "is infeasible" if self.status == "infeasible" else "was not solved"
        say.finding(f"The optimal power flow of {{case_name}} ({{edition}}) {verdict}.")
        say.text("{convergence_message}")
        for position, remedy in enumerate(self.remedies):
            changes = ["shedding {shed_mw} of load"] if len(remedy.load_shed) else []
            if count := len(remedy.limits):
                changes.append("moving {limits} limit" + "s" * (count > 1))
            start = "Or, with all load served, by" if position else "It would be made feasible by"
            part = say.at("remedies", position)
            part.text(f"{start} {' and '.join(changes)}:")
            headers = {"bus": "Bus", "shed_mw": "Shed", "load_mw": "Of its load"}
            part.table("load_shed", headers, _SHOWN_ROWS, _largest("load_shed", remedy.load_shed))
            headers = {"name": "Element", "limit": "Limit", "setting": "Now", "needed": "Needed"}
            title = _largest("limits", remedy.limits)
            part.table("limits", headers | {"unit": "Unit"}, _SHOWN_ROWS, title)

    def _say_method(self, say: Summary) -> None:
        for position in range(len(self.case_notes)):
            say.note(f"{{case_notes[{position}]}}")
        for position, attempt in enumerate(self.attempts):
            if attempt.outcome != "solved" and self.status != "infeasible":
                say.at("attempts", position).note("Tried {solver} ({settings}): {outcome}.")
        if self.solved:
            say.note(
                "A local optimum by {method}, {iterations} iterations in {solve_seconds}; limits "
                "checked, and the power balance to {max_mismatch_pu}. Outages are not considered.",
                method=_SOLVER_NAMES[self.solver],
            )
        elif self.remedies:
            say.note(
                "These are the least changes that a local search found, in {solve_seconds}. "
                "The power balance was checked with them."
            )


def _dearest(table: Table[Any]) -> str:
    return ". The dearest:" if len(table) > _SHOWN_ROWS else ""


def _largest(name: str, table: Table[Any]) -> str:
    return f"The largest of {{{name}}}" if len(table) > _SHOWN_ROWS else ""


def _by_name(table: Table[Any], column: str) -> dict[str, float]:
    known = np.isfinite(table[column].astype(float))
    return dict(zip(table["name"][known].tolist(), table[column][known].tolist(), strict=True))


def solution_fields(network: Network, result: OpfResult) -> dict[str, Any]:
    """The fields of `ACOPFSolution`."""
    optimum = result.optimum
    fields = state_fields(network, optimum.point if optimum else None)
    fields |= {
        "status": result.status,
        "solved": optimum is not None,
        "solver": result.solver,
        "iterations": result.iterations,
        "solve_seconds": result.solve_seconds,
        "attempts": [asdict(attempt) for attempt in result.attempts],
        "convergence_message": result.reason or "Converged, and passed the independent check.",
        "remedies": [remedy_tables(network, remedy) for remedy in result.remedies],
    }
    if optimum:
        return fields | _optimum_fields(network, optimum, fields["buses"])
    return fields | {
        "max_mismatch_pu": None,
        "buses": Table.from_rows(PricedBusRow, []),
        "binding_limits": Table.from_rows(BindingLimitRow, []),
        "constraint_margins": Table.from_rows(MarginRow, []),
    }


def _optimum_fields(network: Network, optimum: Optimum, buses: Table[BusRow]) -> dict[str, Any]:
    listed = listed_buses(network, optimum.point.topology)
    price = optimum.price_p_per_pu[listed] / network.base_mva
    reactive_price = optimum.price_q_per_pu[listed] / network.base_mva
    return {
        "objective_cost": optimum.cost_per_hour,
        "max_mismatch_pu": optimum.check.max_mismatch_pu,
        "max_violation_pu": optimum.check.max_violation_pu,
        "duality_gap": optimum.gap,
        "min_price_per_mwh": price.min(),
        "min_price_bus": int(buses["bus"][price.argmin()]),
        "max_price_per_mwh": price.max(),
        "max_price_bus": int(buses["bus"][price.argmax()]),
        "buses": Table(**buses.columns, price_per_mwh=price, price_per_mvarh=reactive_price),
        "binding_limits": binding_limits(network, optimum),
        "constraint_margins": margins(network, optimum),
    }
