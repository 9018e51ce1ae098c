"""One task: its right answer from direct calls, and a planner's attempt judged against it."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tieline.agents.coordinator import Coordinator
from tieline.agents.evaluation.tasks import Task
from tieline.agents.options import BUILT_IN, ModelOptions
from tieline.agents.workflow import Reply
from tieline.capabilities.context import load_result
from tieline.capabilities.files import Files
from tieline.capabilities.grid.selection import GRID
from tieline.capabilities.result import Result
from tieline.capabilities.runner import Runner
from tieline.capabilities.study.evaluation import Judgement, RunRow
from tieline.capabilities.study.status import selected_cases
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.common.workers import Workers
from tieline.report.figures import resolve
from tieline.study.study import Study

_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Expected:
    fingerprints: set[str | None]  # of the cases, as the requests must leave them
    result: Result | None
    values: dict[str, Any]  # that the answer must show, by their paths in the result
    case_name: str
    bus_count: int | None


@contextmanager
def _prepared(task: Task, workers: Workers) -> Iterator[Runner]:
    """A new study, so that nothing is cached, and an empty folder for what gets written."""
    study = Study()
    with closing(study.database), TemporaryDirectory() as folder:
        runner = Runner(study, workers, Files(root=Path(folder), overwrite=False))
        for each in task.given:
            runner.call(each.call, each.arguments)
        yield runner


def expect(task: Task, workers: Workers) -> Expected:
    """Make the task's calls directly, with no planner."""
    try:
        with _prepared(task, workers) as runner:
            results = [runner.call(each.call, each.arguments).result for each in task.calls]
            study, cases = runner.study, selected_cases(runner.study)
            has_grid = study.states.log(GRID)
            return Expected(
                study.current_fingerprints(),
                None if task.refused else results[-1],
                {path: resolve(results[-1], path) for path in task.figures},
                case_name=", ".join(case.case_name for case in cases),
                bus_count=len(study.states.held(GRID).case.buses.number) if has_grid else None,
            )
    except (InputError, LookupError) as error:
        raise InputError(f"Task {task.name} has no right answer: {error}") from None


def attempt(
    task: Task, expected: Expected, options: ModelOptions | None, repeat: int, workers: Workers
) -> RunRow:
    with _prepared(task, workers) as runner:
        study, coordinator = runner.study, Coordinator(runner, options)
        replies = [coordinator.ask(request) for request in task.requests]
        reply, model_turns = replies[-1], study.model_turns()
        results = _results_behind(reply, study)
        return RunRow(
            model=options.name if options else BUILT_IN,
            task=task.name,
            kind=task.kind,
            repeat=repeat,
            case_name=expected.case_name,
            bus_count=expected.bus_count,
            judgement=_judge(expected, reply, results, study),
            request_seconds=sum(turn.seconds for turn in study.turns()) / len(replies),
            input_tokens=sum(turn.input_tokens for turn in model_turns),
            output_tokens=sum(turn.output_tokens for turn in model_turns),
            slip_count=len(study.slips()),
            model_wrote=reply.workflow.model_wrote,
            top_five_agree=_top_five_agree(expected.result, list(results.values())),
            steps=", ".join(step.call_text for each in replies for step in each.steps),
            answer=reply.answer,
        )


def _results_behind(reply: Reply, study: Study) -> dict[str, Result]:
    ids = [*(step.result_id for step in reply.steps), *(each.result_id for each in reply.figures)]
    return {name: load_result(study, name) for name in dict.fromkeys(ids) if name}


def _judge(expected: Expected, reply: Reply, results: dict[str, Result], study: Study) -> Judgement:
    is_state_right = study.current_fingerprints() == expected.fingerprints
    if reply.status == "needs_clarification":
        return "right" if expected.result is None and is_state_right else "asked"
    if reply.status == "failed" and not reply.steps:
        return "failed"
    if expected.result is None or not is_state_right:
        return "wrong"
    if not expected.values:
        wanted = _findings(expected.result)
        return (
            "right" if any(_same(_findings(each), wanted) for each in results.values()) else "wrong"
        )
    shown = [(results[each.result_id], each.field) for each in reply.figures if each.result_id]
    is_shown = all(
        any(_same(resolve(of, field), value) and _stands_by(of, path, value) for of, field in shown)
        for path, value in expected.values.items()
    )
    return "right" if is_shown else "wrong"


def _stands_by(result: Result, path: str, value: Any) -> bool:
    """A secure dispatch shows the economic cost only to compare: its own cost is another."""
    try:
        return _same(resolve(result, path), value)
    except LookupError:
        return True


def _findings(result: Result) -> list[Any]:
    """A result's kind and the values in its summary, but for times and the ids of results."""
    fields = [figure.field for figure in result.answer().figures]
    lasting = [field for field in fields if not field.endswith(("_seconds", "result_id"))]
    return [type(result), *(resolve(result, field) for field in lasting)]


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Table) and isinstance(other, Table):
        return len(one) == len(other)  # a summary shows a table as its length
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other, strict=True))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(one == other)


def _top_five(result: Result | None) -> list[str] | None:
    outages = getattr(result, "outages", None)
    return list(outages["name"][:5]) if isinstance(outages, Table) else None


def _top_five_agree(expected: Result | None, results: list[Result]) -> bool | None:
    """`None` for a task that ranks no contingencies."""
    wanted = _top_five(expected)
    return None if wanted is None else wanted in map(_top_five, results)
