"""Contingency sweeps: N-1, and N-1-1 after a named first outage."""

from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.collapse import diagnosis
from tieline.capabilities.grid.contingency_result import (
    SHOWN,
    ContingencyAnalysisResult,
    SecondContingencyResult,
    count_outages,
)
from tieline.capabilities.grid.outage_setup import (
    CRITERIA_OPTIONS,
    BaseArgument,
    BaseCase,
    CriteriaArgument,
    Element,
    base_case,
    named_outage,
)
from tieline.capabilities.grid.outage_tables import OutageRow, outage_table
from tieline.capabilities.grid.selection import GRID, CostsFile, GridCase, grid_case
from tieline.capabilities.grid.violation_tables import ViolationRow, violation_table
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.common.workers import Workers
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Status
from tieline.grid.security.outages import (
    Outages,
    Scope,
    grouped_outages,
    outage_names,
    single_outages,
)

ScopeArgument = Annotated[Scope, Field(description="Which elements go out, one at a time.")]

# Past this, diagnosing the worst outages would take longer than the sweep.
_MOST_BUSES_DIAGNOSED_UNASKED = 3000
_SCOPE = (
    "((line [(and | /) transformer]) {outages=branches} | (generator | unit) {outages=generators})"
)
SCOPE_OPTION = (
    f"(for! | on! | of! | only | with | just!) [all | only | every] {_SCOPE} [outage]"
    f" [only] | {_SCOPE} [outage] only | [including | with] [both | all] (line and generator"
    f" | generator and line) [outage] | including generator [outage]"
)
_KIND = f"[n-1 | single] [{_SCOPE}] <outages>"
_HARM = (
    "((fail to | don't | do not | not) (converge | solve) | diverge | island [part]"
    " | split | [end up] (drop | shed | lose | cut off) load | (cause | lead to"
    " | give | result in!) (overload | [voltage] (violation | problem | collapse)"
    " | islanding | load (loss | shedding) | trouble | low voltage) | overload (line"
    " | anything) | violate [voltage] limit)"
)
_STUDY = (
    "(analysis | study | check | screening | screen | sweep | assessment | scan | test"
    " | run | ranking)"
)


@capability(
    "contingency",
    phrasings=[
        f"[<run> | verify with] [ac] [{_SCOPE}] (n-1 [contingency | security] [{_STUDY}]"
        f" | [single] (contingency | security | reliability | outage) {_STUDY} | ca)"
        " [[and] rank [<outages> | them] [by severity]] [<consequences>]",
        "(<run> | analyze | check | screen | sweep | test | rank | evaluate | study"
        f" | simulate) [all | every | each] {_KIND} [by severity]",
        f"[all] (n-1 | single | {_SCOPE})+ <outages> | contingency",
        f"[rank] [top] <worst> {_KIND} | worst (n-1 | thing (can | could) happen [to])",
        f"{_KIND} (<worst> | <hurts> | {_HARM}) | (non [-] (converging | convergent)"
        f" | islanding | diverge) {_KIND}",
        "[if] [n-1] (secure | compliant) [(under | against) n-1] | (pass | meet | satisfy"
        " | survive) n-1 [criterion | criteria]",
        "n-1 (violation | overload | problem | ok! | safe) | (violation | overload)"
        " (under | after) n-1",
        "[can] survive (any | every | all) [single] <outages> | (check | evaluate"
        " | analyze) [n-1] (security | reliability) | how secure",
        f"{_SCOPE} <worst> to lose",
        f"[all] {_KIND} (with (violation | overload | problem) | insecure | not secure)"
        " | islanding | (top | biggest | main) risk",
        f"[<run>] g - 1 {{outages=generators}} [contingency] [{_STUDY}]",
        f"(take | trip | lose) [out] (each | every | all) {_SCOPE} [out]"
        " (in! turn | one (at! time | by one)) [[and] (<consequences> | break)]",
        f"{_KIND} (should (i | we) worry | to worry | matter) | single <worst> <outages>",
    ],
    options=[
        *CRITERIA_OPTIONS,
        SCOPE_OPTION,
        "(with | using | from) (<outages> | list) [from | file] {outages_file}",
    ],
    examples=[
        "Run contingency analysis",
        "Is it N-1 secure?",
        "What are the most critical contingencies?",
        "Run N-1 on generators with voltages between 0.9 and 1.1",
    ],
)
def run_n1_contingency_analysis(
    context: Context,
    case: GridCase = None,
    outages: ScopeArgument = "all",
    outages_file: Annotated[
        str | None, Field(description="A PSS/E .con file, whose contingencies are run instead.")
    ] = None,
    base: BaseArgument = None,
    criteria: CriteriaArgument = None,
    costs_file: CostsFile = None,
) -> ContingencyAnalysisResult:
    """Take out every branch and generator in turn by AC power flow, and rank the outages.

    Finds the most critical contingencies and says why each is. Solves the base case if need be.
    """
    network = grid_case(context, case, costs_file)
    listed = _read_outages(context, network, outages_file) if outages_file else None
    start = base_case(context, network, base, criteria)
    scope = PurePath(outages_file).name if outages_file else outages
    result = swept(context, start, scope, listed or outages)
    if context.was_reused(start.state) and not context.was_reused(result):
        context.notices.append(
            f"The base case was not solved again: {start.state.result_id} is fresh."
        )
    return result


