"""The result of `tieline eval`. It is here so that whatever reads a study knows its kind."""

from typing import Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.result import Result
from tieline.common.table import Record, Table
from tieline.report.summary import Summary

Judgement = Literal["right", "asked", "wrong", "failed"]

_MOST_MISSES_SHOWN = 10


class RunRow(Record):
    """One attempt at one task."""

    model: str
    task: str
    kind: str
    repeat: int
    case_name: str
    bus_count: int | None
    judgement: Judgement = Field(
        description="asked: it put a question and did nothing. wrong: it did or answered "
        "something else. failed: the model could not be reached, or did not finish."
    )
    request_seconds: float = Field(description="The mean over the task's requests.")
    input_tokens: int
    output_tokens: int
    slip_count: int
    model_wrote: bool = Field(description="Whether a model's own wording passed and was shown.")
    top_five_agree: bool | None
    steps: str
    answer: str


class _Score(Record):
    model: str
    run_count: int
    right_count: int
    success_percent: float
    median_seconds: float = Field(description="Per request, solving included.")


class ModelRow(_Score):
    asked_count: int
    wrong_count: int
    failed_count: int
    p10_seconds: float
    p90_seconds: float
    max_seconds: float
    input_tokens: int
    output_tokens: int
    slip_count: int
    model_wrote_count: int
    ranking_count: int = Field(description="The runs of tasks that rank contingencies.")
    top_five_agree_count: int


class CaseRow(_Score):
    size: str


class KindRow(_Score):
    kind: str


class Evaluation(Result):
    """How well and how fast each planner did a suite of tasks."""

    task_count: int
    repeat_count: int
    planned_count: int = Field(description="More than there are runs, if it was interrupted.")
    models: Table[ModelRow]
    cases: Table[CaseRow]
    task_kinds: Table[KindRow]
    runs: Table[RunRow]

    def summarize(self, say: Summary) -> None:
        if len(self.runs) < self.planned_count:
            say.finding("Interrupted after {runs} of {planned_count} runs.")
        for row in range(len(self.models)):
            say.at("models", row).finding(
                "{model}: {right_count} of {run_count} runs right ({success_percent}); it asked "
                "in {asked_count}, was wrong in {wrong_count} and failed in {failed_count}."
            )
        self._tables(say)
        misses = np.flatnonzero(self.runs["judgement"] != "right")[:_MOST_MISSES_SHOWN]
        headers = {"model": "Model", "task": "Task", "judgement": "Judgement"}
        say.table("runs", headers, misses, "The first misses")
        say.note("Tasks: {task_count}. Runs of each: {repeat_count}, every one on a new study.")

    def _tables(self, say: Summary) -> None:
        score = {"right_count": "Right", "run_count": "Runs", "median_seconds": "Median"}
        tables = {
            "Time per request": (
                "models",
                {
                    "p10_seconds": "10%",
                    "median_seconds": "Median",
                    "p90_seconds": "90%",
                    "max_seconds": "Longest",
                },
            ),
            "Tokens, slips and the top five contingencies": (
                "models",
                {
                    "input_tokens": "Tokens in",
                    "output_tokens": "Out",
                    "slip_count": "Slips",
                    "model_wrote_count": "Own wording",
                    "top_five_agree_count": "Top five agree",
                    "ranking_count": "Of",
                },
            ),
            "By case": ("cases", {"size": "Case", **score}),
            "By kind of task": ("task_kinds", {"kind": "Kind", **score}),
        }
        for title, (name, headers) in tables.items():
            say.table(name, {"model": "Model", **headers}, len(getattr(self, name)), title)
