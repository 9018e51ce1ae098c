"""The result of a contingency sweep, and what every answer about outages says it assumed."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.grid.collapse import Diagnosis
from tieline.capabilities.grid.outage_tables import OutageRow, show_ranking
from tieline.capabilities.grid.violation_tables import ViolationRow, violation_words
from tieline.capabilities.result import Result
from tieline.common.table import Record, Table
from tieline.grid.security.criteria import Criteria
from tieline.report.summary import Summary

Base = Literal["opf", "file", "secure"]
_STARTS = {
    "opf": "the optimal power flow",
    "file": "the file's set points",
    "secure": "the secure dispatch",
}
SHOWN = 5


class OutageStudy(Result):
    """A result about outages: on which network, from which state, and under which criteria."""

    case_name: str
    edition: str
    base: Base = Field(description="The economic or the secure dispatch, or the file's.")
    base_result_id: str
    criteria: Criteria
    has_ratings: bool = Field(description="Without any, no overload can show.")
    case_notes: list[str]

    def study_fields(self) -> dict[str, Any]:
        """For a result that is drawn from this one."""
        return {
            name: getattr(self, name) for name in OutageStudy.model_fields.keys() - {"result_id"}
        }

    def continued(self, base: Base | None, criteria: Criteria | None) -> tuple[Base, Criteria]:
        """For a question that follows this result: what it does not give is as it was here."""
        given = criteria.model_dump(exclude_unset=True) if criteria else {}
        return base or self.base, self.criteria.changed(given)

    def say_assumptions(self, say: Summary) -> None:
        criteria, start = self.criteria, _STARTS[self.base]
        limits = "hold" if criteria.q_limits else "are ignored"
        makers = "all generators" if criteria.balance == "generators" else "the reference bus"
        say.note(
            f"Base case: {start} of {{case_name}} ({{edition}}). Reactive limits {limits}; "
            f"lost power is made up by {makers}."
        )
        say_criteria(say, criteria)
        for position in range(len(self.case_notes)):
            say.note(f"{{case_notes[{position}]}}")

    def say_if_unrated(self, say: Summary) -> None:
        if not self.has_ratings:
            say.text("No branch of {case_name} has a rating, so no overload can show.")


def say_criteria(say: Summary, criteria: Criteria) -> None:
    """Of a result that has them in its field `criteria`."""
    rating = criteria.rating.upper() + " (else A)" * (criteria.rating != "a")
    low = "{min_voltage_pu}" if criteria.min_voltage_pu else "the file's minimum"
    high = "{max_voltage_pu}" if criteria.max_voltage_pu else "the file's maximum"
    band = f"from {low} to {high}" if "{" in low + high else "within the file's limits"
    step = ", steps up to {max_voltage_step_pu}" * bool(criteria.max_voltage_step_pu)
    say.at("criteria").note(
        f"Criteria: {{max_loading_percent}} of rating {rating}; voltages {band}{step}. A "
        "violation passes its limit by {loading_tolerance_percent} or {voltage_tolerance_pu}; "
        "it is marginal up to {marginal_loading_percent} or {marginal_voltage_pu}, and severe "
        "above {severe_loading_percent}."
    )


class OutageCounts(Record):
    """How many outages do what. One outage can count under several kinds of harm."""

    total: int
    harmful: int = Field(description="They diverge, lose load, or violate more than marginally.")
    diverged: int
    losing_load: int
    overloading: int
    violating_voltage: int
    marginal: int = Field(description="They only graze a limit.")
    harmless: int


def count_outages(outages: Table[OutageRow]) -> OutageCounts:
    effect = outages["effect"]
    return OutageCounts(
        total=len(outages),
        harmful=((effect == "violations") | (effect == "diverged")).sum(),
        diverged=(effect == "diverged").sum(),
        losing_load=np.count_nonzero(outages["lost_load_points"]),
        overloading=np.count_nonzero(outages["overloads"]),
        violating_voltage=np.count_nonzero(outages["voltage_violations"]),
        marginal=(effect == "marginal").sum(),
        harmless=(effect == "none").sum(),
    )


class ContingencyAnalysisResult(OutageStudy):
    status: Literal["solved", "diverged", "infeasible"] = Field(description="Of the base case.")
    secure: bool = Field(description="Whether no state has a violation, inherited or marginal.")
    scope: str = Field(description="all, branches, generators, or the contingency file's name.")
    counts: OutageCounts
    outages: Table[OutageRow] = Field(description="Worst first.")
    diagnoses: list[Diagnosis] = Field(description="Of the first outages, if they diverged.")
    base_lost_load_mw: float = Field(0, description="Not served even with nothing out.")
    base_violations: Table[ViolationRow] = Field(description="Those with nothing out.")
    max_mismatch_pu: float | None = Field(description="The largest of any solved outage.")
    sweep_seconds: float

    def summarize(self, say: Summary) -> None:
        if self.status != "solved":
            self.say_no_base(say)
            return
        say.finding(self.verdict("{case_name}"))
        self.say_findings(say)

    def say_no_base(self, say: Summary) -> None:
        say.finding("No outage was studied: {why}", why=no_base_reason(self.case_name, self.base))

    def verdict(self, subject: str) -> str:
        counts = self.counts
        secure = "N-1 secure" if self.scope == "all" else "secure"
        nouns = {"all": "", "branches": "branch ", "generators": "generator "}
        outages = f"{{counts.total}} {nouns.get(self.scope, 'listed ')}outage" + "s" * (
            counts.total != 1
        )
        if counts.harmful:
            verb = "causes or worsens" if counts.harmful == 1 else "cause or worsen"
            return f"{subject} is not {secure}: {{counts.harmful}} of {outages} {verb} a violation."
        if len(self.base_violations):
            added = " beyond marginal ones" * bool(counts.marginal)
            return f"{subject} has violations already, and its {outages} add none{added}."
        if counts.marginal:
            return (
                f"{subject} is {secure} but for marginal violations, in"
                f" {{counts.marginal}} of {outages}."
            )
        return f"{subject} is {secure}: none of its {outages} causes a violation."

    def say_findings(self, say: Summary) -> None:
        if self.counts.harmful:
            say.at("counts").text(_breakdown(self.counts))
        self.say_if_unrated(say)
        show_ranking(
            say,
            self.outages,
            min(SHOWN, self.counts.total - self.counts.harmless or 3),
            self.diagnoses,
        )
        if count := len(self.base_violations):
            worst = violation_words(say, "base_violations", self.base_violations, 0)
            say.text(
                "The base case has {base_violations} "
                + (
                    "violations already, worst {worst}."
                    if count > 1
                    else "violation already: {worst}."
                )
                + " An outage is charged only with what it adds.",
                worst=worst,
            )
        if self.base_lost_load_mw:
            say.text("No generator reaches {base_lost_load_mw} of load even before an outage.")
        self.say_assumptions(say)
        say.note("Each outage had a full AC power flow; together they took {sweep_seconds}.")


def _breakdown(counts: OutageCounts) -> str:
    def listed(*phrases: tuple[str, str, str]) -> str:
        parts = [
            f"{{{name}}} {one if getattr(counts, name) == 1 else several}"
            for name, one, several in phrases
            if getattr(counts, name)
        ]
        return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))

    harm = listed(
        ("diverged", "has no solution", "have no solution"),
        ("losing_load", "loses load", "lose load"),
        ("overloading", "overloads a branch", "overload a branch"),
        ("violating_voltage", "passes a voltage limit", "pass a voltage limit"),
    )
    rest = listed(
        ("marginal", "only grazes a limit", "only graze a limit"),
        ("harmless", "does no harm", "do no harm"),
    )
    return f"Among them, {harm}." + f" Of the rest, {rest}." * bool(rest)


def no_base_reason(case_name: str, base: Base) -> str:
    if base != "file":
        return (
            f"the optimal power flow of {case_name} has no solution. Solve it to see why, or start "
            '"from the file\'s set points" (--base file).'
        )
    return (
        f"the power flow of {case_name} diverges at the file's set points. If the case has costs, "
        'start "from the optimal power flow" (--base opf).'
    )


class SecondContingencyResult(ContingencyAnalysisResult):
    """N-1-1: the sweep of the state that a first outage leaves, which is its base case."""

    first_outage: str
    first_lost_load_mw: float

    def summarize(self, say: Summary) -> None:
        if self.status != "solved":
            say.finding(
                "No second outage was studied: without {first_outage}, {case_name} has no "
                "power-flow solution, or no generator left. Analyse that outage first."
            )
            return
        say.finding(self.verdict("With {first_outage} out, {case_name}"))
        if self.first_lost_load_mw:
            say.text("The first outage has lost {first_lost_load_mw} of load already.")
        self.say_findings(say)
        say.note(
            "N-1-1: the state after {first_outage} is the base case of these outages, with no "
            "operator's action in between."
        )
