"""The edit log: listing it, undoing and resetting."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.report.summary import Summary
from tieline.study.states import SUBJECTS, State


class LogRow(Record):
    subject: str = Field(description="grid or hydro")
    case_name: str
    edit: str


class EditLog(Result):
    """The selected cases and the edits in force, oldest first."""

    taken_back: list[str] = Field(description="What this call undid, latest first.")
    case_names: list[str]
    edit_count: int
    edits: Table[LogRow]

    def summarize(self, say: Summary) -> None:
        for position in range(len(self.taken_back)):
            say.finding(f"Undone: {{taken_back[{position}]}}.")
        tell = say.text if self.taken_back else say.finding
        if not self.case_names:
            tell("No case is selected.")
        elif not self.edit_count:
            tell("Selected: {case_names}, unedited.")
        else:
            tell("Selected: {case_names}. Edits in force: {edit_count}.")
        for row in range(self.edit_count):
            say.at("edits", row).item(
                "{edit}" if len(self.case_names) == 1 else "{case_name}: {edit}"
            )


def _logs(context: Context) -> list[list[State]]:
    logs = [log for subject in SUBJECTS.values() if (log := context.study.states.log(subject))]
    return sorted(logs, key=lambda log: log[0].id)


def _edit_log(context: Context, taken_back: list[str]) -> EditLog:
    logs = _logs(context)
    rows = [
        LogRow(subject=state.subject, case_name=log[0].description, edit=state.description)
        for log in logs
        for state in log[1:]
    ]
    return EditLog(
        taken_back=taken_back,
        case_names=list(dict.fromkeys(log[0].description for log in logs)),
        edit_count=len(rows),
        edits=Table.from_rows(LogRow, rows),
    )


@capability(
    "study",
    phrasings=[
        "[all] (edits | changes | modifications) [log | history] [made | applied] [so far]",
        "(edits | changes) (have | did) (i | we) (made | make) [so far]",
        "(have | did) (i | we) (change | changed | edit | edited) [so far]",
        "[has | was] changed [so far]",
        "(edit | change | modification) (in! (force | effect | place) | active) | changelog",
    ],
    examples=["List the edits"],
)
def list_edits(context: Context) -> EditLog:
    """List the selected cases and the edits in force."""
    return _edit_log(context, [])


@capability(
    "study",
    changes=True,
    phrasings=[
        "(undo | revert | take back | roll back) [last | previous | latest] [edit | change | step]",
        "(undo | revert | take back | roll back) [last] {steps} (edits | changes | steps)",
        "go back [{steps} (edits | changes | steps)]",
        "(undo | revert | cancel | reverse) last [{steps}] [one | edit | change"
        " | modification] | scratch that! | take that! back | (undo | revert) {steps}",
        "(undo | revert) both [edits | changes] {steps=2}",
        "put back way was",
        "never mind (undo | revert)",
        "(undo | revert) twice {steps=2}",
    ],
    examples=["Undo"],
)
def undo(
    context: Context,
    steps: Annotated[int, Field(ge=1, description="How many entries to take back.")] = 1,
) -> EditLog:
    """Take back the last edit, reset or change of case. Results of the earlier state come back."""
    states = context.study.states
    # The first entry selected the first case, and there is nothing before it to go back to.
    history = states.history(states.head)[1:]
    if steps > len(history):
        possible = f"only {len(history)} can be undone" if history else "there is nothing to undo"
        raise InputError(f"Nothing was undone: {possible}.")
    undone = history[-steps:]
    states.move_head(undone[0].parent_id)
    return _edit_log(
        context,
        [f"selecting {s.description}" if s.case_digest else s.description for s in undone[::-1]],
    )


@capability(
    "study",
    changes=True,
    phrasings=[
        "reset [everything | case | study | [all] (edits | changes)] [to (original | base) [case]]",
        "(undo | revert | clear | discard | drop | remove) (everything | all [edits | changes])",
        "restore everything",
        "(clear | discard) (edits | changes) | start over",
        "(go back | revert | return) to (original | unedited) [case] | restore original [case]",
        "back to (original | unedited | base) [case] | start (fresh | afresh | again!"
        " | from scratch) | (revert | return | reset | go back) to base [case]",
        "(throw away | wipe | scrap | roll back) (all [edits | changes] | everything)"
        " | (reset | clear) all",
        "start (again! | over) (from | with) (original | unedited | base) [case]",
        "put everything back [way was] | get rid all [edits | changes]",
    ],
    examples=["Reset the case"],
)
def reset_edits(context: Context) -> EditLog:
    """Set aside all edits of the case that was edited last. Undo brings them back."""
    edited = [log for log in _logs(context) if len(log) > 1]
    if not edited:
        return _edit_log(context, [])
    log = max(edited, key=lambda entries: entries[-1].id)
    subject, states = SUBJECTS[log[0].subject], context.study.states
    states.select(subject, states.held(subject, log[0].id).case, log[0].description)
    return _edit_log(context, [state.description for state in log[:0:-1]])
