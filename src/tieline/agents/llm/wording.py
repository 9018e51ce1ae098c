"""What a model says to the user, let through only once it has passed the grounding checks."""

import re
from collections.abc import Sequence

from pydantic_ai import ModelRetry

from tieline.agents.grounding.draft import Grounding, Ungrounded
from tieline.agents.llm.desk import Desk
from tieline.agents.workflow import Assignment
from tieline.capabilities.registry import INVALID_CALL
from tieline.common.errors import AmbiguousError
from tieline.common.text import printable
from tieline.report.answer import Answer, Paragraph

_MOST_FAULTS_TOLD = 5
_MOST_QUESTION_SENTENCES = 6
_NOT_UNDERSTOOD = "I could not carry that out. Can you put it another way?"
_NOTHING_CALLED = (
    "You have called no tool, so nothing was done. Call one, cite a result, or call ask_user."
)
_OWN_SUMMARY = "No wording of the model's passed the checks, so this is the solver's own summary."


class Wording:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._work = desk, desk.work
        self._passed: Answer | None = None
        self._questions: list[str] = []

    def consider(self, agent: str, draft: str) -> None:
        """Keep a draft that passes. Send any other back."""
        outcomes = self._work.outcomes
        grounding = Grounding(self._work.runner.study, self._work.workflow.request, outcomes)
        try:
            answer = grounding.render(draft)
        except Ungrounded as error:
            self._log(agent, error, draft)
            advice = [fault.cause for fault in error.faults[:_MOST_FAULTS_TOLD]]
            if outcomes:
                advice.append(f"Or write only {{{outcomes[-1].result.result_id}}}.")
            raise ModelRetry(" ".join(advice)) from None
        if not outcomes and not grounding.cites_results:
            if draft.rstrip().endswith("?"):
                raise self.question(agent, draft)
            self._desk.slip(agent, "no_call", _NOTHING_CALLED, draft)
            raise ModelRetry(_NOTHING_CALLED)
        self._passed = grounding.complete(answer)

    def answer(self, assignments: Sequence[Assignment]) -> Answer:
        """The draft that passed or else the results' own summaries, and what was left undone."""
        if self._passed is None and not self._work.outcomes:
            raise self.question()
        self._work.workflow.model_wrote = self._passed is not None
        notes = [] if self._passed else [_OWN_SUMMARY]
        notes += [f"One call was refused: {each.cause}" for each in self._desk.refusals]
        if self._work.outcomes:
            idle = [each.specialist for each in assignments if not each.result_ids]
            notes += [f"The {name} specialist was given a step, and ran nothing." for name in idle]
        notes += [f"The model also asked: {text}" for text in self._questions]
        answer = self._passed or self._work.summaries()
        answer.blocks += [Paragraph("note", printable(note)) for note in notes]
        return answer

    def question(self, agent: str = "", text: str = "") -> AmbiguousError:
        """The causes that are known; then those of the model's sentences that pass the checks."""
        # A call that does not fit its schema is the model's mistake, and tells the user nothing.
        said = [
            each.cause for each in self._desk.refusals if not each.cause.startswith(INVALID_CALL)
        ]
        if not (said and self._desk.is_compact):  # a small model only garbles a cause
            said += self._passing(agent, text)
        return AmbiguousError(f"{' '.join(said) or _NOT_UNDERSTOOD} Nothing was done.")

    def add_question(self, agent: str, text: str) -> None:
        """For one that does not stop the answer."""
        if passing := self._passing(agent, text):
            self._questions.append(" ".join(passing))

    def _passing(self, agent: str, text: str) -> list[str]:
        grounding = Grounding(self._work.runner.study, self._work.workflow.request)
        passing = []
        for sentence in re.split(r"(?<=[.?!])\s+", text)[:_MOST_QUESTION_SENTENCES]:
            try:
                blocks = grounding.render(sentence).blocks
            except Ungrounded as error:
                self._log(agent, error, text)
                continue
            if not grounding.cites_results:  # which may be about to be taken back
                passing += [block.text for block in blocks if isinstance(block, Paragraph)]
        return passing

    def _log(self, agent: str, error: Ungrounded, draft: str) -> None:
        for fault in error.faults:
            self._desk.slip(agent, fault.kind, fault.cause, draft)
