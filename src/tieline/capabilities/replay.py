"""Running a study's calls again from its stored cases, and comparing the results."""

from typing import Any, Literal

from pydantic import Field

from tieline.capabilities.context import load_result
from tieline.capabilities.differences import Difference, differences
from tieline.capabilities.files import Files
from tieline.capabilities.registry import find_capability
from tieline.capabilities.result import Result
from tieline.capabilities.runner import Runner, defaults_of
from tieline.capabilities.versions import versions
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.common.workers import Workers
from tieline.report.summary import Summary
from tieline.study.rerun import Rerun
from tieline.study.study import Call, Study

_MOST_DIFFERENCES_SHOWN = 20


class DifferenceRow(Record):
    call_id: int
    capability: str
    result_id: str
    field: str = Field(description="Of a column, the cell that differs most.")
    stored: str
    replayed: str
    value_count: int = Field(description="How many values of that column differ.")


class Replay(Result):
    """What running every call again gave."""

    status: Literal["same", "different"]
    call_count: int
    different_count: int = Field(description="Of calls.")
    differences: Table[DifferenceRow]
    interrupted_call_ids: list[int] = Field(description="Not rerun; their results were kept.")
    changed_versions: list[str]

    def summarize(self, say: Summary) -> None:
        if self.status == "same":
            say.finding("No differences. Calls run again: {call_count}.")
        else:
            say.finding("Calls that differ: {different_count} of the {call_count} run again.")
        headers = {"call_id": "Call", "result_id": "Result", "field": "Field", "stored": "Stored"}
        headers |= {"replayed": "Now", "value_count": "Values"}
        say.table("differences", headers, _MOST_DIFFERENCES_SHOWN)
        if len(self.differences) > _MOST_DIFFERENCES_SHOWN:
            say.note("--json lists all {differences} differences.")
        if self.interrupted_call_ids:
            say.note("Not run again, since they were cut short: call {interrupted_call_ids}.")
        if self.changed_versions:
            say.note("Versions that have changed: {changed_versions}.")


def replay(study: Study, workers: Workers) -> Replay:
    """The study is only read, no result comes from its cache, and no file is read or written."""
    calls = study.calls()
    runner = Runner(rerun := Rerun(study), workers, Files(discard_output=True))
    rows: list[DifferenceRow] = []
    interrupted = []
    for done, call in enumerate(calls):
        workers.progress("Replaying", done, len(calls))
        stored = {name: load_result(study, name) for name in rerun.prepare(call)}
        if all(result.is_reusable for result in stored.values()):
            rows += _compare(call, stored, study, runner)
        else:
            interrupted.append(call.id)
        rerun.fill_in(call)
    rerun.database.close()
    return Replay(
        status="different" if rows else "same",
        call_count=len(calls) - len(interrupted),
        different_count=len({row.call_id for row in rows}),
        differences=Table.from_rows(DifferenceRow, rows),
        interrupted_call_ids=interrupted,
        changed_versions=_changed_versions(calls),
    )


def _compare(
    call: Call, stored: dict[str, Result], study: Study, runner: Runner
) -> list[DifferenceRow]:
    """`stored` holds the results that the call computed, as opposed to those it reused."""
    inputs = [study.states.input(key) for key in call.input_digests]
    try:
        outcome = runner.call(call.capability, _arguments(call), inputs)
    except InputError as error:
        return [_row(call, call.result_id, Difference("(call)", "answered", error))]
    pairs = {call.result_id: (load_result(study, call.result_id), outcome.result)}
    for name, result in stored.items():
        if name not in pairs and runner.study.has_result(name):
            pairs[name] = (result, load_result(runner.study, name))
    if not all(replayed.is_reusable for _, replayed in pairs.values()):
        raise KeyboardInterrupt  # training took the Ctrl-C that was meant for the replay
    rows = [_row(call, name, each) for name, pair in pairs.items() for each in differences(*pair)]
    logs = _log(study, call.state_after), _log(runner.study, runner.study.states.head)
    if logs[0] != logs[1]:
        rows += [_row(call, call.result_id, each) for each in differences(*logs, "(edit log)")]
    return rows


def _arguments(call: Call) -> dict[str, Any]:
    """As they were given, and with any default that has changed since."""
    now = defaults_of(find_capability(call.capability).validate(call.arguments))
    changed = {
        name: value for name, value in call.defaults.items() if now.get(name, value) != value
    }
    return changed | call.arguments


def _log(study: Study, state_id: int | None) -> list[str]:
    return [state.description for state in study.states.history(state_id)]


def _row(call: Call, result_id: str, difference: Difference) -> DifferenceRow:
    shown = difference._replace(
        stored=_text(difference.stored), replayed=_text(difference.replayed)
    )
    return DifferenceRow(
        call_id=call.id, capability=call.capability, result_id=result_id, **shown._asdict()
    )


def _text(value: object) -> str:
    return "null" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def _changed_versions(calls: list[Call]) -> list[str]:
    now = versions()
    then = {pair: None for call in calls for pair in call.versions.items()}
    return [
        f"{name} {old} to {now.get(name, 'none')}" for name, old in then if now.get(name) != old
    ]
