"""The stored remedies, as tables keyed by the outage's name, and how they read."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.grid.contingency_result import OutageStudy
from tieline.common.table import Nested, Record, Table
from tieline.common.text import counted
from tieline.grid.remedies.result import Action, Advice, Change, Measure, Remedy, SideEffects, State
from tieline.report.summary import Summary

_UNITS = {Change.VOLTAGE: "pu", Change.RATING: "MVA", Change.OPEN: "", Change.NEW_CIRCUIT: ""}
_UNITS |= dict.fromkeys([Change.SHUNT, Change.REACTIVE_OUTPUT], "Mvar")

_MEANS: dict[str, str] = {
    Measure.CHEAPEST_REDISPATCH: "redispatch",
    Measure.SMALLEST_REDISPATCH: "redispatch",
    Measure.LINE_OPENING: "opening a line",
    Measure.UPRATE: "an uprate",
    Measure.SECOND_CIRCUIT: "a second circuit",
}

Verdict = Literal["cured", "eased", "nothing helps", "harmless"]


class StateRow(Record):
    """The state after an outage; null where it has no solution."""

    violations: int | None = Field(None, description="Those that the outage causes or worsens.")
    points: float | None = Field(None, description="Their severity.")
    max_loading_percent: float | None = None
    min_voltage_pu: float | None = None
    max_voltage_pu: float | None = None
    lost_load_mw: float | None = Field(None, description="By the outage, not by shedding.")


class TreatedOutageRow(StateRow):
    """With nothing done."""

    name: str
    verdict: Verdict
    curtailment_mw: float | None = Field(
        description="The least shedding that, with redispatch, leaves no violation."
    )
    unhelpful: str = Field(description="The measures that were tried in vain.")


class ActionRow(Record):
    name: str
    change: Change
    before: float | None
    after: float | None
    unit: str


class RemedyRow(StateRow):
    """The state is the one with this remedy, as an AC power flow found it."""

    outage: str
    measure: Measure
    outcome: Literal["cures", "helps"]
    description: str
    shed_mw: float
    moved_mw: float = Field(description="The sum of the units' rises.")
    cost_change_per_hour: float | None = Field(description="Of generation, from the base case.")
    harmful_before: int | None = Field(None, description="Outages, in the full sweep.")
    harmful_after: int | None = Field(None, description="In a new one, of the reinforced network.")
    improved: int | None = None
    worsened: int | None = None
    most_worsened: str | None = None
    new_base_violations: int | None = None


class RemedyWithActions(RemedyRow):
    actions: Table[ActionRow]


class RemedyAdvice(OutageStudy):
    reply_bytes = 4500

    outages: Table[TreatedOutageRow]
    remedies: Table[RemedyWithActions] = Field(description="Only those that were verified to help.")
    solve_seconds: float

    def summarize(self, say: Summary) -> None:
        if not len(self.outages):
            say.finding("No outage of {case_name} causes a violation, so none needs a remedy.")
        for row, name in enumerate(self.outages["name"]):
            rows = np.flatnonzero(self.remedies["outage"] == name).tolist()
            about, outage = say.at("outages", row), self.outages.row(row)
            (about.text if row else about.finding)(
                _verdict(outage, self.remedies.take(np.array(rows, int)))
            )
            if rows:
                self._say_remedies(say, row, rows)
            if outage["unhelpful"] and rows:
                about.text("Tried in vain: {unhelpful}.")
        self.say_if_unrated(say)
        self.say_assumptions(say)
        say.note(
            "Each remedy stands alone, and was verified by AC power flow. Redispatch, shedding and "
            "opening follow the outage. A reinforcement is there before it, at the same set "
            "points, and is judged by a new full sweep. The study's network is unchanged."
        )

    def _say_remedies(self, say: Summary, outage: int, rows: list[int]) -> None:
        columns = {"violations": "Violations", "max_loading_percent": "Loading (%)"}
        columns |= {"min_voltage_pu": "Low (pu)", "max_voltage_pu": "High (pu)"}
        if self.outages.cell(outage, "lost_load_mw"):
            columns["lost_load_mw"] = "Lost (MW)"
        if not self.has_ratings:
            del columns["max_loading_percent"]
        places = {f"outages[{outage}]": "nothing done"}
        places |= {f"remedies[{row}]": f"{{remedies[{row}].measure}}" for row in rows}
        say.cells(
            ["", *columns.values()],
            (
                [label, *(f"{{{at}.{name}:bare}}" for name in columns)]
                for at, label in places.items()
            ),
        )
        for row in rows:
            remedy = {name: self.remedies.cell(row, name) for name in RemedyRow.model_fields}
            say.at("remedies", row).item(_in_words(remedy))


def _verdict(outage: dict[str, Any], remedies: Table[Any]) -> str:
    if outage["verdict"] == "harmless":
        return "Losing {name} causes no violation, so it needs no remedy."
    if outage["verdict"] == "nothing helps":
        text = "Nothing was found that helps against losing {name}"
        text += ", which loses {lost_load_mw} of load" * bool(outage["lost_load_mw"])
        tried = "Tried in vain: {unhelpful}" if outage["unhelpful"] else "No measure applies to it"
        return f"{text}. {tried}."
    text = "Losing {name}" + ", which leaves no power-flow solution," * (outage["points"] is None)
    cures = remedies["measure"][remedies["outcome"] == "cures"].tolist()
    if outage["curtailment_mw"]:
        text += " needs {curtailment_mw} of curtailment, even with redispatch"
        others = [measure for measure in cures if measure != Measure.LOAD_SHEDDING]
        return text + (f"; it can also be cured by {_either(others)}." if others else ".")
    if any("redispatch" in measure for measure in cures):
        return f"{text} needs no curtailment: it can be cured by {_either(cures)}."
    if cures:
        return f"{text} can be cured by {_either(cures)}."
    return f"{text} can be eased, but no remedy was found that cures it."


def _either(measures: list[str]) -> str:
    words = list(dict.fromkeys(_MEANS.get(measure, measure) for measure in measures))
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _in_words(remedy: dict[str, Any]) -> str:
    text = f"{remedy['measure'].capitalize()}: {{description}}."
    if remedy["cost_change_per_hour"] is not None and not remedy["shed_mw"]:
        text += " Cost against the base case: {cost_change_per_hour:+}"
        text += ", with less load served." if remedy["lost_load_mw"] else "."
    if remedy["harmful_before"] is None:
        return text
    text += " Harmful outages go from {harmful_before} to {harmful_after}; "
    if remedy["worsened"] > 1:
        text += "{worsened} get worse, most of all {most_worsened}."
    else:
        text += "losing {most_worsened} gets worse." if remedy["worsened"] else "none gets worse."
    if count := remedy["new_base_violations"]:
        text += f" It brings {{new_base_violations}} violation{'s' * (count > 1)} to the base case."
    return text


def advice_tables(advice: dict[str, Advice]) -> dict[str, Table[Any]]:
    """From each outage's name and advice, the fields `outages` and `remedies`."""
    remedies = [(name, remedy) for name, found in advice.items() for remedy in found.remedies]
    actions = [
        ActionRow(**action._asdict(), unit=_UNITS.get(action.change, "MW"))
        for _, remedy in remedies
        for action in remedy.actions
    ]
    offsets = np.cumsum([0, *(len(remedy.actions) for _, remedy in remedies)])
    plain: Table[RemedyRow] = Table.from_rows(RemedyRow, [_remedy_row(*pair) for pair in remedies])
    return {
        "outages": Table.from_rows(
            TreatedOutageRow, [_outage_row(*pair) for pair in advice.items()]
        ),
        "remedies": Table(
            **plain.columns, actions=Nested(offsets, Table.from_rows(ActionRow, actions))
        ),
    }


