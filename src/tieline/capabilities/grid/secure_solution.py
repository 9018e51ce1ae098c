"""The stored result of a secure dispatch, and how it reads."""

from operator import attrgetter
from typing import Any

import numpy as np
from pydantic import Field

from tieline.capabilities.grid.contingency_result import OutageCounts, count_outages, say_criteria
from tieline.capabilities.grid.opf_solution import ACOPFSolution, solution_fields
from tieline.capabilities.grid.outage_tables import outage_table
from tieline.capabilities.result import Result
from tieline.common.table import Record, Table
from tieline.grid.naming import generator_names
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint
from tieline.grid.secure.result import Obstacle, SecureResult, Security
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Findings, Status
from tieline.grid.security.outages import Scope
from tieline.grid.security.violations import Kind
from tieline.report.summary import Summary

_SHOWN = 5
_NOTICEABLE_PU = 1e-4
_COMPARED = {
    "Cost": "objective_cost",
    "Insecure outages": "insecure",
    "  with no solution": "counts.diverged",
    "  losing load": "counts.losing_load",
    "Overloads": "overloads",
    "Voltage violations": "voltage_violations",
    "Marginal violations": "marginal_violations",
    "Highest loading": "max_loading_percent",
    "Lowest voltage": "min_voltage_pu",
    "Highest voltage": "max_voltage_pu",
}


class Operation(Record):
    """A dispatch and its full sweep. Violations and extremes are over all outages that solve."""

    objective_cost: float
    insecure: int = Field(description="Outages that diverge, lose load or leave any violation.")
    counts: OutageCounts
    overloads: int
    voltage_violations: int
    marginal_violations: int
    max_loading_percent: float | None
    min_voltage_pu: float | None
    max_voltage_pu: float | None


class UnsecuredRow(Record):
    name: str
    obstacle: Obstacle
    status: str
    points: float | None
    max_loading_percent: float | None
    min_voltage_pu: float | None
    max_voltage_pu: float | None
    lost_load_mw: float


class MoveRow(Record):
    name: str
    economic_mw: float
    secure_mw: float
    change_mw: float


class SecurityFields(Result):
    """The secure dispatch beside the economic one. All but `secure` is empty without a dispatch."""

    secure: bool = Field(description="Whether the full AC sweep found no violation at all.")
    criteria: Criteria
    scope: Scope
    security_cost_per_hour: float | None = Field(None, description="Over the economic dispatch.")
    security_cost_percent: float | None = None
    economic: Operation | None = None
    secured: Operation | None = None
    unsecurable: int = Field(
        0, description="Of the `unsecured`, those that no dispatch can secure."
    )
    unsecured: Table[UnsecuredRow] = Field(description="Outages left insecure, worst first.")
    base_violations: int = Field(0, description="Of the criteria, with nothing out.")
    moved_mw: float = Field(0.0, description="The sum of the units' rises.")
    moves: Table[MoveRow] = Field(description="Largest first.")
    penalty_per_mwh: float | None = Field(None, description="On each MVA of overload that remains.")
    penalty_per_hour: float | None = Field(None, description="Minimised along with the cost.")
    rounds: int = 0
    settled: bool = Field(True, description="False if the search stopped early.")

    def say_security(self, say: Summary, costs: str) -> None:
        """`costs` is the first sentence, without its full stop."""
        assert self.economic is not None and self.secured is not None
        say.finding(f"{costs}. {self._verdict()}")
        say.cells(
            ["", "Economic", "Security-constrained"],
            (
                [label, f"{{economic.{name}}}", f"{{secured.{name}}}"]
                for label, name in _COMPARED.items()
                if name == "insecure" or any(map(attrgetter(name), (self.economic, self.secured)))
            ),
        )
        headers = {
            "name": "Unit",
            "economic_mw": "Economic",
            "secure_mw": "Now",
            "change_mw": "Change",
        }
        say.table("moves", headers, 3, "It moves {moved_mw} of generation, most at:")
        headers = {"name": "Outage", "obstacle": "Why not secured"}
        headers |= {"lost_load_mw": "Lost load"} if self.unsecured["lost_load_mw"].any() else {}
        if np.isfinite(self.unsecured["max_loading_percent"].astype(float)).any():
            headers["max_loading_percent"] = "Top loading"
        title = "The worst of the {unsecured} that remain:" * (len(self.unsecured) > _SHOWN)
        say.table("unsecured", headers, _SHOWN, title)
        if Obstacle.TRADE_OFF in self.unsecured["obstacle"][:_SHOWN].tolist():
            say.note("Traded off: securing it costs more than its penalty, or harms other outages.")
        if not self.settled:
            say.text(
                "The search stopped early, after {rounds} rounds: a better dispatch may exist."
            )
        say_criteria(say, self.criteria)
        say.note(
            "Preventive: nobody acts after an outage. The cost was minimised with a penalty of "
            "{penalty_per_mwh} on what remains, which comes to {penalty_per_hour} and is no part "
            "of the cost. Both dispatches were checked by a full AC sweep; "
            '"run contingency analysis on the secure dispatch" shows it.'
        )

    def _verdict(self) -> str:
        kind = {"all": "", "branches": "branch ", "generators": "generator "}[self.scope]
        outages = f"{{secured.counts.total}} {kind}outages"
        if self.secure:
            return f"It is secure: a full AC sweep of its {outages} finds no violation."
        if not len(self.unsecured):
            return "It is not secure: the criteria are violated with nothing out."
        remain = "remains" if len(self.unsecured) == 1 else "remain"
        text = f"It is not secure: {{unsecured}} of {outages} {remain} insecure"
        if self.unsecurable == len(self.unsecured):
            return f"{text}, which no dispatch can secure."
        return (
            text
            + ", and no dispatch can secure {unsecurable} of them" * bool(self.unsecurable)
            + "."
        )


