"""What the selected network holds, how it was edited, and which of its results are fresh."""

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.selection import GRID, CostsFile, GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.capabilities.study.status import result_rows
from tieline.common.table import Record, Table
from tieline.grid.network import BusKind, Network
from tieline.report.summary import Summary

_ANALYSES = {
    "ACOPFSolution": "optimal power flow",
    "PowerFlowResult": "power flow",
    "ContingencyAnalysisResult": "contingency analysis",
}


class AnalysisRow(Record):
    analysis: str
    state: str = Field(description="fresh, outdated (of another state or case) or not run")
    result_id: str | None


class NetworkStatus(Result):
    """Counts are of the elements in service."""

    case_name: str
    edition: str
    bus_count: int
    generator_count: int
    line_count: int
    transformer_count: int
    load_count: int
    out_of_service_count: int = Field(description="Branches and generators.")
    area_count: int
    load_mw: float
    load_mvar: float
    capacity_mw: float | None
    has_costs: bool
    reference_buses: list[int] = Field(description="Those that the file marks.")
    edits: list[str]
    analyses: Table[AnalysisRow]

    def summarize(self, say: Summary) -> None:
        say.finding(
            "{case_name} ({edition}) has {bus_count} buses, {generator_count} generators, "
            "{line_count} lines and {transformer_count} transformers in service."
        )
        say.text(
            "Its {load_count} loads draw {load_mw} and {load_mvar}, against {capacity_mw} of"
            " capacity."
            + " Out of service: {out_of_service_count}." * bool(self.out_of_service_count)
            + " Reference bus: {reference_buses}." * bool(self.reference_buses)
            + " It has no generator costs." * (not self.has_costs)
            + " It is unedited." * (not self.edits)
        )
        say.table("analyses", {"analysis": "Analysis", "state": "State", "result_id": "Result"})


def _analyses(context: Context) -> Table[AnalysisRow]:
    results, rows = result_rows(context.study), []
    for kind, analysis in _ANALYSES.items():
        latest = sorted((row for row in results if row.kind == kind), key=lambda row: not row.fresh)
        state = "not run" if not latest else "fresh" if latest[0].fresh else "outdated"
        result_id = latest[0].result_id if latest else None
        rows.append(AnalysisRow(analysis=analysis, state=state, result_id=result_id))
    return Table.from_rows(AnalysisRow, rows)


def _counts(network: Network) -> dict[str, int]:
    buses, units, branches = network.buses, network.generators, network.branches
    # The three windings that meet at a star point are one transformer.
    winding = branches.in_service & buses.is_star_point[branches.to_bus]
    masks = {
        "bus_count": ~buses.is_star_point,
        "generator_count": units.in_service,
        "line_count": branches.in_service & ~branches.is_transformer,
        "transformer_count": branches.in_service & branches.is_transformer & ~winding,
        "load_count": (buses.p_load_pu != 0) | (buses.q_load_pu != 0),
        "out_of_service_count": ~np.r_[units.in_service, branches.in_service],
    }
    counts = {name: int(mask.sum()) for name, mask in masks.items()}
    counts["transformer_count"] += len(np.unique(branches.to_bus[winding]))
    return counts | {"area_count": len(np.unique(buses.area[~buses.is_star_point]))}


_COUNTED = "(buses | generators | units | lines | transformers | loads | areas | shunts)"


@capability(
    "opf",
    phrasings=[
        "[quick] [case] (status | overview | summary | info | information | size | statistics)"
        " [case]",
        "(describe | summarize) [case] | about [case] | (bus | line | generator) count",
        "(load | open | select | use | read | import | pull up | switch to) [case] {case}"
        " [[-] bus] [test] [case]",
        f"how many {_COUNTED} [([and] {_COUNTED})+]",
        "(total | system!) load | (total | installed | generation)+ capacity",
        "how (big | large) [case]",
        "case (loaded | selected | am i on)",
        "{case} | (start | work) (with | on!) {case} | (bring up | go to | change to) {case}",
        "(case | network! | system!) (loaded | open | selected | use | work on!)",
        f"number {_COUNTED} [([and] {_COUNTED})+]",
        f"(overview | summary | describe | summarize) ({_COUNTED} | [and] total (load"
        f" | capacity) | and {_COUNTED})+",
        "in! case",
        "[bus] (slack | swing | reference) [bus]",
    ],
    examples=["Show the network status", "Load case57"],
)
def get_network_status(
    context: Context, case: GridCase = None, costs_file: CostsFile = None
) -> NetworkStatus:
    """Give the network's element counts, load, capacity and edits, and say which results are fresh.

    It solves nothing.
    """
    network = grid_case(context, case, costs_file)
    units, base_mva = network.generators, network.base_mva
    capacity_mw = units.p_max_pu[units.in_service].sum() * base_mva
    return NetworkStatus(
        case_name=network.name,
        edition=network.edition,
        **_counts(network),
        load_mw=network.buses.p_load_pu.sum() * base_mva,
        load_mvar=network.buses.q_load_pu.sum() * base_mva,
        capacity_mw=capacity_mw if np.isfinite(capacity_mw) else None,
        has_costs=network.active_costs is not None,
        reference_buses=network.buses.number[network.buses.kind == BusKind.REFERENCE].tolist(),
        edits=context.edits(GRID),
        analyses=_analyses(context),
    )
