"""The planner, the specialists and the writer at work on one request."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_ai import Agent, RunUsage, ToolOutput, UsageLimits
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.exceptions import (
    AgentRunError,
    OutputRetriesExceeded,
    OutputTokenLimitExceeded,
    ToolRetriesExceeded,
    UserError,
)
from pydantic_ai.models import Model

from tieline.agents.llm import planner, specialists
from tieline.agents.llm.connection import Measured, connect, explain, outside_event_loop, settings
from tieline.agents.llm.desk import Desk, NothingNew
from tieline.agents.llm.history import trim_replies
from tieline.agents.llm.shortlist import Shortlist
from tieline.agents.llm.toolset import toolset
from tieline.agents.llm.wording import Wording
from tieline.agents.options import ModelOptions
from tieline.agents.workflow import Assignment, Work
from tieline.common.errors import AmbiguousError
from tieline.common.text import printable
from tieline.report.answer import Answer

MOST_MODEL_TURNS = 40

# The model did not give what was asked of it, though it could be reached.
_GAVE_UP = (OutputRetriesExceeded, OutputTokenLimitExceeded, ToolRetriesExceeded)


class _Allowance(NamedTuple):
    retries: int  # of a plan, a call or a draft
    reply_characters: int  # of the capabilities' replies that are kept whole
    model_turns: int  # of one request


_FULL, _COMPACT = _Allowance(2, 40_000, MOST_MODEL_TURNS), _Allowance(1, 3000, 16)


class Question(BaseModel):
    """Stop, change nothing, and ask the user what is meant, or say what cannot be done.

    Give no number that the user did not.
    """

    question: str


class Team:
    """Connects at once, so that a wrong name or a missing key is told before any work."""

    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self.main = connect(options.model, options)
        self.light = connect(options.light_model, options) if options.light_model else None

    def answer(self, work: Work) -> Answer:
        """Raises `InputError` with a question, or `ModelFailure`; then nothing was changed."""

        def whole_or_not_at_all() -> Answer:
            with work.runner.study.database.transaction():
                return _Job(self, work).run()

        return outside_event_loop(whole_or_not_at_all)


class _Job:
    def __init__(self, team: Team, work: Work) -> None:
        self._team, self._work = team, work
        self._request = work.workflow.request
        self._is_compact = team.options.is_compact
        self._desk = Desk(work, self._is_compact)
        self._usage = RunUsage()  # shared by all agents, and so is its limit
        self._wording = Wording(self._desk)
        self._allowance = _COMPACT if self._is_compact else _FULL

    def run(self) -> Answer:
        assignments = self._work.workflow.assignments = self._plan()
        for assignment in assignments:
            assignment.status = "running"
            self._consult(assignment, writes=assignment is assignments[-1] and not self._team.light)
            assignment.status = "done"
        # A step in the user's own words was asked for. One in the planner's may be its own idea.
        idle = [each for each in assignments if not each.result_ids and each.task in self._request]
        if self._is_compact and idle and self._desk.has_changed:
            raise AmbiguousError(
                f'I could not do this part: "{printable(idle[0].task)}". Nothing was done.'
            )
        if self._team.light:
            with suppress(*_GAVE_UP):
                prompt = self._prompt(f"Write the answer to this request: {self._request}")
                self._run("writer", specialists.WRITING, prompt, writes=True)
        return self._wording.answer(assignments)

    def _plan(self) -> list[Assignment]:
        if self._is_compact and (stated := planner.stated_steps(self._request)):
            return stated
        hint = planner.hint(self._request) if self._is_compact else ""
        try:
            plan: planner.Plan = self._run(
                "planner",
                planner.instructions(self._is_compact),
                self._prompt(f"{hint}Request: {self._request}"),
                output_type=planner.output_type(self._team.light or self._team.main),
            )
        except _GAVE_UP as error:
            self._desk.slip("planner", "no_plan", error.message, "")
            return [planner.likeliest_assignment(self._request)]
        if not plan.steps:
            raise self._wording.question("planner", plan.question)
        if self._is_compact:
            plan = planner.without_extras(plan, self._request)
        return planner.assignments(plan, self._request)

    def _consult(self, assignment: Assignment, writes: bool) -> None:
        specialist = specialists.SPECIALISTS[assignment.specialist]
        # Shown the whole request, a small model starts again from its beginning.
        is_apart = self._is_compact and assignment.task in self._request
        asked = assignment.task if is_apart else self._request
        task = "" if assignment.task == asked else f"\nDo only this step: {assignment.task}"
        # A small model that falls silent has finished. Urging it on only costs a whole new prompt.
        silence = [type(None)] if self._is_compact else []
        try:
            output = self._run(
                specialist.area,
                specialists.instructions(specialist, writes),
                self._prompt(f"Request: {asked}{task}"),
                output_type=[str, ToolOutput(Question, name="ask_user"), *silence],
                toolsets=self._toolsets(specialist, assignment, asked),
                writes=writes,
            )
        except NothingNew:
            output = None
        except _GAVE_UP as error:
            if isinstance(error, ToolRetriesExceeded) and not self._desk.refusals:
                raise self._wording.question() from None  # it wants a tool that there is not
            output = None
        if isinstance(output, Question):
            # An edit may be half of what was asked, unless only one thing was.
            is_done = not self._desk.has_changed or planner.is_one_clause(asked)
            if not (self._is_compact and assignment.result_ids and is_done):
                raise self._wording.question(specialist.area, output.question)
            self._wording.add_question(specialist.area, output.question)  # it asks out of habit
        # Never answer a part of the request as if it were the whole.
        if any(each.changes or not assignment.result_ids for each in self._desk.refusals):
            raise self._wording.question()

    def _toolsets(
        self, specialist: specialists.Specialist, assignment: Assignment, asked: str
    ) -> list[Any]:
        invoke = partial(self._desk.invoke, assignment)
        if not self._is_compact:
            return [toolset(specialist.capabilities, invoke)]
        turns = self._work.runner.study.turns()
        shortlist = Shortlist(specialist.capabilities, asked, turns[-1] if turns else None)
        before_search = partial(self._desk.end_after_edit, assignment)
        return shortlist.toolsets(assignment.task, invoke, before_search)

    def _prompt(self, ask: str) -> str:
        room = self._allowance.reply_characters
        replies: list[str] = []
        for reply in reversed(self._desk.replies):
            if not replies or sum(map(len, replies)) + len(reply) <= room:
                replies.insert(0, reply)
        done = ["Results for this request so far:", *replies] if replies else []
        return "\n".join([self._desk.account(), *done, "", ask])

    def _run(
        self,
        name: str,
        instructions: str,
        prompt: str,
        writes: bool = False,
        **parts: Any,
    ) -> Any:
        options, is_specialist = self._team.options, name in specialists.SPECIALISTS
        model: Model = self._team.main if is_specialist else self._team.light or self._team.main
        chosen = settings(options, thinking=options.thinking and is_specialist)
        if self._is_compact and not options.thinking:
            chosen["temperature"] = 0  # Ollama would sample at 1, where small models wander
        room = self._allowance.reply_characters
        agent: Agent[Any, Any] = Agent(
            Measured(model, name, self._work.model_turns),
            name=name,
            instructions=instructions,
            model_settings=chosen,
            retries=self._allowance.retries,
            capabilities=[ProcessHistory(partial(trim_replies, most_characters=room))],
            **parts,
        )

        @agent.output_validator
        async def validate(output: Any) -> Any:
            if writes and isinstance(output, str):
                self._wording.consider(name, output)
            return output

        self._work.runner.workers.progress(f"Asking {model.model_name} ({name})", 0, None)
        limits = UsageLimits(request_limit=self._allowance.model_turns)
        try:
            return agent.run_sync(prompt, usage=self._usage, usage_limits=limits).output
        except _GAVE_UP:
            raise
        except (AgentRunError, UserError) as error:
            is_light = model is self._team.light and options.light_model
            raise explain(error, is_light or options.model) from error
