"""A specialist's way to the study: it checks each call, runs it, and words the reply."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_ai import ModelRetry

from tieline.agents.llm.arguments import cases_in, check_values, names_case
from tieline.agents.llm.directions import check_directions
from tieline.agents.llm.history import clip, recent_conversation
from tieline.agents.workflow import Assignment, Step, Work
from tieline.capabilities.brief import as_text, brief
from tieline.capabilities.registry import Capability, find_capability
from tieline.capabilities.runner import Outcome
from tieline.capabilities.study.status import agent_context
from tieline.common.errors import AmbiguousError, InputError
from tieline.common.text import printable
from tieline.grid.readers.builtin import builtin_name
from tieline.study.database import StudyError
from tieline.study.study import Slip

_MOST_EDITS = 10
_LABELS = ("case_name", "edition")
_COMPACT_FIGURES = 3
_COMPACT_SUMMARY_CHARACTERS = 200


class NothingNew(Exception):
    """A specialist repeats its last call, so its step is over."""


class Refusal(NamedTuple):
    cause: str
    changes: bool  # whether the call would have changed something
    buses: set[str]


@dataclass
class Desk:
    work: Work
    is_compact: bool
    replies: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)  # that no later call has made good
    _selected: set[str] = field(default_factory=set)  # the cases that this request has named
    _repeats: int = 0

    def account(self) -> str:
        """The study as it stands, then the conversation so far."""
        study = self.work.runner.study
        context = agent_context(study)
        lines = [
            f"Selected {case.subject} case: {case.case_name}. "
            f"Edits: {'; '.join(case.edits[-_MOST_EDITS:]) or 'none'}."
            for case in context.cases
        ] or ["No case is selected."]
        if results := context.results.rows():
            ages = {True: "fresh", False: "not fresh"}
            listed = (f"{r['result_id']} {r['kind']} ({ages[r['fresh']]})" for r in results)
            lines.append(f"Results: {', '.join(listed)}.")
        if context.recent_calls and not self.is_compact:
            lines.append(f"Latest calls: {'; '.join(context.recent_calls)}.")
        if conversation := recent_conversation(study.turns(), self.is_compact):
            lines.append(f"The conversation so far:\n{conversation}")
        return "\n".join(lines)

    @property
    def has_changed(self) -> bool:
        return any(find_capability(each.capability).changes for each in self.work.outcomes)

    def slip(self, agent: str, kind: str, cause: str, draft: str) -> None:
        self.work.slips.append(Slip(agent, kind, printable(cause), printable(draft)))

    def invoke(self, assignment: Assignment, capability: Capability, given: dict[str, Any]) -> str:
        """Bad arguments go back to the model. Ambiguity goes on up, to the user."""
        step = Step(capability=capability.name, arguments=given)
        try:
            step.arguments = self._vetted(capability, given)
            self._refuse_repeat(assignment, step)
            outcome = self.work.run(step)
        except AmbiguousError, StudyError:
            raise
        except InputError as error:
            self._forget_refusals(capability, given)
            self.refusals.append(Refusal(str(error), capability.changes, self._buses(given)))
            self.slip(assignment.specialist, "invalid_call", str(error), step.call_text)
            raise ModelRetry(str(error)) from None
        if case := outcome.arguments.get("case"):
            self._selected = {builtin_name(case) or case}
        self._forget_refusals(capability, given)
        assignment.result_ids.append(outcome.result.result_id)
        self.replies.append(_compact(outcome) if self.is_compact else as_text(brief(outcome)))
        return self.replies[-1]

    def _buses(self, arguments: dict[str, Any]) -> set[str]:
        """The buses of a call that the user named."""
        named = {str(value) for name, value in arguments.items() if name.endswith("bus")}
        return named & set(re.findall(r"\d+", self.work.workflow.request))

    def _forget_refusals(self, capability: Capability, arguments: dict[str, Any]) -> None:
        """A new try takes the place of a refused one. A call for another bus is no new try."""
        buses = self._buses(arguments)
        self.refusals = [
            each
            for each in self.refusals
            if each.changes != capability.changes or each.buses - buses
        ]

    def _vetted(self, capability: Capability, given: dict[str, Any]) -> dict[str, Any]:
        stated = {name: value for name, value in given.items() if value not in (None, "")}
        study, request = self.work.runner.study, self.work.workflow.request
        turns, selected = study.turns(), [each.case_name for each in agent_context(study).cases]
        if "case" not in capability.parameters and stated.get("case") in selected:
            del stated["case"]
        arguments = capability.validate(stated).model_dump(mode="json", exclude_unset=True)
        if isinstance(case := arguments.get("case"), str):
            name = builtin_name(case) or case
            is_named = names_case(request, case)
            # Naming a case sets its edits aside, which only the user may ask for, and only once.
            if name in self._selected or (name in selected and not is_named):
                if capability.parameters["case"].default is None:
                    del arguments["case"]
            elif not is_named and not any(names_case(turn.request, case) for turn in turns):
                named = " and ".join(cases_in(request))
                advice = f"It names {named}." if named else "Which case is meant?"
                raise InputError(f"The request does not name the case {case}. {advice}")
        said = [text for turn in turns for text in (turn.request, turn.answer)]
        check_values(arguments, [request, *said, *self.replies], is_edit=capability.changes)
        check_directions(arguments, capability.parameters, request)
        return arguments

    def _refuse_repeat(self, assignment: Assignment, step: Step) -> None:
        """Small models repeat a call, and "add 10 MW" must not be carried out twice."""

        def meaning(each: Step) -> str:
            arguments = {name: v for name, v in each.arguments.items() if name != "case"}
            return f"{each.capability} {json.dumps(arguments, sort_keys=True)}"

        done = self.work.workflow.steps
        if not done or "case" in step.arguments or meaning(done[-1]) != meaning(step):
            self._repeats = 0
            return
        self._repeats += 1
        cause = f"That call was just made, and gave {done[-1].result_id}. Go on from there."
        self.slip(assignment.specialist, "repeated_call", cause, step.call_text)
        if self._repeats > 1 or self.is_compact:
            self._repeats = 0
            raise NothingNew
        raise ModelRetry(cause)


def _compact(outcome: Outcome) -> str:
    """In words, and with what to do next: given JSON, a small model goes on calling tools."""
    summary = clip(brief(outcome)["summary"], _COMPACT_SUMMARY_CHARACTERS)
    shown = outcome.answer().figures
    figures = [each for each in shown if each.field not in _LABELS][:_COMPACT_FIGURES]
    references = "; ".join(f"{{{each.result_id}.{each.field}}} is {each.text}" for each in figures)
    return (
        f"Result {outcome.result.result_id}: {summary}\nReferences: {references or 'none'}.\n"
        "If that meets the request, call no more tools, and answer in words."
    )