def _state_fields(state: State | None) -> dict[str, Any]:
    if state is None:
        return {}
    fields = {name: getattr(state, name) for name in StateRow.model_fields}
    return fields | {"violations": len(state.violations)}


def _outage_row(name: str, advice: Advice) -> TreatedOutageRow:
    verdict: Verdict = "eased" if advice.remedies else "nothing helps"
    if advice.before and advice.before.is_sound:
        verdict = "harmless"
    elif any(remedy.state.is_sound for remedy in advice.remedies):
        verdict = "cured"
    return TreatedOutageRow(
        **_state_fields(advice.before),
        name=name,
        verdict=verdict,
        curtailment_mw=advice.least_shed_mw,
        unhelpful=", ".join(advice.unhelpful),
    )


def _remedy_row(outage: str, remedy: Remedy) -> RemedyRow:
    side_effects: SideEffects | None = remedy.side_effects
    return RemedyRow(
        **_state_fields(remedy.state),
        **vars(side_effects) if side_effects else {},
        outage=outage,
        measure=remedy.measure,
        outcome="cures" if remedy.state.is_sound else "helps",
        description=_description(remedy),
        shed_mw=remedy.shed_mw,
        moved_mw=sum(max(action.size, 0) for action in remedy.changing(Change.OUTPUT)),
        cost_change_per_hour=remedy.cost_change_per_hour,
    )


def _description(remedy: Remedy) -> str:
    """Each kind of action in full if there are two at most, else the largest and their number."""
    parts = []
    for change in dict.fromkeys(action.change for action in remedy.actions):
        actions = remedy.changing(change)
        shown = actions[: 2 if len(actions) == 2 or change == Change.OUTPUT else 1]
        text = " and ".join(map(_action_words, shown))
        if change == Change.LOAD and len(actions) > 2:
            text = f"shed {_amount(remedy.shed_mw)} MW at {len(actions)} buses"
            text += f", most at {actions[0].name}"
        elif rest := len(actions) - len(shown):
            text += f", with {counted(rest, 'smaller change')}"
        parts.append(text)
    return "; ".join(parts)


def _action_words(action: Action) -> str:
    name, size, after = action.name, _amount(abs(action.size)), action.after or 0.0
    verb = "raise" if action.size > 0 else "lower"
    return {
        Change.OUTPUT: f"{verb} {name} by {size} MW",
        Change.TRANSFER: f"{verb} {name} by {size} MW",
        Change.REACTIVE_OUTPUT: f"{verb} {name} by {size} Mvar",
        Change.VOLTAGE: f"{verb} the set point at {name} to {after:.4f} pu",
        Change.LOAD: f"shed {size} MW at {name}",
        Change.OPEN: f"open {name}",
        Change.SHUNT: f"add a {'capacitor' if after > 0 else 'reactor'} of {size} Mvar at {name}",
        Change.RATING: f"rate {name} at {after:g} MVA, from {action.before or 0:g}",
        Change.NEW_CIRCUIT: f"add a circuit beside {name}",
    }[action.change]


def _amount(value: float) -> str:
    return f"{value:,.1f}" if value >= 1 else f"{value:.2g}"
