"""`tieline studies`, `tieline log` and `tieline replay`."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tieline.common.errors import InputError
from tieline.interfaces import terminal
from tieline.interfaces.cli.frame import NO_SOLUTION, Common, command, print_json

if TYPE_CHECKING:
    from tieline.capabilities.runner import Runner

StudyFile = Annotated[
    Path | None, typer.Argument(metavar="[STUDY]", help="The same as --study FILE.")
]


@command()
def studies(common: Common) -> int:
    """List the studies that the chat has saved, the latest first."""
    from tieline.report.record import saved_studies_answer
    from tieline.study.saved import saved_studies

    saved = saved_studies()
    if common.json:
        print_json({"status": "answered", "studies": saved})
    else:
        terminal.show(saved_studies_answer(saved))
    return 0


@command()
def log(
    common: Common,
    file: StudyFile = None,
    call: Annotated[
        int | None, typer.Option(metavar="N", help="Show all that is kept of this call.")
    ] = None,
) -> int:
    """List a study's requests and calls."""
    from tieline.capabilities.context import load_result
    from tieline.report.record import call_answer, call_record, log_answer, study_record

    with existing_study(common, file) as runner:
        study = runner.study
        if common.json:
            record = study_record(study) if call is None else call_record(study, call)
            print_json({"status": "answered", **record})
        elif call is None:
            terminal.show(log_answer(study))
        else:
            answer = call_answer(record := call_record(study, call))
            answer.extend(load_result(study, record["result_id"]).answer())
            terminal.show(answer)
    return 0


@command()
def replay(common: Common, file: StudyFile = None) -> int:
    """Run a study's calls again from its stored cases, and report any difference."""
    from tieline.capabilities import replay

    with existing_study(common, file) as runner:
        result = replay.replay(runner.study, runner.workers)
    if common.json:
        print_json(result.model_dump(exclude={"result_id"}))
    else:
        terminal.show(result.answer())
    return NO_SOLUTION if result.status == "different" else 0


def existing_study(common: Common, file: Path | None) -> AbstractContextManager[Runner]:
    """For a command that only reads a study, and must not make an empty one."""
    hint = "`tieline studies` lists those that the chat has saved."
    if (path := file or common.study) is None:
        raise InputError(f"Name the study with --study FILE. {hint}")
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"There is no study in {path}. {hint}")
    return replace(common, study=path).runner()