def swept(
    context: Context, start: BaseCase, scope: str, outages: Outages | Scope
) -> ContingencyAnalysisResult:
    """The cached sweep of any base case."""

    def compute() -> ContingencyAnalysisResult:
        if start.state.status != "solved":
            fields = _nothing_swept(start.state.status)
        else:
            fields = sweep_fields(*start.solved, outages, start.criteria, context.workers)
        fields |= {"scope": scope, "base_lost_load_mw": start.state.lost_load_mw}
        return ContingencyAnalysisResult(**start.fields, **fields)

    options = start.options | {"scope": scope, "outages": outages}
    return context.cached(ContingencyAnalysisResult, start.edited, options, compute)


def latest_sweep(context: Context, case: str | None) -> ContingencyAnalysisResult:
    """The sweep last used on the network as it stands, under any criteria, else the default one."""
    network = grid_case(context, case)
    result = context.fresh(ContingencyAnalysisResult, GRID)
    if result is None or result.status != "solved":
        start = base_case(context, network, None, None)
        start.require_solution()
        result = swept(context, start, "all", "all")
    return result


def _read_outages(context: Context, network: Network, name: str) -> Outages:
    from tieline.grid.readers.psse_con import load_outage_groups

    def read() -> Outages:
        groups = load_outage_groups(context.files.path(name), network)
        return grouped_outages(network, ((g.label, g.branches, g.generators) for g in groups))

    return context.read(Outages, read)


def sweep_fields(
    network: Network,
    flow: PowerFlow,
    outages: Outages | Scope,
    criteria: Criteria,
    workers: Workers,
) -> dict[str, Any]:
    from tieline.grid.security.sweep import sweep

    assert flow.point is not None
    if isinstance(outages, str):
        scope, outages = outages, single_outages(network, flow.point.topology, outages)
        if not len(outages):
            raise InputError(f"{network.name} has no {scope} in service, so none can go out.")
    found = sweep(network, flow, outages, criteria, workers)
    table, solved = outage_table(network, found, criteria), found.status != Status.DIVERGED
    shown = found.ranking[: SHOWN if len(network.buses) <= _MOST_BUSES_DIAGNOSED_UNASKED else 0]
    return {
        "status": "solved",
        "secure": not len(found.inherited) and (found.status == Status.SECURE).all(),
        "counts": count_outages(table),
        "outages": table,
        "diagnoses": [
            diagnosis(network, flow, outages.take([k]), criteria) for k in shown if not solved[k]
        ],
        "base_violations": violation_table(network, found.inherited),
        "max_mismatch_pu": found.max_mismatch_pu[solved].max() if solved.any() else None,
        "sweep_seconds": found.sweep_seconds,
    }


def _nothing_swept(status: str) -> dict[str, Any]:
    table: Table[OutageRow] = Table.from_rows(OutageRow, [])
    return {
        "status": status,
        "secure": False,
        "counts": count_outages(table),
        "outages": table,
        "diagnoses": [],
        "base_violations": Table.from_rows(ViolationRow, []),
        "max_mismatch_pu": None,
        "sweep_seconds": 0.0,
    }


@capability(
    "contingency",
    phrasings=[
        f"[<run>] n-1-1 [contingency] [{_STUDY}] [after | following | with"
        " | starting (with | from) | given] [first] <outage:first>"
        " [(and <outage:first>)+] [out | first | as (first | initial) (<outages> | one)]",
        f"[<run>] (n-1 | contingency) [{_STUDY}] (after | following) <outage:first>",
        "[<worst>] (second | next) <outages> (after | following | with) <outage:first> [out]",
        "(with | given) <element:first> [already] out [maintenance] ([<worst>] (second | next)"
        " [<worst>] <outages> | [<run>] n-1-1)",
    ],
    options=CRITERIA_OPTIONS,
    examples=["Run N-1-1 after the outage of line 37-40"],
)
def run_n1_1_analysis(
    context: Context,
    first: Annotated[list[Element], Field(min_length=1, description="What goes out first.")],
    case: GridCase = None,
    outages: ScopeArgument = "all",
    base: BaseArgument = None,
    criteria: CriteriaArgument = None,
) -> SecondContingencyResult:
    """N-1-1: let a first outage settle, then rank every second outage. Edits nothing."""
    network = grid_case(context, case)
    outage = named_outage(network, first)
    start = base_case(context, network, base, criteria)

    def compute() -> SecondContingencyResult:
        from tieline.grid.security.aftermath import aftermaths

        after = next(aftermaths(*start.solved, outage, start.criteria))
        if after.flow.point and after.flow.point.topology.buses.any():
            fields = sweep_fields(
                after.network, after.flow, outages, start.criteria, context.workers
            )
        else:
            fields = _nothing_swept("diverged")
        return SecondContingencyResult(
            **start.fields,
            **fields,
            scope=outages,
            first_outage=outage_names(network, outage)[0],
            first_lost_load_mw=after.lost_load_pu * network.base_mva,
        )

    options = start.options | {"first": outage.element.tolist(), "outages": outages}
    return context.cached(SecondContingencyResult, network, options, compute)
