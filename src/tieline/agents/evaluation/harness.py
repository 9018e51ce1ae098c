"""Runs every model on every task, and sums the runs up."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tieline.agents.evaluation.scoring import Expected, attempt, expect
from tieline.agents.evaluation.tasks import Task
from tieline.agents.options import BUILT_IN, ModelOptions
from tieline.capabilities.study.evaluation import CaseRow, Evaluation, KindRow, ModelRow, RunRow
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.common.workers import Workers


def evaluate(
    tasks: Sequence[Task],
    models: Sequence[ModelOptions],
    repeats: int,
    workers: Workers,
    log: Path | None = None,
) -> Evaluation:
    """The built-in planner is always a row. After Ctrl-C, the result covers what was run.

    Each run is appended to `log` as it ends, and those that are there already are not run again.
    """
    planners: dict[str, ModelOptions | None] = {BUILT_IN: None, **{m.name: m for m in models}}
    if models:
        _check_models(models)
    # Shuffled, the same way each time, so that a run which is cut off is a fair sample.
    order = random.Random(0).sample(list(tasks), len(tasks))
    planned = [(name, task, n + 1) for name in planners for n in range(repeats) for task in order]
    done = {(run.model, run.task, run.repeat): run for run in _logged(log)}
    expected: dict[str, Expected] = {}
    quiet = Workers(workers.threads, workers.cluster)
    with suppress(KeyboardInterrupt):
        for count, (name, task, repeat) in enumerate(planned):
            if (name, task.name, repeat) in done:
                continue
            workers.progress(f"{name}: {task.name}", count, len(planned))
            # Finding the right answer first also loads the solvers, which is then not timed.
            if task.name not in expected:
                expected[task.name] = expect(task, quiet)
            run = attempt(task, expected[task.name], planners[name], repeat, quiet)
            done[name, task.name, repeat] = run
            _append(log, f"{run.model_dump_json()}\n")
    keys = [(name, task.name, repeat) for name, task, repeat in planned]
    return _summed_up([done[key] for key in keys if key in done], len(tasks), repeats, len(keys))


def _check_models(models: Sequence[ModelOptions]) -> None:
    """A wrong name or a missing key ends it before any work."""
    from tieline.agents.llm.connection import check_one_server
    from tieline.agents.llm.team import Team

    check_one_server(models)
    for options in models:
        Team(options)


def _append(log: Path | None, text: str) -> None:
    try:
        if log:
            with log.open("a", encoding="utf-8") as stream:
                stream.write(text)
    except OSError as error:
        raise InputError(f"{log} cannot be written: {error.strerror}.") from None


def _logged(log: Path | None) -> Iterator[RunRow]:
    _append(log, "")
    for number, line in enumerate(log.read_bytes().splitlines() if log else [], 1):
        try:
            yield RunRow.model_validate_json(line)
        except ValidationError:
            raise InputError(
                f"{log}, line {number}, is not a run. Remove the line, or name another file."
            ) from None


def _summed_up(runs: list[RunRow], task_count: int, repeats: int, planned: int) -> Evaluation:
    def groups(key: Callable[[RunRow], Any]) -> list[list[RunRow]]:
        grouped: dict[Any, list[RunRow]] = {}
        for run in runs:
            grouped.setdefault((run.model, key(run)), []).append(run)
        models = list(dict.fromkeys(run.model for run in runs))
        return [grouped[at] for at in sorted(grouped, key=lambda at: (models.index(at[0]), at[1]))]

    by_case = groups(lambda run: (run.bus_count is None, run.bus_count or run.case_name))
    return Evaluation(
        task_count=task_count,
        repeat_count=repeats,
        planned_count=planned,
        models=Table.from_rows(ModelRow, map(_model_row, groups(lambda run: 0))),
        cases=Table.from_rows(CaseRow, (_case_row(each) for each in by_case if each[0].case_name)),
        task_kinds=Table.from_rows(KindRow, map(_kind_row, groups(lambda run: run.kind))),
        runs=Table.from_rows(RunRow, runs),
    )


def _score(runs: list[RunRow]) -> dict[str, Any]:
    right = sum(run.judgement == "right" for run in runs)
    return {
        "model": runs[0].model,
        "run_count": len(runs),
        "right_count": right,
        "success_percent": 100 * right / len(runs),
        "median_seconds": np.median([run.request_seconds for run in runs]),
    }


def _model_row(runs: list[RunRow]) -> ModelRow:
    judgements = [run.judgement for run in runs]
    seconds = [run.request_seconds for run in runs]
    return ModelRow(
        **_score(runs),
        asked_count=judgements.count("asked"),
        wrong_count=judgements.count("wrong"),
        failed_count=judgements.count("failed"),
        p10_seconds=np.percentile(seconds, 10),
        p90_seconds=np.percentile(seconds, 90),
        max_seconds=max(seconds),
        input_tokens=sum(run.input_tokens for run in runs),
        output_tokens=sum(run.output_tokens for run in runs),
        slip_count=sum(run.slip_count for run in runs),
        model_wrote_count=sum(run.model_wrote for run in runs),
        ranking_count=sum(run.top_five_agree is not None for run in runs),
        top_five_agree_count=sum(bool(run.top_five_agree) for run in runs),
    )


def _case_row(runs: list[RunRow]) -> CaseRow:
    buses = runs[0].bus_count
    return CaseRow(**_score(runs), size=f"{buses} buses" if buses else runs[0].case_name)


def _kind_row(runs: list[RunRow]) -> KindRow:
    return KindRow(**_score(runs), kind=runs[0].kind)
