"""A study's record as people read it: its requests, its calls, and one call in full."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tieline.common.errors import InputError
from tieline.common.text import counted, printable
from tieline.report.answer import Answer, Block, Paragraph, Role, ShownTable
from tieline.study.saved import SavedStudy, studies_folder
from tieline.study.study import Call, Study

_LONGEST_CELL_CHARACTERS = 120


def study_record(study: Study) -> dict[str, Any]:
    return {
        "calls": study.calls(),
        "results": study.results(),
        "turns": study.turns(),
        "model_turns": study.model_turns(),
        "slips": study.slips(),
    }


def call_record(study: Study, number: int) -> dict[str, Any]:
    """A call, with the results that it used and the edit log that it left."""
    calls = {call.id: call for call in study.calls()}
    if number not in calls:
        raise InputError(f"There is no call {number}. The study has {counted(len(calls), 'call')}.")
    call = calls[number]
    return asdict(call) | {
        "results": [study.result(name) for name in call.used_result_ids],
        "edit_log": [state.description for state in study.states.history(call.state_after)],
    }


def log_answer(study: Study) -> Answer:
    turns, calls = study.turns(), study.calls()
    size = f"{counted(len(turns), 'request')} and {counted(len(calls), 'call')}"
    requests = [[turn.id, _time(turn.started_at), turn.request, turn.status] for turn in turns]
    return Answer(
        [
            _paragraph("finding", f"{study.path} holds {size}."),
            *_table(["Request", "Time (UTC)", "Text", "Status"], requests),
            *_table(["Call", "Time (UTC)", "Did", "Result", "Took (s)"], list(map(_row, calls))),
            *_model_use(study),
            _paragraph("note", "--call N shows one call in full, and --json the whole record."),
        ]
    )


def call_answer(record: Mapping[str, Any]) -> Answer:
    title = f"Call {record['id']}: {record['capability']}"
    lines = [
        f"Started: {_time(record['started_at'])} UTC, took {record['seconds']:.2f} s",
        *(
            f"{name.capitalize()}: {_listed(record[name])}"
            for name in ("arguments", "defaults", "validation", "versions")
        ),
        f"Edit log: {'; '.join(record['edit_log']) or 'empty'}",
        *(
            f"Result {each.result_id} ({each.kind}), computed in call {each.call_id}, "
            f"options: {_listed(each.options)}"
            for each in record["results"]
        ),
    ]
    return Answer([_paragraph("text", title), *(_paragraph("item", line) for line in lines)])


def saved_studies_answer(saved: Sequence[SavedStudy]) -> Answer:
    count = counted(len(saved), "study", "studies")
    blocks = [_paragraph("text", f"The chat has saved {count} in {studies_folder()}.")]
    for each in saved:
        about = f'{counted(each.request_count, "request")}, from "{_cell(each.first_request)}"'
        blocks.append(_paragraph("item", f"{each.path} ({each.changed_at}): {each.fault or about}"))
    if saved:
        hint = "`tieline --resume` goes on with the first, and `tieline --study FILE` with any."
        blocks.append(_paragraph("note", hint))
    return Answer(blocks)


def _row(call: Call) -> list[Any]:
    result = [call.result_id, call.validation.get("status"), "cached" if call.cached else None]
    did = f"{call.capability}({_listed(call.arguments) if call.arguments else ''})"
    return [call.id, _time(call.started_at), did, " ".join(filter(None, result)), call.seconds]


def _model_use(study: Study) -> list[Block]:
    if not (turns := study.model_turns()):
        return []
    seconds = sum(turn.seconds for turn in turns)
    tokens_in = sum(turn.input_tokens for turn in turns)
    tokens_out = sum(turn.output_tokens for turn in turns)
    text = (
        f"Models took {counted(len(turns), 'turn')} and {seconds:.1f} s, read {tokens_in:,} tokens "
        f"and wrote {tokens_out:,}, with {counted(len(study.slips()), 'slip')}."
    )
    return [_paragraph("text", text)]


def _table(headers: list[str], rows: list[list[Any]]) -> list[Block]:
    if not rows:
        return []
    numeric = [isinstance(value, int | float) for value in rows[0]]
    return [ShownTable("", headers, numeric, [list(map(_cell, row)) for row in rows])]


def _cell(value: object) -> str:
    text = printable(f"{value:.2f}" if isinstance(value, float) else str(value))
    return text if len(text) <= _LONGEST_CELL_CHARACTERS else f"{text[:_LONGEST_CELL_CHARACTERS]}…"


def _paragraph(role: Role, text: str) -> Block:
    return Paragraph(role, printable(text))


def _listed(values: Mapping[str, Any]) -> str:
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    return ", ".join(pairs) or "none"


def _time(timestamp: str) -> str:
    return timestamp[: len("2000-01-01T00:00:00")].replace("T", " ")
