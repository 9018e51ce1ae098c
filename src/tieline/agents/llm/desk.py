"""A specialist's way to the study: it checks each call, runs it, and words the reply."""

import json
import re
from typing import Any, NamedTuple

from pydantic_ai import ModelRetry

from tieline.agents.llm.arguments import check_values, numbers_in
from tieline.agents.llm.cases import Cases
from tieline.agents.llm.directions import check_directions, is_plain_trial
from tieline.agents.llm.equipment import check_equipment
from tieline.agents.llm.history import clip, recent_conversation
from tieline.agents.llm.places import check_buses, place_left_out
from tieline.agents.llm.planner import is_one_clause
from tieline.agents.workflow import Assignment, Step, Work
from tieline.capabilities.brief import as_text, brief
from tieline.capabilities.registry import Capability, find_capability
from tieline.capabilities.runner import Outcome
from tieline.capabilities.study.status import agent_context
from tieline.common.errors import AmbiguousError, InputError
from tieline.common.text import printable
from tieline.study.database import StudyError
from tieline.study.study import Slip

_MOST_EDITS = 10
_LABELS = ("case_name", "edition")
_WENT_ON = "The step was done, and the model went on."
_COMPACT_FIGURES = 3
_COMPACT_SUMMARY_CHARACTERS = 200


class NothingNew(Exception):
    """A specialist repeats its last call or goes on past its step, so the step is over."""


class Refusal(NamedTuple):
    cause: str
    changes: bool  # whether the call would have changed something
    buses: set[str]


class Desk:
    def __init__(self, work: Work, is_compact: bool) -> None:
        self.work, self.is_compact = work, is_compact
        self.replies: list[str] = []
        self.refusals: list[Refusal] = []  # that no later call has made good
        self._cases = Cases(work)
        self._repeats = 0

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
            self._refuse_variation(assignment, step)
            outcome = self.work.run(step)
        except AmbiguousError, StudyError:
            raise
        except InputError as error:
            self._forget_refusals(capability, given)
            self.refusals.append(Refusal(str(error), capability.changes, self._buses(given)))
            self.slip(assignment.specialist, "invalid_call", str(error), step.call_text)
            raise ModelRetry(str(error)) from None
        self._forget_refusals(capability, given)
        assignment.result_ids.append(outcome.result.result_id)
        self.replies.append(_compact(outcome) if self.is_compact else as_text(brief(outcome)))
        return self.replies[-1]

    def end_after_edit(self, assignment: Assignment) -> None:
        """A small model that has made the one edit asked for looks for tools to make more."""
        done = self._done_of_one_thing(assignment)
        if any(find_capability(each.capability).changes for each in done):
            self.slip(assignment.specialist, "extra_call", _WENT_ON, "find_tools")
            raise NothingNew

    def _done_of_one_thing(self, assignment: Assignment) -> list[Outcome]:
        if not (self.is_compact and is_one_clause(assignment.task)):
            return []
        return self.work.outcomes[len(self.work.outcomes) - len(assignment.result_ids) :]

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
        stated = self._cases.vetted(capability, stated)
        arguments = capability.validate(stated).model_dump(mode="json", exclude_unset=True)
        request, turns = self.work.workflow.request, self.work.runner.study.turns()
        said = [text for turn in turns for text in (turn.request, turn.answer)]
        check_values(arguments, [request, *said, *self.replies], is_edit=capability.changes)
        check_directions(arguments, capability.parameters, request)
        check_equipment(capability, arguments, request)
        if self.is_compact:  # a larger model may have a reason, such as a sweep and then an undo
            check_buses(arguments, request)
            arguments |= place_left_out(capability, arguments, request, self.work.runner)
            if "keep" in capability.parameters and is_plain_trial(request):
                arguments["keep"] = False
        return arguments

    def _refuse_repeat(self, assignment: Assignment, step: Step) -> None:
        """Small models repeat a call, and "add 10 MW" must not be carried out twice."""

        def meaning(each: Step) -> str:
            arguments = {name: v for name, v in each.arguments.items() if name != "case"}
            return f"{each.capability} {json.dumps(arguments, sort_keys=True)}"

        # A small model also goes back and forth between calls, while nothing changes.
        recent = []
        for each in reversed(self.work.workflow.steps):
            recent.append(each)
            is_its_own = self.is_compact and len(recent) < len(assignment.result_ids)
            if (
                not is_its_own
                or "case" in each.arguments
                or find_capability(each.capability).changes
            ):
                break
        same = next((each for each in recent if meaning(each) == meaning(step)), None)
        if same is None or "case" in step.arguments:
            self._repeats = 0
            return
        self._repeats += 1
        cause = f"That call was just made, and gave {same.result_id}. Go on from there."
        self.slip(assignment.specialist, "repeated_call", cause, step.call_text)
        if self._repeats > 1 or self.is_compact:
            self._repeats = 0
            raise NothingNew
        raise ModelRetry(cause)

    def _refuse_variation(self, assignment: Assignment, step: Step) -> None:
        """A small model tries one setting after another, with numbers of its own."""
        named = numbers_in(assignment.task)
        for each in self._done_of_one_thing(assignment):
            new = {k: v for k, v in step.arguments.items() if v != each.arguments.get(k)}
            is_own = [
                type(value) in (int, float) and value not in named and not name.endswith("bus")
                for name, value in new.items()
            ]
            if each.capability == step.capability and new and all(is_own):
                self.slip(assignment.specialist, "extra_call", _WENT_ON, step.call_text)
                raise NothingNew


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
