"""The power flow at a case's own set points."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.flow_tables import GridState, state_fields
from tieline.capabilities.grid.selection import GridCase, grid_case
from tieline.capabilities.grid.violation_tables import (
    NOTICEABLE_MW,
    ViolationRow,
    show_violations,
    violation_table,
)
from tieline.capabilities.registry import capability
from tieline.common.table import Record, Table
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint
from tieline.grid.security.criteria import NORMAL
from tieline.grid.security.violations import Kind, Limits
from tieline.grid.topology import find_topology
from tieline.report.summary import Summary

if TYPE_CHECKING:
    from tieline.grid.flow.solution import PowerFlow


class ReferenceRow(Record):
    bus: int
    p_mw: float
    pickup_mw: float = Field(description="What it produces beyond its set point.")
    excess_mw: float = Field(description="Past its maximum, or negative below its minimum.")
    q_mvar: float
    excess_mvar: float


class PowerFlowResult(GridState):
    method: Literal["ac", "dc"]
    q_limits: bool
    has_costs: bool = Field(description="Whether an optimal dispatch can be asked for.")
    scheduled_mw: float = Field(description="The sum of the generators' set points.")
    references: Table[ReferenceRow] = Field(description="One for each island.")
    buses_at_q_max: list[int] = Field(description="They gave up their voltage set point.")
    buses_at_q_min: list[int]
    violations: Table[ViolationRow] = Field(description="Of rating A and the voltage limits.")

    def summarize(self, say: Summary) -> None:
        flow = f"The {self.method.upper()} power flow of {{case_name}} ({{edition}})"
        if self.status == "solved":
            say.finding(f"{flow} solves, {self._verdict()}.")
            say.text(self._figures())
            self._say_references(say)
            show_violations(say, "violations", self.violations, 5, before=False)
        else:
            say.finding(f"{flow} diverged: no solution was found at these set points.")
            say.text(
                "They schedule {scheduled_mw} for {load_mw} of load, and the reference bus must "
                "carry the difference and the losses." + self._offers()
            )
        if self.lost_load_mw:
            say.text("{lost_load_mw} of load is on buses that no generator reaches, and is lost.")
        self._say_method(say)

    def _verdict(self) -> str:
        count, marginal = len(self.violations), self.violations["marginal"]
        if not count:
            return (
                "and no "
                + ("rating or voltage limit" if self.method == "ac" else "rating")
                + " is passed"
            )
        grazing = "marginal " if marginal.all() else ""
        return f"with {{violations}} {grazing}violation{'s' * (count > 1)}"

    def _figures(self) -> str:
        text = "Generation is {generation_mw} for {load_mw} of load"
        if self.method == "ac":
            text += (
                ", with {losses_mw} of losses. Voltages run from {min_voltage_pu} (bus "
                "{min_voltage_bus}) to {max_voltage_pu} (bus {max_voltage_bus})"
            )
        if self.max_loading_percent is None:
            return text + ". No branch has a rating, so none can show an overload."
        return text + ". The highest loading is {max_loading_percent}, on {max_loading_branch}."

    def _say_references(self, say: Summary) -> None:
        excess_mw = np.abs(self.references["excess_mw"])
        for row in np.argsort(-excess_mw, kind="stable")[:3].tolist():
            reference = self.references.row(row)
            text = "Reference bus {bus} " + (
                "picked up" if reference["pickup_mw"] >= 0 else "backed off"
            )
            text += " {pickup_mw:abs} and gives {p_mw}"
            if excess_mw[row] > NOTICEABLE_MW:
                side = "above its maximum" if reference["excess_mw"] > 0 else "below its minimum"
                text += f", which is {{excess_mw:abs}} {side}"
            if abs(reference["excess_mvar"]) > NOTICEABLE_MW:
                text += "; its reactive output is {excess_mvar:abs} past its limit"
            say.at("references", row).text(text + ".")
        if excess_mw.max() > NOTICEABLE_MW:
            say.text(
                "So the set points ({scheduled_mw} in all) are not a dispatch that can be run."
                + self._offers()
            )

    def _offers(self) -> str:
        offers = [
            '"solve the optimal power flow" finds a dispatch within all limits'
        ] * self.has_costs
        if self.status != "solved" and self.q_limits:
            offers.append('"power flow without reactive limits" shows whether those are the cause')
        return f" Next: {'; '.join(offers)}." if offers else ""

    def _say_method(self, say: Summary) -> None:
        if self.method == "dc":
            say.note("DC approximation: voltages of 1 pu, no reactive power and no losses.")
        elif not self.q_limits:
            say.note("Reactive limits are ignored.")
        for name, side in (("buses_at_q_max", "maximum"), ("buses_at_q_min", "minimum")):
            if getattr(self, name):
                say.note(f"Off the voltage set point, at the reactive {side}: bus {{{name}}}.")
        for position in range(len(self.case_notes)):
            say.note(f"{{case_notes[{position}]}}")
        for position, attempt in enumerate(self.attempts):
            if attempt.outcome != "solved":
                say.at("attempts", position).note("Tried {settings}: {outcome}.")
        if self.status == "solved":
            how = (
                "Newton's method, {iterations} steps" if self.method == "ac" else "One linear solve"
            )
            say.note(how + " in {solve_seconds}; power balance checked to {max_mismatch_pu}.")


@capability(
    "contingency",
    phrasings=[
        "[<run>] [base] [ac | nr | newton [raphson]] (<pf> | acpf) [study | analysis"
        " | solution] [converge | solve]",
        "[<run>] ((dc | linearized [dc]) (<pf> | flow | approximation) | dcpf | dclf) {dc=true}",
        "<run> (base case | [ac] flow) | converge [<pf>] | base case (violation | within limit)",
        "[voltage | limit] violation base case",
        "[ac] <pf> solved",
        "[voltage | limit] violation | [voltage] limit violate | [all] (voltage"
        " | all) within limit",
        "[total] [i 2 r] loss in! [ac] <pf>",
    ],
    options=[
        "<no_q_limits> {q_limits=false}",
        "<with_q_limits> {q_limits=true}",
        "[with | using | from] [file | file's] [own] setpoint",
        "[with | using | by] (newton [raphson] | nr)",
        "(no | without) (optimization | optimisation | opf | redispatch)",
        "(and | . | ?) [voltage | limit] violation",
    ],
    examples=[
        "Run a power flow on case14",
        "Run a DC power flow",
        "Do a load flow",
        "Power flow without reactive limits",
    ],
)
def solve_base_case(
    context: Context,
    case: GridCase = None,
    dc: Annotated[bool, Field(description="The linear DC approximation.")] = False,
    q_limits: Annotated[
        bool, Field(description="Keep generators to their reactive limits.")
    ] = True,
) -> PowerFlowResult:
    """Solve the power flow at the case's own set points, with no optimisation."""
    return power_flow(context, grid_case(context, case), dc, q_limits)