class SecureDispatch(SecurityFields, ACOPFSolution):
    def summarize(self, say: Summary) -> None:
        if not self.solved:
            self.say_no_solution(say)
            say.text("So there is no dispatch to secure.")
            return
        self.say_security(
            say,
            "The security-constrained dispatch of {case_name} ({edition}) costs {objective_cost}, "
            "which is {security_cost_per_hour} more than the economic one",
        )
        for position in range(len(self.case_notes)):
            say.note(f"{{case_notes[{position}]}}")
        found = "A local optimum" if self.settled else "The best dispatch found"
        say.note(f"{found}, after {{rounds}} rounds in {{solve_seconds}}.")


def secure_fields(network: Network, result: SecureResult, criteria: Criteria) -> dict[str, Any]:
    """The fields of `SecureDispatch`, but for its scope."""
    fields = solution_fields(network, result.opf) | {"criteria": criteria}
    security, optimum = result.security, result.opf.optimum
    if security is None or optimum is None:
        tables = {
            "unsecured": Table.from_rows(UnsecuredRow, []),
            "moves": Table.from_rows(MoveRow, []),
        }
        return fields | tables | {"secure": False}
    economic_cost, after = security.economic_cost_per_hour, security.after
    extra, moves = optimum.cost_per_hour - economic_cost, _moves(network, security, optimum.point)
    before_table, table = (
        outage_table(network, found, criteria) for found in (security.before, after)
    )
    insecure = table.take(table["status"] != "secure")
    shared = UnsecuredRow.model_fields.keys() - {"obstacle"}
    obstacles = np.array([obstacle.value for obstacle in security.obstacles.values()], object)
    return fields | {
        "secure": not len(insecure) and not len(after.inherited),
        "security_cost_per_hour": extra,
        "security_cost_percent": 100 * extra / abs(economic_cost) if economic_cost else None,
        "economic": _operation(economic_cost, security.before, count_outages(before_table)),
        "secured": _operation(optimum.cost_per_hour, after, count_outages(table)),
        "unsecurable": sum(obstacle.is_final for obstacle in security.obstacles.values()),
        "unsecured": Table(**{name: insecure[name] for name in shared}, obstacle=obstacles),
        "base_violations": len(after.inherited),
        "moved_mw": np.maximum(moves["change_mw"], 0).sum(),
        "moves": moves,
        "penalty_per_mwh": security.price_per_mwh,
        "penalty_per_hour": security.penalty_per_hour,
        "rounds": security.rounds,
        "settled": security.settled,
    }


def _operation(cost_per_hour: float, found: Findings, counts: OutageCounts) -> Operation:
    def extreme(values: Any, pick: Any) -> float | None:
        return float(pick(values)) if np.isfinite(values).any() else None

    firm, is_overload = ~found.violations.marginal, found.violations.kind == Kind.OVERLOAD
    return Operation(
        objective_cost=cost_per_hour,
        insecure=(found.status != Status.SECURE).sum(),
        counts=counts,
        overloads=(firm & is_overload).sum(),
        voltage_violations=(firm & ~is_overload).sum(),
        marginal_violations=(~firm).sum(),
        max_loading_percent=extreme(found.max_loading_percent, np.nanmax),
        min_voltage_pu=extreme(found.min_voltage_pu, np.nanmin),
        max_voltage_pu=extreme(found.max_voltage_pu, np.nanmax),
    )


def _moves(network: Network, security: Security, point: OperatingPoint) -> Table[MoveRow]:
    old_pu, new_pu, mva = security.economic.p_generator_pu, point.p_generator_pu, network.base_mva
    size_pu = np.abs(new_pu - old_pu)
    table: Table[MoveRow] = Table(
        name=generator_names(network),
        economic_mw=old_pu * mva,
        secure_mw=new_pu * mva,
        change_mw=(new_pu - old_pu) * mva,
    )
    return table.take(np.argsort(-size_pu, kind="stable")[: (size_pu > _NOTICEABLE_PU).sum()])
