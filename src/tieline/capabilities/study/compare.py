"""Two results side by side. Differences and verdicts are stored, so that nobody works them out."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.capabilities.study.pairing import PAIRED, renamed, row_changes, visible
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.common.text import counted
from tieline.report.figures import heading, unit_text
from tieline.report.summary import Summary

Verdict = Literal["rose", "fell", "unchanged"]

_LABELS = {
    "objective_cost": "Cost",
    "min_voltage_pu": "Lowest voltage",
    "max_voltage_pu": "Highest voltage",
    "max_loading_percent": "Highest loading",
}
# They tell how a result was found, and not what it is.
_OF_THE_SOLVER = ("seconds", "mismatch", "gap", "tolerance", "margin", "violation_pu")
_MOST_NAMED = 4


class Comparison(Result):
    """`before`, `after`, `change` and `verdict` have the same keys: the figures of both results."""

    status: str = Field(description="That of the second result.")
    before_status: str
    before_result_id: str
    after_result_id: str
    currency: str = ""
    before: dict[str, float]
    after: dict[str, float]
    change: dict[str, float] = Field(description="After less before.")
    verdict: dict[str, Verdict]
    cost_change_percent: float | None
    newly_binding: list[str] = Field(description="Limits that bind only in the second result.")
    no_longer_binding: list[str]
    binding_count: dict[str, int] = Field(description="Before and after, for two optimal flows.")
    generator_changes: Table[Any] = Field(description="Like the next five: the largest first.")
    bus_changes: Table[Any]
    branch_changes: Table[Any]
    outage_changes: Table[Any]
    scenario_changes: Table[Any]
    policy_changes: Table[Any]

    def summarize(self, say: Summary) -> None:
        say.finding(f"From {{before_result_id}} to {{after_result_id}}, {self.headline()}.")
        self.show_details(say)

    def headline(self) -> str:
        if self.before_status != self.status:
            return "the status went from {before_status} to {status}"
        if not self.verdict:
            return "there is no figure that both have"
        name = _cost_name(self.verdict) or ("losses_mw" if "losses_mw" in self.verdict else "")
        name = name or next(iter(self.verdict))
        label = f"the {_label(name).lower()}"
        if self.verdict[name] == "unchanged":
            return f"{label} stayed at {{after.{name}}}"
        share = " ({cost_change_percent:+})" if self.cost_change_percent is not None else ""
        return (
            f"{label} {self.verdict[name]} by {{change.{name}:abs}}{share}, "
            f"from {{before.{name}:bare}} to {{after.{name}}}"
        )

    def show_details(self, say: Summary) -> None:
        rows = [
            [
                _with_unit(name, self.currency),
                *(f"{{{side}.{name}:bare}}" for side in ("before", "after")),
                f"{{change.{name}:bare+}}",
            ]
            for name in self.verdict
            if name in _LABELS or (self.verdict[name] != "unchanged" and name != "generation_mw")
        ]
        say.cells(["", "Before", "After", "Change"], rows)
        self._say_limits(say)
        self._say_largest(say, "generator_changes", "Largest redispatch", "{name} {change_p_mw:+}")
        self._say_largest(
            say, "bus_changes", "Largest voltage changes", "bus {bus} {change_vm_pu:+}"
        )
        self._say_largest(
            say,
            "outage_changes",
            "Largest changes in the highest loading after an outage",
            "{name} from {before_max_loading_percent} to {after_max_loading_percent}",
        )

    def _say_limits(self, say: Summary) -> None:
        if not self.binding_count:
            return
        text = "Binding limits: {binding_count.before} before, {binding_count.after} after"
        if not self.newly_binding and not self.no_longer_binding:
            text += ", the same ones"
        for name, words in (("newly_binding", "Newly"), ("no_longer_binding", "No longer")):
            if count := len(getattr(self, name)):
                listed = "; ".join(f"{{{name}[{i}]}}" for i in range(min(count, _MOST_NAMED)))
                more = f"; and {counted(count - _MOST_NAMED, 'other')}" * (count > _MOST_NAMED)
                text += f". {words} binding: {listed}{more}"
        say.item(text + ".")

    def _say_largest(self, say: Summary, table: str, title: str, template: str) -> None:
        rows = range(min(3, len(getattr(self, table))))
        if listed := "; ".join(say.at(table, row).fill(template) for row in rows):
            say.item(title + ": {listed}.", listed=listed)


def _label(name: str) -> str:
    return _LABELS.get(name) or heading(name)


def _with_unit(name: str, currency: str) -> str:
    unit = unit_text(name, "{currency}" if currency else "")
    return f"{_label(name)} ({unit})" if unit else _label(name)


def _cost_name(figures: dict[str, Any]) -> str | None:
    return next((name for name in ("objective_cost", "mean_cost") if name in figures), None)


def _figures(result: Result) -> dict[str, float]:
    return {
        name: value
        for name, value in result
        if (type(value) is float or (type(value) is int and name.endswith(("_count", "_stages"))))
        and np.isfinite(value)
        and not any(word in name for word in _OF_THE_SOLVER)
    }


def comparison_fields(before: Result, after: Result) -> dict[str, Any]:
    was, now = _figures(before), _figures(after)
    cost = _cost_name(now) if _cost_name(now) in was else None
    failed = before.has_no_solution or after.has_no_solution
    names = [] if failed else sorted((n for n in now if n in was), key=lambda name: name != cost)
    change = {name: now[name] - was[name] for name in names}
    limits = [getattr(result, "binding_limits", None) for result in (before, after)]
    new_names = renamed(before, after)
    old, new = ([] if each is None or failed else _limit_names(each, new_names) for each in limits)
    changes = {table: row_changes(before, after, table, new_names) for table in PAIRED}
    return {
        "status": getattr(after, "status", "solved"),
        "before_status": getattr(before, "status", "solved"),
        "before_result_id": before.result_id,
        "after_result_id": after.result_id,
        "currency": getattr(after, "currency", ""),
        "before": {name: was[name] for name in names},
        "after": {name: now[name] for name in names},
        "change": change,
        "verdict": {
            name: "unchanged" if abs(value) < visible(name) else "rose" if value > 0 else "fell"
            for name, value in change.items()
        },
        "cost_change_percent": (
            100 * change[cost] / abs(was[cost]) if cost in change and was[cost] else None
        ),
        "newly_binding": _not_in(new, old) if None not in limits else [],
        "no_longer_binding": _not_in(old, new) if None not in limits else [],
        "binding_count": {}
        if None in limits or failed
        else {"before": len(old), "after": len(new)},
        "generator_changes": changes["generators"],
        "bus_changes": changes["buses"],
        "branch_changes": changes["branches"],
        "outage_changes": changes["outages"],
        "scenario_changes": changes["scenarios"],
        "policy_changes": changes["policies"],
    }


def _limit_names(limits: Table[Any], new_names: dict[str, str]) -> list[str]:
    pairs = zip(limits["name"], limits["limit"], strict=True)
    return [f"{new_names.get(name, name)} {limit.replace('_', ' ')}" for name, limit in pairs]


def _not_in(names: list[str], others: list[str]) -> list[str]:
    excluded = set(others)
    return [name for name in names if name not in excluded]


@capability(
    "study",
    phrasings=[
        "compare [result] {before_result_id} (with | and | to | versus | against) [result] "
        "{after_result_id}",
        "(difference | diff) [between] {before_result_id} [and] {after_result_id}",
        "(compare | diff) [last | latest] [two | 2 | both] (results | solutions | runs | solves)",
        "(compare | diff) [result] (with | to | against) (previous | last | earlier) "
        "[result | solution | run | solve | one]",
        "(compare before and after | before and after | changed since last (solve | run))",
        "compare (them | both | two | cost | [two] result) | how (they | two) (compare"
        " | differ) | difference [between (them | two)]",
    ],
    examples=["Compare the last two results", "Compare r1 with r2"],
)
def compare_results(
    context: Context,
    before_result_id: Annotated[
        str | None, Field(description="Default: the result of the same kind before that one.")
    ] = None,
    after_result_id: Annotated[
        str | None, Field(description="Default: the latest that a solver gave.")
    ] = None,
) -> Comparison:
    """Compare two stored results: figures, their changes, binding limits, and what moved most."""
    study = context.study
    solved = {stored.result_id: stored.kind for stored in study.results() if stored.options}
    latest = [name for name in dict.fromkeys(study.result_ids_by_use()[::-1]) if name in solved]
    after_id = after_result_id or next((name for name in latest if name != before_result_id), None)
    if after_id and not before_result_id:
        after = study.result(after_id)
        alike = (name for name in latest if name != after.result_id and solved[name] == after.kind)
        before_result_id = next(alike, None)
    if not (after_id and before_result_id):
        raise InputError("There are not two results of one kind yet. Make an edit and solve again.")
    one, other = (context.result(name, Result) for name in (before_result_id, after_id))  # type: ignore[type-abstract]
    return context.store(Comparison(**comparison_fields(one, other)), drawn_from=other)
