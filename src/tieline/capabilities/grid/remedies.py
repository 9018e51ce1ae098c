"""Remedies for the worst outages, or for a named one."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingencies import swept
from tieline.capabilities.grid.contingency_result import ContingencyAnalysisResult
from tieline.capabilities.grid.outage_details import (
    Name,
    OutageChoice,
    Rank,
    chosen_outage,
    outages_in_rows,
)
from tieline.capabilities.grid.outage_setup import (
    CRITERIA_OPTIONS,
    BaseArgument,
    CriteriaArgument,
    base_case,
)
from tieline.capabilities.grid.remedy_tables import RemedyAdvice, advice_tables
from tieline.capabilities.grid.selection import GRID, BusNumber, Circuit, GridCase, Unit, grid_case
from tieline.capabilities.registry import capability
from tieline.common.clock import Stopwatch
from tieline.grid.remedies.result import Measure
from tieline.grid.security.outages import outage_names

MOST_OUTAGES = 25

Means = Literal["all", "redispatch", "shedding", "switching", "reactive", "reinforcement"]
_MEASURES: dict[Means, list[Measure]] = {
    "all": list(Measure),
    "redispatch": [Measure.CHEAPEST_REDISPATCH, Measure.SMALLEST_REDISPATCH],
    "shedding": [Measure.SMALLEST_REDISPATCH, Measure.LOAD_SHEDDING],
    "switching": [Measure.LINE_OPENING],
    "reactive": [Measure.REACTIVE_SUPPORT],
    "reinforcement": [Measure.REACTIVE_SUPPORT, Measure.UPRATE, Measure.SECOND_CIRCUIT],
}

_PROPOSE = "(propose | suggest | recommend | <run> | any | best | cheapest)"
_REMEDY = (
    "(remedy | fix | mitigation [measure | option | strategy | plan] | operator action | option"
    " | countermeasure | (corrective | remedial) (action | measure))"
)
_FIX = (
    "(fix | remedy | mitigate | relieve | cure | correct | address | alleviate | deal with"
    " | clear | eliminate | prevent | avoid | handle | get rid)"
)
_HOW = "[how | way] [can | could | should | to]"
_MANY = (
    "([top] [<worst>] (contingencies | outage | failure | [voltage | n-1] (violation"
    " | overload | problem))"
    " | (top {count} [<worst>] | [top] {count} <worst> | <worst> {count}) [<outages>] | them)"
)
_ONE = (
    "(<outage> | <it> | (contingency | outage) {name} | (top | <worst>) one {rank=1}"
    " | [<outages>] (rank | ranked | number | #) {rank})"
)
_TARGET = f"({_ONE} | {_MANY})"
_AFTER = f"([against | after | following | to (fix | survive | relieve)] {_TARGET}"
_AFTER += " | (if | when) (<element> <fails> | lose <element>))"
_ONE_KIND = (
    "([cheapest | smallest | corrective] redispatch {means=redispatch}"
    " | [least | minimum] ([load] shedding | [load] curtailment) {means=shedding}"
    " | ((line | corrective | topology) switching | switching (action | option)) {means=switching}"
    " | reactive [power] (support | compensation) {means=reactive})"
)


@capability(
    "contingency",
    phrasings=[
        f"[{_PROPOSE}] [possible | verified] {_REMEDY} [{_AFTER}]",
        f"{_HOW} {_FIX} [(overload | violation | undervoltage) [from | caused by]] {_AFTER}",
        f"(how | way) [can | could | should | to] {_FIX}",
        f"(can | could | should) [operator | control room] do {_AFTER}",
        f"(can | should) done [about] [{_AFTER}]",
        f"[{_PROPOSE}] {_ONE_KIND} [needed | required] {_AFTER}",
        f"{_PROPOSE} {_ONE_KIND}",
        f"[{_PROPOSE}] reinforcement {{means=reinforcement}} {_AFTER}",
        "how much (load (must | should | needs to | has to | would) [we | i] [have to] (shed | go"
        " | curtailed | curtail) | ([load] shedding | curtailment) (needed | required)"
        f" | load do (we | i) (need | have) to shed) {{means=shedding}} [{_AFTER}]",
        "how much ([load] shedding | curtailment) does <choice> (need | require) {means=shedding}",
        f"(can | could | would | does) redispatch (help | {_FIX}) {{means=redispatch}} {_AFTER}",
        f"(can | could | would | does) opening line (help | {_FIX}) {{means=switching}} {_AFTER}",
        f"{_ONE_KIND} [can | could | to] {_FIX} [overload | violation] {_AFTER}",
        f"(can | could | would) (capacitor | reactive support) (help [with] | {_FIX})"
        f" {{means=reactive}} {_AFTER}",
        f"{_HOW} {_FIX} overload [line] {{_}} - {{_}} (after | following) <outage>",
    ],
    options=CRITERIA_OPTIONS,
    examples=[
        "Suggest remedies for the worst contingencies",
        "How can I fix the outage of line 37-40?",
        "How much load must be shed after the outage of line 8-5?",
    ],
)
def propose_remedies(
    context: Context,
    from_bus: BusNumber | None = None,
    to_bus: BusNumber | None = None,
    circuit: Circuit = None,
    bus: Annotated[BusNumber | None, Field(description="For a generator, its bus.")] = None,
    unit: Unit = None,
    name: Name = None,
    rank: Rank = None,
    count: Annotated[
        int, Field(ge=1, le=MOST_OUTAGES, description="How many of the worst, if none is named.")
    ] = 3,
    means: Means = "all",
    case: GridCase = None,
    base: BaseArgument = None,
    criteria: CriteriaArgument = None,
) -> RemedyAdvice:
    """Find remedies for the worst outages or a named one, each verified by AC power flow.

    Redispatch, the least load shedding, opening a line, reactive support, an uprate and a second
    circuit, with the state before and after. Edits nothing.
    """
    network = grid_case(context, case)
    choice = OutageChoice(
        from_bus=from_bus, to_bus=to_bus, circuit=circuit, bus=bus, unit=unit, name=name, rank=rank
    )
    named = chosen_outage(context, network, choice) if choice != OutageChoice() else None
    last = context.fresh(ContingencyAnalysisResult, GRID)
    last = last if last and last.status == "solved" else None
    start = base_case(
        context, network, *(last.continued(base, criteria) if last else (base, criteria))
    )
    start.require_solution()
    if last is None or (last.base_result_id, last.criteria) != (
        start.state.result_id,
        start.criteria,
    ):
        last = swept(context, start, "all", "all")
    table = last.outages

    def compute() -> RemedyAdvice:
        from tieline.grid.remedies.advice import Adviser

        stopwatch, outages = Stopwatch(), outages_in_rows(network, table, range(len(table)))
        treated = named or outages.take(np.flatnonzero(table["effect"] != "none")[:count])
        adviser, advice = Adviser(*start.solved, outages, start.criteria, context.workers), {}
        for position, title in enumerate(outage_names(network, treated)):
            context.workers.progress("Finding remedies", position, len(treated))
            advice[title] = adviser.advise(treated.take([position]), _MEASURES[means])
        return RemedyAdvice(
            **start.fields, **advice_tables(advice), solve_seconds=stopwatch.seconds
        )

    options = {"sweep_result_id": last.result_id, "outage": named or count, "means": means}
    return context.cached(RemedyAdvice, network, start.options | options, compute)
