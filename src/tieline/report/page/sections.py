"""What the page shows of one result."""

import base64
import io
from dataclasses import dataclass, field
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from tieline.common.table import Table
from tieline.report.answer import Answer
from tieline.report.figures import format_value, heading, unit_text
from tieline.report.page.diagram import diagram_data
from tieline.report.page.markup import marked_answer
from tieline.report.plots.canvas import STYLE, Load
from tieline.report.plots.catalogue import plots_of
from tieline.study.states import SUBJECTS
from tieline.study.study import Study

MOST_ROWS = 300
_TITLES = {
    "SecureDispatch": "Secure dispatch",
    "SecurityComparison": "The cost of security",
    "ACOPFSolution": "Optimal power flow",
    "PowerFlowResult": "Power flow",
    "ContingencyAnalysisResult": "Contingency analysis",
    "SecondContingencyResult": "N-1-1 analysis",
    "OutageAnalysis": "One outage",
    "OutageComparison": "Two outages compared",
    "CriticalElements": "Candidates for reinforcement",
    "RemedyAdvice": "Remedies",
    "WhatIf": "What-if",
    "HydroWhatIf": "Hydrothermal what-if",
    "SddpResult": "SDDP training",
    "HydroSimulation": "Simulation of a policy",
    "HydroComparison": "Policies compared",
    "AnalystExperiment": "The blind analyst",
    "Evaluation": "Evaluation of models",
}
_OUTAGE_COLUMNS = {
    "rank": "Rank",
    "name": "Outage",
    "effect": "Effect",
    "points": "Severity",
    "max_loading_percent": "Top loading",
    "max_loading_branch": "On",
    "min_voltage_pu": "Lowest voltage",
    "lost_load_mw": "Lost load",
}
_UNIT_COLUMNS = {"name": "Unit", "p_mw": "P", "p_max_mw": "Maximum", "q_mvar": "Q"}


@dataclass(frozen=True)
class SortableTable:
    title: str
    headers: list[str]
    rows: list[list[tuple[str, float | None]]]  # the text and, for a number, its value
    row_count: int
    of_outages: bool = False


@dataclass
class Section:
    result_id: str
    call_id: int
    title: str
    requests: list[str]
    edits: list[str]
    fresh: bool
    answer: Answer
    criteria: dict[str, str] = field(default_factory=dict)
    images: dict[str, str] = field(default_factory=dict)
    diagram: dict[str, Any] | None = None
    tables: list[SortableTable] = field(default_factory=list)


class Story:
    """What the study knows of how each result came about."""

    def __init__(self, study: Study, load: Load) -> None:
        self._study, self._load = study, load
        self.calls = {call.id: call for call in study.calls()}
        self._stored = {stored.result_id: stored for stored in study.results()}
        self._current = study.current_fingerprints()
        self._requests: dict[str, dict[str, None]] = {}
        for turn in study.turns():
            for step in turn.steps:
                self._requests.setdefault(step["result_id"], {})[turn.request] = None

    def section(self, result: Any) -> Section:
        stored = self._stored[result.result_id]
        criteria = getattr(result, "criteria", None) or ()
        return Section(
            result_id=stored.result_id,
            call_id=stored.call_id,
            title=_TITLES.get(stored.kind) or _in_words(stored.kind),
            requests=list(self._requests.get(stored.result_id, ())),
            edits=self._edits(stored.call_id, stored.fingerprint),
            fresh=stored.fingerprint in self._current,
            answer=marked_answer(result),
            criteria={
                heading(name): format_value(value, name)
                for name, value in criteria
                if value is not None
            },
        )

    def _edits(self, call_id: int, fingerprint: str | None) -> list[str]:
        """Those of the case that a result was computed from."""
        call, states = self.calls.get(call_id), self._study.states
        for state_id in filter(None, (call.state_after, call.state_before) if call else ()):
            for subject in SUBJECTS.values():
                log = states.log(subject, state_id)
                if len(log) > 1 and states.held(subject, state_id).fingerprint == fingerprint:
                    return [state.description for state in log[1:]]
        return []

    def illustrate(self, section: Section, result: Any) -> None:
        plots = plots_of(result, self._load, without=["network"])
        section.images = {heading(name): _image(figure) for name, figure in plots.items()}
        if result.has_no_solution:
            return
        if hasattr(result, "dc_lines"):
            section.diagram = diagram_data(result)
            units = result.generators.take((-result.generators["p_mw"]).argsort(kind="stable"))
            section.tables = [_sortable("Dispatch", units, _UNIT_COLUMNS)]
        elif hasattr(result, "sweep_seconds") and hasattr(result, "outages"):
            base = self._load(result.base_result_id)
            section.diagram = diagram_data(base, result.outages.head(MOST_ROWS))
            section.tables = [self._outages(result)]

    def _outages(self, sweep: Any) -> SortableTable:
        table = _sortable("Ranked outages", sweep.outages, _OUTAGE_COLUMNS, of_outages=True)
        remedies: dict[str, dict[str, None]] = {}
        for stored in self._stored.values():
            advice = self._load(stored.result_id) if stored.kind == "RemedyAdvice" else None
            # A remedy was verified for one base case and one set of criteria.
            if advice and _same_study(advice, sweep):
                for row in advice.remedies.rows():
                    text = row["measure"] + " (in part)" * (row["outcome"] != "cures")
                    remedies.setdefault(row["outage"], {})[text] = None
        if remedies:
            table.headers.append("Verified remedies")
            for row, name in zip(table.rows, sweep.outages["name"], strict=False):
                row.append((", ".join(remedies.get(name, ())), None))
        return table


def _same_study(advice: Any, sweep: Any) -> bool:
    same = (advice.base_result_id, advice.criteria) == (sweep.base_result_id, sweep.criteria)
    return same and not hasattr(sweep, "first_outage")


def _in_words(kind: str) -> str:
    return "".join(f" {c}" if c.isupper() else c for c in kind).strip().capitalize()


def _sortable(
    title: str, table: Table[Any], columns: dict[str, str], of_outages: bool = False
) -> SortableTable:
    shown = Table[Any](**{name: table[name] for name in columns}).head(MOST_ROWS)
    rows = [
        [
            (format_value(value, name, "bare"), value if isinstance(value, int | float) else None)
            for name, value in row.items()
        ]
        for row in shown.rows()
    ]
    headers = [
        f"{text} ({u})" if (u := unit_text(name)) else text for name, text in columns.items()
    ]
    return SortableTable(title, headers, rows, len(table), of_outages)


def _image(figure: Figure) -> str:
    """As an image and not inline, so that nothing in it can act on the page."""
    stream = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
