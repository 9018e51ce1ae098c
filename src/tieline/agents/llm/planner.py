"""The planner: it splits a request into steps and gives each to a specialist."""

import re
from typing import Literal

from pydantic import BaseModel, Field
from pydantic_ai import NativeOutput, ToolOutput
from pydantic_ai.models import Model

from tieline.agents.llm.relevance import likeliest_specialist
from tieline.agents.llm.specialists import SPECIALISTS
from tieline.agents.workflow import Assignment

_MOST_STEPS = 8
_NEXT_STEP = re.compile(
    r"(?i)(?:[,;.]|,? and) then |,? and (?=(?:run|solve|perform|analy[sz]e|export) )"
)
_MORE_THAN_ONE_CLAUSE = re.compile(r"(?i)[,;.?]\s+\w|\b(?:and|then|after|before|if|with)\b")


class PlannedStep(BaseModel):
    specialist: Literal["opf", "contingency", "hydro"]
    task: str = Field(description="This part of the request, in the user's own words.")


class Plan(BaseModel):
    """The steps of the request, in order; or, with no steps, a question for the user."""

    steps: list[PlannedStep] = Field(max_length=_MOST_STEPS)
    question: str = ""


def instructions(is_compact: bool) -> str:
    """Made anew for each request, so that a plug-in's capabilities are in it."""
    roles = []
    for each in SPECIALISTS.values():
        names = [tool.name for tool in each.capabilities if tool.area == each.area]
        tools = "" if is_compact else f" Tools: {', '.join(names)}."
        roles.append(f"- {each.area}: to {each.does}.{tools}")
    return "\n".join(
        [
            "You plan for tieline, a power-system tool. Assign the request to specialists:",
            *roles,
            "Each can also undo, list edits, and query, compare or export results.",
            "Most requests are one step. Add a step only for another specialist. Add no work that "
            "was not asked for. If the request is not about these things, give no steps, and a "
            "question for the user.",
            'Example: {"steps": [{"specialist": "opf", "task": "Solve the case"}]}',
        ]
    )


def output_type(model: Model) -> NativeOutput[Plan] | ToolOutput[Plan]:
    # Ollama cannot force a call of a tool, but it can hold a model's text to a schema.
    if model.system == "ollama" and model.profile.get("supports_json_schema_output"):
        return NativeOutput(Plan, name="plan", template=False)
    return ToolOutput(Plan, name="plan")


def assignments(plan: Plan, request: str) -> list[Assignment]:
    """Neighbouring steps of one specialist are one, and a lone step is the request itself."""
    merged: list[Assignment] = []
    for step in plan.steps:
        if merged and merged[-1].specialist == step.specialist:
            merged[-1].task += f"; then {step.task}"
        else:
            merged.append(Assignment(specialist=step.specialist, task=step.task))
    if len(merged) == 1:
        merged[0].task = request
    return merged


def stated_steps(request: str) -> list[Assignment]:
    """Those that the request itself sets apart, for a small model, which plans only the first."""
    parts = _NEXT_STEP.split(request)
    return [likeliest_assignment(part) for part in parts] if 1 < len(parts) <= _MOST_STEPS else []


def is_one_clause(request: str) -> bool:
    return not _MORE_THAN_ONE_CLAUSE.search(request)


def without_extras(plan: Plan, request: str) -> Plan:
    """A small model adds steps of its own, which a request of one clause cannot have."""
    return Plan(steps=plan.steps[:1]) if is_one_clause(request) else plan


def likeliest_assignment(request: str) -> Assignment:
    """For a model that makes no plan: the specialist whose tools fit the request's words best."""
    return Assignment(specialist=likeliest_specialist(request).area, task=request)


def hint(request: str) -> str:
    """In place of the list of all tools, for which a small model has no room.

    It names no tool, or the model would give that name as the task.
    """
    return f"Perhaps for the {likeliest_specialist(request).area} specialist.\n"
