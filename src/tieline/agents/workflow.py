"""A plan as it is carried out, and the reply that comes of it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tieline.capabilities.runner import Outcome, Runner
from tieline.report.answer import Answer
from tieline.report.figures import Figure
from tieline.study.study import ModelTurn, Slip

Status = Literal["answered", "needs_clarification", "failed"]


class Step(BaseModel):
    """One call of a capability."""

    model_config = ConfigDict(defer_build=True)

    capability: str
    arguments: dict[str, Any]
    status: Literal["planned", "done", "no_solution"] = "planned"
    result_id: str | None = None
    cached: bool = False

    @property
    def call_text(self) -> str:
        given = (f"{name}={json.dumps(value)}" for name, value in self.arguments.items())
        return f"{self.capability}({', '.join(given)})"


class Assignment(BaseModel):
    """A part of a request, which a model's planner gave to one specialist."""

    model_config = ConfigDict(defer_build=True)

    specialist: str
    task: str
    status: Literal["planned", "running", "done"] = "planned"
    result_ids: list[str] = []


class WorkflowState(BaseModel):
    """Where a request stands."""

    model_config = ConfigDict(defer_build=True)

    request: str
    planner: str  # "built-in", or the model's name
    assignments: list[Assignment] = []
    steps: list[Step] = []
    model_wrote: bool = False  # whether the answer is a model's wording, or the results' summaries
    status: Status | Literal["running"] = "running"


@dataclass(frozen=True)
class Work:
    """One request as it is carried out, by the built-in planner or by models."""

    runner: Runner
    workflow: WorkflowState
    outcomes: list[Outcome] = field(default_factory=list)
    model_turns: list[ModelTurn] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)

    def run(self, step: Step) -> Outcome:
        """A step that raises has changed nothing, and is not listed."""
        outcome = self.runner.call(step.capability, step.arguments)
        step.arguments, step.cached = outcome.arguments, outcome.cached
        step.result_id = outcome.result.result_id
        step.status = "no_solution" if outcome.result.has_no_solution else "done"
        self.workflow.steps.append(step)
        self.outcomes.append(outcome)
        return outcome

    def summaries(self) -> Answer:
        """Each capability's own account of its result."""
        answer = Answer()
        for outcome in self.outcomes:
            answer.extend(outcome.answer())
        return answer


@dataclass(frozen=True)
class Reply:
    workflow: WorkflowState
    content: Answer

    @property
    def status(self) -> str:
        return self.workflow.status

    @property
    def steps(self) -> list[Step]:
        return self.workflow.steps

    @property
    def figures(self) -> list[Figure]:
        return self.content.figures

    @property
    def answer(self) -> str:
        from tieline.report.layout import plain_text

        return plain_text(self.content)

    def _repr_html_(self) -> str:
        from tieline.report.page.markup import notebook_html

        return notebook_html(self.content)

    def __str__(self) -> str:
        return self.answer

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "answer": self.answer,
            "steps": [step.model_dump(mode="json") for step in self.steps],
            "figures": [asdict(figure) for figure in self.figures],
        }
