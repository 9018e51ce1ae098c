"""A short, current account of a study, for a model's instructions and for people."""

import json

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.table import Record, Table
from tieline.report.summary import Summary
from tieline.study.states import SUBJECTS
from tieline.study.study import Study

_MOST_RESULTS = 12
_MOST_CALLS = 5
_LONGEST_CALL_CHARACTERS = 200


class SelectedCase(Record):
    subject: str = Field(description="grid or hydro")
    case_name: str
    edits: list[str] = Field(description="Those in force, oldest first.")


class ResultRow(Record):
    result_id: str
    kind: str
    fresh: bool = Field(description="Whether it is of the case as it stands now.")


class AgentContext(Result):
    """What is selected, what was edited, and which results stand."""

    cases: list[SelectedCase]
    results: Table[ResultRow] = Field(description="The latest first.")
    recent_calls: list[str] = Field(description="With their arguments, the latest last.")

    def summarize(self, say: Summary) -> None:
        if not self.cases:
            say.finding("No case is selected yet.")
        for position, case in enumerate(self.cases):
            about = say.at("cases", position)
            about.finding("The {subject} case is {case_name}, " + _edited(case))
        say.table(
            "results", {"result_id": "Result", "kind": "Kind", "fresh": "Fresh"}, _MOST_RESULTS
        )


def _edited(case: SelectedCase) -> str:
    return "with these edits: {edits}." if case.edits else "unedited."


def result_rows(study: Study) -> list[ResultRow]:
    """The results that were computed from a case, the one last used first."""
    current = study.current_fingerprints()
    stored = {result.result_id: result for result in study.results() if result.fingerprint}
    return [
        ResultRow(result_id=name, kind=stored[name].kind, fresh=stored[name].fingerprint in current)
        for name in dict.fromkeys(reversed(study.result_ids_by_use()))
        if name in stored
    ]


def selected_cases(study: Study) -> list[SelectedCase]:
    return [
        SelectedCase(
            subject=subject.name,
            case_name=log[0].description,
            edits=[state.description for state in log[1:]],
        )
        for _, subject in sorted(SUBJECTS.items())
        if (log := study.states.log(subject))
    ]


def agent_context(study: Study) -> AgentContext:
    calls = [
        f"{call.capability} {json.dumps(call.arguments)[:_LONGEST_CALL_CHARACTERS]}"
        f" gave {call.result_id}"
        for call in study.calls(last=_MOST_CALLS)
    ]
    results = Table.from_rows(ResultRow, result_rows(study)[:_MOST_RESULTS])
    return AgentContext(cases=selected_cases(study), results=results, recent_calls=calls)


@capability(
    "study",
    phrasings=[
        "study (status | summary | state)",
        "(status | state | summary | summarize | recap) study",
        "results",
        "(i | we) done [far] | where! (are! we | do we stand)",
    ],
    examples=["Show the study status"],
)
def get_study_status(context: Context) -> AgentContext:
    """Say which cases are selected, their edits, and the latest results with their ids."""
    return agent_context(context.study)
