"""Checking what a case file holds, giving it costs, and writing it out."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.flow_tables import stored_point
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.power_flow import power_flow
from tieline.capabilities.grid.selection import GRID, CostsFile, GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.grid.export import matpower_text
from tieline.grid.flow.solution import at_set_points_of
from tieline.grid.network import Network
from tieline.grid.review import review
from tieline.grid.stated import stated_balance
from tieline.grid.topology import Topology, find_topology
from tieline.report.summary import Summary

Solution = Literal["none", "flow", "opf"]
_HOLDS = {
    "none": "the case's own set points",
    "flow": "its power flow's solution",
    "opf": "its optimal power flow's solution",
}


class ElementCountRow(Record):
    elements: str
    count: int
    in_service_count: int = Field(description="In service and energised.")


class CaseFindingRow(Record):
    severity: Literal["error", "warning"]
    kind: str
    element_count: int
    message: str


class CaseCheck(Result):
    """What was read, and what looks wrong in it."""

    status: Literal["ok", "warnings", "errors"]
    case_name: str
    edition: str
    base_mva: float
    load_mw: float
    capacity_mw: float | None = Field(description="Of the units in service; null if unlimited.")
    has_costs: bool
    is_solved: bool = Field(description="Whether the case's own voltages balance every bus.")
    error_count: int
    warning_count: int
    counts: Table[ElementCountRow]
    findings: Table[CaseFindingRow]
    notes: list[str] = Field(description="What the file holds that is kept fixed or not applied.")

    def summarize(self, say: Summary) -> None:
        verdict = {
            "ok": "nothing looks wrong.",
            "warnings": "it can be studied. Warnings: {warning_count}.",
            "errors": "it needs mending. Errors: {error_count}, warnings: {warning_count}.",
        }
        say.finding("{case_name} ({edition}) was read, and " + verdict[self.status])
        for row in range(len(self.findings)):
            is_error = row < self.error_count
            say.at("findings", row).item("Error. {message}" if is_error else "{message}")
        headers = {"elements": "Elements", "count": "Read", "in_service_count": "In service"}
        say.table("counts", headers, rows=len(self.counts))
        capacity = "unlimited" if self.capacity_mw is None else "{capacity_mw}"
        state = "are a solution" if self.is_solved else "are only a starting point"
        say.text(f"The load is {{load_mw}} and the capacity {capacity}. The voltages {state}.")
        for position in range(len(self.notes)):
            say.text(f"{{notes[{position}]}}")


@capability(
    "opf",
    phrasings=[
        "(check | validate | inspect | verify | review | audit) [file | input] [data"
        " | file] [quality] [error | problem | mistake | issue]",
        "[anything | something] (wrong | suspicious | odd) [with] (case | file | data"
        " | model | {case})",
        "data (check | quality | error | problem | issue | validation) | (error | problem"
        " | issue) [with] (data | file)",
        "data (ok! | good! | clean | valid | sane)",
    ],
    examples=["Check case118", "Is anything wrong with the case?"],
)
def check_case(context: Context, case: GridCase = None, costs_file: CostsFile = None) -> CaseCheck:
    """Say what was read from a grid case and what looks wrong in its data, without solving it."""
    network = grid_case(context, case, costs_file)
    return context.cached(CaseCheck, network, {}, lambda: _check(network))


def _check(network: Network) -> CaseCheck:
    findings, topology = review(network), find_topology(network)
    errors = sum(finding.severity == "error" for finding in findings)
    capacity_mw = network.generators.p_max_pu[topology.generators].sum() * network.base_mva
    return CaseCheck(
        status="errors" if errors else "warnings" if findings else "ok",
        case_name=network.name,
        edition=network.edition,
        base_mva=network.base_mva,
        load_mw=network.buses.p_load_pu.sum() * network.base_mva,
        capacity_mw=capacity_mw if np.isfinite(capacity_mw) else None,
        has_costs=network.active_costs is not None,
        is_solved=topology.buses.any() and stated_balance(network).is_met.all(),
        error_count=errors,
        warning_count=len(findings) - errors,
        counts=_counts(network, topology),
        findings=Table.from_rows(CaseFindingRow, [CaseFindingRow(**f._asdict()) for f in findings]),
        notes=list(network.notes),
    )


def _counts(network: Network, live: Topology) -> Table[ElementCountRow]:
    buses, branches = network.buses, network.branches
    is_winding = buses.is_star_point[branches.from_bus] | buses.is_star_point[branches.to_bus]
    bids = network.generators.is_dispatchable_load
    kinds = {
        "buses": live.buses[~buses.is_star_point],
        "generators": live.generators[~bids],
        "dispatchable loads": live.generators[bids],
        "buses with load": live.buses[(buses.p_load_pu != 0) | (buses.q_load_pu != 0)],
        "buses with a shunt": live.buses[(buses.g_shunt_pu != 0) | (buses.b_shunt_pu != 0)],
        "lines": live.branches[~branches.is_transformer],
        "transformers": live.branches[branches.is_transformer & ~is_winding],
        "three-winding transformers": live.buses[buses.is_star_point],
        "DC lines": live.dc_lines,
    }
    rows = [
        ElementCountRow(elements=name, count=len(is_live), in_service_count=is_live.sum())
        for name, is_live in kinds.items()
        if len(is_live)
    ]
    return Table.from_rows(ElementCountRow, rows)


class AttachedCosts(Result):
    case_name: str
    edition: str
    costs_file: str

    def summarize(self, say: Summary) -> None:
        say.finding("{case_name} ({edition}) now has the generator costs of {costs_file}.")


@capability(
    "opf",
    changes=True,
    phrasings=[
        "(attach | use | load | read | import | add | take) [generator] costs [table] [from]"
        " {costs_file} [to {case}]"
    ],
    examples=["Attach the costs from costs.csv"],
)
def attach_generator_costs(
    context: Context,
    costs_file: Annotated[str, Field(description="A CSV with columns bus, unit, c2, c1 and c0.")],
    case: GridCase = None,
) -> AttachedCosts:
    """Give the generators the costs in a CSV file, which a PSS/E case needs for an optimum."""
    network = grid_case(context, case, costs_file)
    return AttachedCosts(case_name=network.name, edition=network.edition, costs_file=costs_file)


class ExportedCase(Result):
    status: Literal["written", "diverged", "infeasible"]
    case_name: str
    edition: str
    path: str
    solution: Solution

    def summarize(self, say: Summary) -> None:
        if self.status == "written":
            text = "Wrote {case_name} ({edition}) to {path} as a MATPOWER case, with {holds}."
            say.finding(text, holds=_HOLDS[self.solution])
        else:
            say.finding("Nothing was written: {case_name} ({edition}) has no solution ({status}).")


@capability(
    "opf",
    changes=True,
    phrasings=[
        "(export | save | write [out] | convert | store) [edited | modified | updated"
        " | (solved | optimal | optimized | opf) {solution=opf}"
        " | (power | load) flow {solution=flow}]"
        " [solution | {case}] [with edits] [(as | to | in!) matpower [format | file]] [to | as"
        " | into | called | named] [file] {path}"
    ],
    examples=["Export the case to edited.m", "Save the solved case as solved.m"],
)
def export_case(
    context: Context,
    path: Annotated[str, Field(description="The .m file to write.")],
    case: GridCase = None,
    solution: Annotated[
        Solution, Field(description="Write the voltages and dispatch that this solve gives.")
    ] = "none",
    costs_file: CostsFile = None,
) -> ExportedCase:
    """Write the grid, with its edits, as a MATPOWER .m file."""
    if not path.casefold().endswith(".m"):
        raise InputError(f"A case is written in MATPOWER's format: give {path} the ending .m.")
    if case and context.files.path(path).resolve() == context.files.path(case).resolve():
        raise InputError(f"{path} is the case being read. Choose another name.")
    network = grid_case(context, case, costs_file)
    status, solved = _solved(context, network, solution)
    if solved:
        remarks = [f"Written by tieline, with {_HOLDS[solution]}."]
        remarks += [f"Edit: {edit}" for edit in context.edits(GRID)]
        text = matpower_text(solved, Path(path).stem, remarks)
        context.write(path, lambda file: file.write_text(text, encoding="utf-8"))
    return ExportedCase(
        status=status, case_name=network.name, edition=network.edition, path=path, solution=solution
    )


def _solved(context: Context, network: Network, solution: Solution) -> tuple[str, Network | None]:
    if solution == "none":
        return "written", network
    state = power_flow(context, network) if solution == "flow" else optimal_flow(context, network)
    if state.has_no_solution:
        return state.status, None
    return "written", at_set_points_of(network, stored_point(network, state))
