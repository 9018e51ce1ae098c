"""A plan as it is carried out, and the reply that comes of it."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tieline.report.answer import Answer
from tieline.report.figures import Figure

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


class WorkflowState(BaseModel):
    """Where a request stands."""

    model_config = ConfigDict(defer_build=True)

    request: str
    planner: str  # "built-in", or the model's name
    steps: list[Step] = []
    status: Status | Literal["running"] = "running"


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

    def __str__(self) -> str:
        return self.answer

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "answer": self.answer,
            "steps": [step.model_dump(mode="json") for step in self.steps],
            "figures": [asdict(figure) for figure in self.figures],
        }
