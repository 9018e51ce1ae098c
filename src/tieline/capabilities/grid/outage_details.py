"""Questions about particular outages. After a sweep they are answered from it, with no solve."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingencies import latest_sweep, sweep_fields
from tieline.capabilities.grid.contingency_result import (
    Base,
    ContingencyAnalysisResult,
    OutageStudy,
)
from tieline.capabilities.grid.outage_setup import (
    CRITERIA_OPTIONS,
    BaseArgument,
    CriteriaArgument,
    Element,
    base_case,
    named_outage,
)
from tieline.capabilities.grid.outage_tables import OutageRow, outage_fields, reason, show_ranking
from tieline.capabilities.grid.selection import GRID, BusNumber, Circuit, GridCase, Unit, grid_case
from tieline.capabilities.grid.violation_tables import show_violations
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Nested, Table
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect, worst_first
from tieline.grid.security.outages import Outages, element_names
from tieline.report.summary import Summary

Name = Annotated[str | None, Field(description="A row's name in the last sweep, such as a label.")]
Rank = Annotated[int | None, Field(ge=1, description="A place in the last sweep; 1 is the worst.")]

_NOTICEABLE_MW = 0.05
_ASK = "(analyze | <run> | simulate | study | check | evaluate | examine | explain | test | detail)"
_HAPPENS = "(happen | would happen | will happen | what! if | what! about)"


class OutageChoice(Element):
    """An element, or a row of the last sweep."""

    name: Name = None
    rank: Rank = None


class OutageAnalysis(OutageRow, OutageStudy):
    sweep_result_id: str | None = Field(description="The sweep that it was read from, if any.")
    ranked_outages: int | None

    @property
    def has_no_solution(self) -> bool:
        return False  # that an outage diverges is the answer

    def summarize(self, say: Summary) -> None:
        say.finding("Losing {name} {reason}.", reason=reason(say, dict(self)))
        say.text(" ".join(self._details()))
        self.say_if_unrated(say)
        show_violations(say, "violations", self.violations, 8, before=True)
        self.say_assumptions(say)
        source = (
            "Read from the sweep {sweep_result_id}"
            if self.sweep_result_id
            else "Solved by AC power flow"
        )
        say.note(f"{source}; the study's network is unchanged.")

    def _details(self) -> list[str]:
        details = ["It ranks {rank} of {ranked_outages} outages."] * bool(self.rank)
        if self.status == "diverged":
            return [*details, "Newton's method failed from two starts, the second one damped."]
        if self.kind == "branch":
            details.append("It carried {carried_mw}.")
        if self.max_loading_percent is not None:
            details.append(
                "The highest loading is then {max_loading_percent}, on {max_loading_branch}."
            )
        if self.min_voltage_pu is not None:
            details.append(
                "Voltages run from {min_voltage_pu} (bus {min_voltage_bus}) to {max_voltage_pu} "
                "(bus {max_voltage_bus})."
            )
        if self.status == "violations" and self.effect == "none":
            details.append("Violations of the base case remain.")
        for name in ("reference_excess_mw", "reference_excess_mvar"):
            if abs(getattr(self, name)) > _NOTICEABLE_MW:
                details.append(f"The reference bus is {{{name}:abs}} past its own limit.")
        return details


def chosen_outage(context: Context, network: Network, choice: OutageChoice) -> Outages:
    """The outage that a request means, as a list of one."""
    if choice.name is None and choice.rank is None:
        return named_outage(network, [choice])
    table = latest_sweep(context, None).outages
    if choice.name is None:
        rows = np.flatnonzero(table["rank"] == choice.rank)
    else:
        rows = np.flatnonzero([name.casefold() == choice.name.casefold() for name in table["name"]])
    if not rows.size:
        wanted = f'named "{choice.name}"' if choice.name else f"of rank {choice.rank}"
        raise InputError(
            f"The last sweep has no outage {wanted}. It has {len(table):,}, such as "
            f"{', '.join(table['name'][:3])}."
        )
    return outage_in_row(network, table, int(rows[0]))


def outage_in_row(network: Network, table: Table[OutageRow], row: int) -> Outages:
    names = set(table.cell(row, "elements"))
    elements = np.flatnonzero([name in names for name in element_names(network)])
    return Outages(np.array([0, len(elements)]), elements, table["name"][[row]])


def _row_of(network: Network, table: Table[OutageRow], outage: Outages) -> int | None:
    names, elements = element_names(network)[outage.element].tolist(), table.columns["elements"]
    assert isinstance(elements, Nested) and isinstance(elements.items, np.ndarray)
    starts_alike = np.append(elements.items, "")[elements.offsets[:-1]] == [*names, ""][0]
    rows = [
        row for row in np.flatnonzero(starts_alike).tolist() if table.cell(row, "elements") == names
    ]
    return min(rows, key=lambda row: table["name"][row] != outage.label[0], default=None)


def analysed(
    context: Context,
    network: Network,
    outage: Outages,
    base: Base | None,
    criteria: Criteria | None,
) -> OutageAnalysis:
    """What is not given is as in the last sweep of this network, whose row is used if it fits."""
    last = context.fresh(ContingencyAnalysisResult, GRID)
    if last and last.status == "solved":
        given = criteria.model_dump(exclude_unset=True) if criteria else {}
        base, criteria = base or last.base, last.criteria.changed(given)
        row = _row_of(network, last.outages, outage)
        if row is not None and (base, criteria) == (last.base, last.criteria):
            result = OutageAnalysis(
                **last.study_fields(),
                **outage_fields(last.outages, row),
                sweep_result_id=last.result_id,
                ranked_outages=len(last.outages),
            )
            return context.store(result, drawn_from=last)
    start = base_case(context, network, base, criteria)

    def compute() -> OutageAnalysis:
        table = sweep_fields(*start.solved, outage, start.criteria, context.workers.local)[
            "outages"
        ]
        fields = outage_fields(table, 0) | {"rank": None}
        return OutageAnalysis(**start.fields, **fields, sweep_result_id=None, ranked_outages=None)

    return context.cached(OutageAnalysis, network, start.options | {"outage": outage}, compute)


@capability(
    "contingency",
    phrasings=[
        f"[{_ASK}] [n-1] <loss> <element>",
        f"[{_ASK}] <element> (outage | contingency)",
        f"{_ASK} (<ranked> | (contingency | outage) {{name}})",
        f"{_HAPPENS} [if | when | after] (<element> <fails> | [we | i] lose <element> |"
        f" <loss> <element>)",
        "why (<outage> [so] (critical | bad | severe | dangerous | ranked (first | high) | list)"
        " | <ranked> [so] [critical | bad | severe])",
        "(can | does | will | would) [we] (survive | withstand) <outage>",
    ],
    options=CRITERIA_OPTIONS,
    examples=["Analyze the outage of line 37-40", "What happens if the generator at bus 10 trips?"],
)
def analyze_specific_contingency(
    context: Context,
    from_bus: BusNumber | None = None,
    to_bus: BusNumber | None = None,
    circuit: Circuit = None,
    bus: Annotated[BusNumber | None, Field(description="For a generator, its bus.")] = None,
    unit: Unit = None,
    name: Name = None,
    rank: Rank = None,
    case: GridCase = None,
    base: BaseArgument = None,
    criteria: CriteriaArgument = None,
) -> OutageAnalysis:
    """What one branch's or generator's sudden loss does, before anyone acts. Edits nothing."""
    network = grid_case(context, case)
    choice = OutageChoice(
        from_bus=from_bus, to_bus=to_bus, circuit=circuit, bus=bus, unit=unit, name=name, rank=rank
    )
    return analysed(context, network, chosen_outage(context, network, choice), base, criteria)


_GROUP = "[both] <element:elements> ((and | ,! | with | plus) <element:elements>)+"
_TOGETHER = "[together | simultaneously | same time | once]"


@capability(
    "contingency",
    phrasings=[
        f"[{_ASK}] [n - 2 | double | simultaneous | combined | multiple] <loss> {_GROUP}"
        f" {_TOGETHER}",
        f"{_HAPPENS} [if | when] ({_GROUP} [both | all] <fails> | [we | i] lose {_GROUP})"
        f" {_TOGETHER}",
    ],
    options=CRITERIA_OPTIONS,
    examples=["Analyze the outage of line 37-40 and line 37-39 together"],
)
def analyze_outage_group(
    context: Context,
    elements: Annotated[list[Element], Field(min_length=1, max_length=1000)],
    case: GridCase = None,
    base: BaseArgument = None,
    criteria: CriteriaArgument = None,
) -> OutageAnalysis:
    """What the loss of several branches and generators at once does. Edits nothing."""
    network = grid_case(context, case)
    return analysed(context, network, named_outage(network, elements), base, criteria)


class WorstOutages(OutageStudy):
    sweep_result_id: str
    ranked_outages: int
    outages: Table[OutageRow]

    def summarize(self, say: Summary) -> None:
        say.finding(
            "The worst of the {ranked_outages} outages of {case_name} is {outages[0].name}."
        )
        self.say_if_unrated(say)
        show_ranking(say, self.outages, len(self.outages))
        self.say_assumptions(say)


@capability(
    "contingency",
    phrasings=[
        "[identify | rank] (top {count} [<worst>] | [top] {count} <worst> | <worst>"
        " {count}) [n-1] <outages>"
    ],
    examples=["Show the top 10 contingencies"],
)
def list_worst_contingencies(
    context: Context, count: Annotated[int, Field(ge=1, le=100)] = 10, case: GridCase = None
) -> WorstOutages:
    """The first outages of the last sweep, each with its reason. Runs one if none is fresh."""
    last = latest_sweep(context, case)
    result = WorstOutages(
        **last.study_fields(),
        sweep_result_id=last.result_id,
        ranked_outages=len(last.outages),
        outages=last.outages.head(count),
    )
    return context.store(result, drawn_from=last)


Decider = Literal["divergence", "violations", "lost load", "overloads", "voltages", "tie"]
_BECAUSE: dict[Decider, str] = {
    "divergence": "an outage with no solution ranks above all that have one",
    "violations": "it passes limits that the other only grazes or leaves alone",
    "lost load": "it scores {worse.points} against {milder.points}, chiefly for lost load",
    "overloads": "it scores {worse.points} against {milder.points}, chiefly for overloads",
    "voltages": "it scores {worse.points} against {milder.points}, chiefly for voltages",
    "tie": "they are equally severe, so the higher loading decides, then the power carried before",
}
_PARTS: dict[Decider, str] = {
    "lost load": "lost_load_points",
    "overloads": "overload_points",
    "voltages": "voltage_points",
}


class OutageComparison(OutageStudy):
    first_is_worse: bool
    decided_by: Decider
    worse: OutageRow
    milder: OutageRow

    def summarize(self, say: Summary) -> None:
        say.finding(
            ("Losing" if self.first_is_worse else "It is the other way round: losing")
            + f" {{worse.name}} ranks above losing {{milder.name}}: {_BECAUSE[self.decided_by]}."
        )
        rows = {
            "Rank": "rank",
            "Top loading": "max_loading_percent",
            "Low voltage": "min_voltage_pu",
            "Lost load": "lost_load_mw",
            "Points for overloads": "overload_points",
            "Points for voltages": "voltage_points",
            "Points for lost load": "lost_load_points",
            "Severity": "points",
        }
        say.cells(
            ["", say.fill("{worse.name}"), say.fill("{milder.name}")],
            (
                [label, f"{{worse.{name}}}", f"{{milder.{name}}}"]
                for label, name in rows.items()
                if (getattr(self.worse, name), getattr(self.milder, name)) != (None, None)
            ),
        )
        for side in ("worse", "milder"):
            about = say.at(side)
            about.item("Losing {name} {reason}.", reason=reason(about, dict(getattr(self, side))))
        self.say_assumptions(say)


def _decider(worse: OutageRow, milder: OutageRow) -> Decider:
    if worse.points is None or milder.points is None:
        return "tie" if worse.points == milder.points else "divergence"
    if worse.effect != milder.effect:
        return "violations"
    if round(worse.points, 3) == round(milder.points, 3):
        return "tie"
    return max(
        _PARTS, key=lambda part: getattr(worse, _PARTS[part]) - getattr(milder, _PARTS[part])
    )


@capability(
    "contingency",
    phrasings=[
        "[why] <choice:first> [ranked | rank] (worse | higher | more (critical | severe))"
        " than <choice:second>",
        "why [does] <choice:first> (ranked | rank) above <choice:second>",
        "compare <loss> <element:first> (and | with | to | versus) <choice:second>",
        "worse <choice:first> or <choice:second>",
    ],
    examples=["Why is line 8-5 worse than line 37-40?"],
)
def compare_contingencies(
    context: Context, first: OutageChoice, second: OutageChoice, case: GridCase = None
) -> OutageComparison:
    """Say which of two outages is worse, and which part of the severity decides."""
    network = grid_case(context, case)
    outages = [chosen_outage(context, network, choice) for choice in (first, second)]
    if np.array_equal(outages[0].element, outages[1].element):
        raise InputError("Both name the same outage. Name two different ones.")
    pair = [analysed(context, network, outage, None, None) for outage in outages]
    figures = [
        np.array([getattr(outage, name) for outage in pair], float)
        for name in ("points", "max_loading_percent", "carried_mw")
    ]
    effect = np.array([Effect[outage.effect.upper()] for outage in pair])
    order = worst_first(effect, *figures)
    if pair[0].rank and pair[1].rank:
        order = np.argsort([pair[0].rank, pair[1].rank])
    worse, milder = (
        OutageRow(**{name: getattr(pair[side], name) for name in OutageRow.model_fields})
        for side in order
    )
    return OutageComparison(
        **pair[0].study_fields(),
        first_is_worse=order[0] == 0,
        decided_by=_decider(worse, milder),
        worse=worse,
        milder=milder,
    )
