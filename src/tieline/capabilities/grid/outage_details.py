"""Questions about particular outages. After a sweep they are answered from it, with no solve."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.collapse import Diagnosis, diagnosis, diagnosis_words
from tieline.capabilities.grid.contingencies import latest_sweep
from tieline.capabilities.grid.contingency_result import (
    Base,
    ContingencyAnalysisResult,
    OutageStudy,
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
from tieline.capabilities.grid.outage_tables import (
    OutageRow,
    outage_fields,
    outage_table,
    reason,
    show_ranking,
)
from tieline.capabilities.grid.selection import GRID, BusNumber, Circuit, GridCase, Unit, grid_case
from tieline.capabilities.grid.violation_tables import NOTICEABLE_MW, show_violations
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.common.table import Nested, Table
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Outages, element_names
from tieline.report.summary import Summary

Name = Annotated[str | None, Field(description="A row's name in the last sweep, such as a label.")]
Rank = Annotated[int | None, Field(ge=1, description="A place in the last sweep; 1 is the worst.")]

_ASK = "(analyze | <run> | simulate | study | check | evaluate | examine | explain | test | detail)"
_LOST = "(<element> | <it>)"
_HAPPENS = (
    "(happen | what! if | what! about | how bad | suppose | assume | imagine | say"
    " | impact | effect | consequence | ok! | safe)"
)


class OutageChoice(Element):
    """An element, or a row of the last sweep."""

    name: Name = None
    rank: Rank = None


class OutageAnalysis(OutageRow, OutageStudy):
    sweep_result_id: str | None = Field(description="The sweep that it was read from, if any.")
    ranked_outages: int | None
    diagnosis: Diagnosis | None = Field(description="If it diverged.")

    @property
    def has_no_solution(self) -> bool:
        return False  # that an outage diverges is the answer

    def summarize(self, say: Summary) -> None:
        say.finding("Losing {name} {reason}.", reason=reason(say, dict(self)))
        words = (
            {"diagnosis": diagnosis_words(say.at("diagnosis"), self.diagnosis)}
            if self.diagnosis
            else {}
        )
        say.text(" ".join(self._details()), **words)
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
        if self.diagnosis:
            return [*details, "{diagnosis}"]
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
            if abs(getattr(self, name)) > NOTICEABLE_MW:
                details.append(f"The reference bus is {{{name}:abs}} past its own limit.")
        return details


def chosen_outage(context: Context, network: Network, choice: OutageChoice) -> Outages:
    """The outage that a request means, as a list of one."""
    if choice.name is None and choice.rank is None:
        return named_outage(network, [choice])
    if len(given := choice.model_dump(exclude_none=True)) > 1:
        raise InputError(
            "Name the outage in one way only: by its element, its name or its rank. "
            f"The call has {', '.join(given)}."
        )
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
    return outages_in_rows(network, table, [int(rows[0])])


def outages_in_rows(network: Network, table: Table[OutageRow], rows: Sequence[int]) -> Outages:
    chosen = table.take(np.array(rows, np.int64))
    names, place = chosen.columns["elements"], {n: k for k, n in enumerate(element_names(network))}
    assert isinstance(names, Nested) and isinstance(names.items, np.ndarray)
    elements = np.array([place[name] for name in names.items], np.int64)
    return Outages(names.offsets, elements, chosen["name"])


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
    last, known = context.fresh(ContingencyAnalysisResult, GRID), {}
    if last and last.status == "solved":
        base, criteria = last.continued(base, criteria)
        row = _row_of(network, last.outages, outage)
        if row is not None and (base, criteria) == (last.base, last.criteria):
            known = outage_fields(last.outages, row)
            known |= {"sweep_result_id": last.result_id, "ranked_outages": len(last.outages)}
            found = last.diagnoses[row] if row < len(last.diagnoses) else None
            if found or known["status"] != "diverged":
                result = OutageAnalysis(**last.study_fields(), **known, diagnosis=found)
                return context.store(result, drawn_from=last)
    start = base_case(context, network, base, criteria)

    def compute() -> OutageAnalysis:
        fields = known or _solved_alone(start, outage)
        diverged = fields["status"] == "diverged"
        found = diagnosis(*start.solved, outage, start.criteria) if diverged else None
        return OutageAnalysis(**start.fields, **fields, diagnosis=found)

    options = start.options | {"outage": outage, "sweep_result_id": known.get("sweep_result_id")}
    return context.cached(OutageAnalysis, network, options, compute)


def _solved_alone(start: BaseCase, outage: Outages) -> dict[str, Any]:
    from tieline.grid.security.sweep import sweep

    network, flow = start.solved
    table = outage_table(network, sweep(network, flow, outage, start.criteria), start.criteria)
    return outage_fields(table, 0) | dict.fromkeys(["rank", "sweep_result_id", "ranked_outages"])


@capability(
    "contingency",
    phrasings=[
        f"[{_ASK}] [n-1] <loss> {_LOST} [<consequences>]",
        f"[{_ASK}] [n-1] <element> (outage | contingency | trip | failure | fail) [<consequences>]",
        f"{_ASK} (<ranked> | (contingency | outage) {{name}}) | (more | detail) <ranked>",
        f"({_HAPPENS} | <consequences>) [if | when | after | on!] ({_LOST} <fails>"
        f" | <loss> {_LOST}) [<consequences>]",
        "(if | when) (<element> <fails> | lose <element>) <consequences>",
        "why (<outage> (critical | bad | severe | dangerous | ranked (first | high)"
        " | list) | <ranked> [critical | bad | severe])",
        "[can | could] (survive | handle | afford to) <outage> | how (bad | severe"
        " | serious | critical) <outage>",
        "secure (against | for! | after) <outage> | n-1 [for! | on!] (<branch> | <generator>)",
        "why <outage> (diverge | collapse | no solution) | diagnose <outage>",
        "voltage collapse (after <outage> | (if | when) <element> <fails>)",
        "why <outage> [ranked] (<worst> | top) [one | <outages>]",
        "why (<it> | that! one {from_bus=@} {to_bus=@}) (critical | bad | severe)",
        "(anything (overload | overloaded | violate | break) | overload | violation"
        " | problem) (with | if | when) <element> [<is>] (<out> | open)",
        "(safe | ok!) to (open | lose | trip | <switch_off>) <branch> | (safe"
        " | ok!) to take <element> <out>",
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


_GROUP = (
    "[both] (<element:elements> ((and | ,! | with | plus) <element:elements>)+"
    " | (generator | unit) [bus] <unit_number:elements> ((and | ,!)"
    " <unit_number:elements>)+)"
)
_TOGETHER = "[together | simultaneously | same time | once] [<consequences>]"


@capability(
    "contingency",
    phrasings=[
        f"[{_ASK} | [can | could] survive] [n - 2 | double | simultaneous | combined"
        f" | multiple | common mode] (<loss> | n - 2) {_GROUP} {_TOGETHER}",
        f"[{_HAPPENS}] [if | when] {_GROUP} [both | all] (<fails> | outage) {_TOGETHER}",
        f"{_HAPPENS} [if | when] <loss> {_GROUP} {_TOGETHER}",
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
    diagnoses: list[Diagnosis] = Field(description="Of the first outages, which diverged.")

    def summarize(self, say: Summary) -> None:
        say.finding(
            "The worst of the {ranked_outages} outages of {case_name} is {outages[0].name}."
        )
        self.say_if_unrated(say)
        show_ranking(say, self.outages, len(self.outages), self.diagnoses)
        self.say_assumptions(say)


@capability(
    "contingency",
    phrasings=[
        "[identify | rank] (top {count} [<worst>] | [top] {count} <worst> | <worst>"
        " {count}) [n-1 | single] (<outages> | one)",
        "(top | worst) {count}",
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
        diagnoses=last.diagnoses[:count],
    )
    return context.store(result, drawn_from=last)
