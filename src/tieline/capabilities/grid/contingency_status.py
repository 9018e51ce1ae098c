"""Where the contingency analysis of the current network stands. It solves nothing."""

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingency_result import ContingencyAnalysisResult, OutageCounts
from tieline.capabilities.grid.opf_solution import ACOPFSolution
from tieline.capabilities.grid.power_flow import PowerFlowResult
from tieline.capabilities.grid.selection import GRID
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import single_outages
from tieline.grid.topology import find_topology
from tieline.report.summary import Summary


class ContingencyStatus(Result):
    case_name: str
    edition: str
    edits: list[str]
    bus_count: int = Field(description="Like the next two, of those energised.")
    branch_count: int
    generator_count: int
    outage_count: int = Field(description="How many a full N-1 sweep has.")
    base_result_ids: list[str] = Field(description="Fresh solutions that a sweep can start from.")
    sweep_is_fresh: bool = Field(description="Whether the network as it stands was swept.")
    sweep_result_id: str | None
    outdated_result_ids: list[str] = Field(description="Sweeps of other states or cases.")
    secure: bool | None = None
    counts: OutageCounts | None = None
    worst_outage: str | None = None
    criteria: Criteria | None = None

    def summarize(self, say: Summary) -> None:
        if self.counts:
            worst = " The worst is {worst_outage}." * bool(self.counts.harmful)
            say.finding(
                "The contingency analysis of {case_name} is fresh ({sweep_result_id}): harmful "
                "outages, {counts.harmful} of {counts.total}." + worst
            )
        else:
            say.finding("{case_name} has no contingency analysis as it stands now.")
        say.text(
            "{case_name} ({edition}) has {bus_count} buses, {branch_count} branches and "
            "{generator_count} generators energised, which makes {outage_count} single outages. "
            + (
                "A sweep can start from a stored solution ({base_result_ids})."
                if self.base_result_ids
                else "A sweep will solve the base case first."
            )
        )
        if self.outdated_result_ids:
            say.note("Sweeps of other states or cases: {outdated_result_ids}.")


@capability(
    "contingency",
    phrasings=[
        "(contingency | n-1 | security) [analysis] (status | state)",
        "(status | state) (contingency | n-1) [analysis]",
        "(contingency | n-1) [analysis] [result] [still] (fresh | up to date | valid | stale)",
    ],
    examples=["Show the contingency status"],
)
def get_contingency_status(context: Context) -> ContingencyStatus:
    """Count the possible outages, and say whether the base case and the last sweep are fresh."""
    network = context.current(GRID)
    topology, current = find_topology(network), context.study.current_fingerprints()
    bases = [context.fresh(kind, GRID) for kind in (ACOPFSolution, PowerFlowResult)]
    last = context.fresh(ContingencyAnalysisResult, GRID)
    last = last if last and last.status == "solved" else None
    return ContingencyStatus(
        case_name=network.name,
        edition=network.edition,
        edits=context.edits(GRID),
        bus_count=(topology.buses & ~network.buses.is_star_point).sum(),
        branch_count=topology.branches.sum(),
        generator_count=topology.generators.sum(),
        outage_count=len(single_outages(network, topology)),
        base_result_ids=[
            base.result_id
            for base in bases
            if base and base.status == "solved" and base.solver != "dc"
        ],
        sweep_is_fresh=last is not None,
        sweep_result_id=last.result_id if last else None,
        outdated_result_ids=[
            stored.result_id
            for stored in context.study.results()
            if stored.kind == ContingencyAnalysisResult.__name__
            and stored.fingerprint not in current
        ],
        secure=last.secure if last else None,
        counts=last.counts if last else None,
        worst_outage=last.outages["name"][0] if last else None,
        criteria=last.criteria if last else None,
    )