def power_flow(
    context: Context, network: Network, dc: bool = False, q_limits: bool = True
) -> PowerFlowResult:
    """The cached power flow of any network."""
    q_limits = q_limits and not dc
    options = {"dc": dc, "q_limits": q_limits}
    return context.cached(PowerFlowResult, network, options, lambda: _solve(network, dc, q_limits))


def _solve(network: Network, dc: bool, q_limits: bool) -> PowerFlowResult:
    if dc:
        from tieline.grid.flow.dc import dc_flows_pu, solve_dc_power_flow

        flow = solve_dc_power_flow(network)
    else:
        from tieline.grid.flow.ac import solve_power_flow

        flow = solve_power_flow(network, q_limits)
    point, flows_pu = flow.point, None
    if dc and point:
        from_pu = dc_flows_pu(network, point.topology, point.va_rad).astype(np.complex128)
        flows_pu = from_pu, 0 - from_pu
    topology = point.topology if point else find_topology(network)
    return PowerFlowResult(
        **state_fields(network, point, flows_pu),
        **_solver_fields(flow),
        method="dc" if dc else "ac",
        q_limits=q_limits,
        has_costs=network.active_costs is not None,
        scheduled_mw=network.generators.p_pu[topology.generators].sum() * network.base_mva,
        references=_references(network, point, dc) if point else Table.from_rows(ReferenceRow, []),
        buses_at_q_max=np.sort(network.buses.number[flow.at_limit > 0]).tolist(),
        buses_at_q_min=np.sort(network.buses.number[flow.at_limit < 0]).tolist(),
        violations=_violations(network, point, flows_pu)
        if point
        else Table.from_rows(ViolationRow, []),
    )


def _solver_fields(flow: PowerFlow) -> dict[str, Any]:
    return {
        "status": "solved" if flow.point else "diverged",
        "solver": flow.attempts[-1].solver,
        "iterations": flow.iterations,
        "solve_seconds": flow.solve_seconds,
        "max_mismatch_pu": flow.max_mismatch_pu,
        "attempts": [asdict(attempt) for attempt in flow.attempts],
    }


def _violations(network: Network, point: OperatingPoint, dc_flows_pu: Any) -> Table[ViolationRow]:
    found = Limits(network, point, NORMAL, dc_flows_pu).in_base_case()
    return violation_table(
        network, found.take(found.kind == Kind.OVERLOAD) if dc_flows_pu else found
    )


def _references(network: Network, point: OperatingPoint, dc: bool) -> Table[ReferenceRow]:
    units, live = network.generators, point.topology.generators

    def total(values_pu: Any) -> Any:
        per_bus = np.bincount(units.bus[live], values_pu[live], len(network.buses))
        return per_bus[point.topology.references] * network.base_mva

    p_mw, q_mvar = total(point.p_generator_pu), total(point.q_generator_pu)
    return Table(
        bus=network.buses.number[point.topology.references],
        p_mw=p_mw,
        pickup_mw=p_mw - total(units.p_pu),
        excess_mw=p_mw - np.clip(p_mw, total(units.p_min_pu), total(units.p_max_pu)),
        q_mvar=q_mvar,
        excess_mvar=(q_mvar - np.clip(q_mvar, total(units.q_min_pu), total(units.q_max_pu)))
        * (not dc),
    )
