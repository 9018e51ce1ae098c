"""The planner, the specialists and the writer at work on one request."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent, FunctionToolset, ModelRetry, RunUsage, ToolOutput, UsageLimits
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.exceptions import (
    AgentRunError,
    OutputRetriesExceeded,
    OutputTokenLimitExceeded,
    ToolRetriesExceeded,
    UserError,
)
from pydantic_ai.models import Model

from tieline.agents.grounding.draft import Grounding, Ungrounded
from tieline.agents.llm import planner, specialists
from tieline.agents.llm.connection import Measured, connect, explain, outside_event_loop, settings
from tieline.agents.llm.desk import Desk, NothingNew
from tieline.agents.llm.history import trim_replies
from tieline.agents.llm.toolset import toolset
from tieline.agents.options import ModelOptions
from tieline.agents.workflow import Assignment, Work
from tieline.common.errors import AmbiguousError
from tieline.common.text import printable
from tieline.report.answer import Answer, Paragraph

MOST_MODEL_TURNS = 40

_RETRIES, _COMPACT_RETRIES = 2, 1
_REPLY_CHARACTERS, _COMPACT_REPLY_CHARACTERS = 40_000, 3000
_COMPACT_TOOLS = 3
_COMPACT_OUTPUT_TOKENS = 200
_MOST_FAULTS_TOLD = 5
_NOT_UNDERSTOOD = "I could not carry that out. Can you put it another way?"
_NOTHING_CALLED = (
    "You have called no tool, so nothing was done. Call one, cite a result, or call ask_user."
)
_OWN_SUMMARY = "The model's wording did not pass the checks, so this is the solver's own summary."
# The model did not give what was asked of it, though it could be reached.
_GAVE_UP = (OutputRetriesExceeded, OutputTokenLimitExceeded, ToolRetriesExceeded)


class Question(BaseModel):
    """Stop, change nothing, and ask the user what is meant, or say what cannot be done."""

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
        self._answer: Answer | None = None

    def run(self) -> Answer:
        assignments = self._work.workflow.assignments = self._plan()
        for assignment in assignments:
            assignment.status = "running"
            self._consult(assignment, writes=assignment is assignments[-1] and not self._team.light)
            assignment.status = "done"
        if self._team.light:
            with suppress(*_GAVE_UP):
                prompt = self._prompt(f"Write the answer to this request: {self._request}")
                self._run("writer", specialists.WRITING, prompt, check=self._ground)
        if not self._answer and not self._work.outcomes:
            raise self._unclear("")
        self._work.workflow.model_wrote = self._answer is not None
        answer = self._answer or self._work.summaries()
        if not self._answer:
            answer.blocks.append(Paragraph("note", _OWN_SUMMARY))
        if self._work.outcomes:
            idle = [each.specialist for each in assignments if not each.result_ids]
            notes = [f"The {name} specialist was given a step, and ran nothing." for name in idle]
            notes += [f"One call was refused: {cause}" for cause in self._desk.refusals.values()]
            answer.blocks += [Paragraph("note", printable(note)) for note in notes]
        return answer

    def _plan(self) -> list[Assignment]:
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
            raise self._unclear(plan.question, "planner")
        return planner.assignments(plan, self._request)

    def _consult(self, assignment: Assignment, writes: bool) -> None:
        specialist = specialists.SPECIALISTS[assignment.specialist]
        task = "" if assignment.task == self._request else f"\nDo only this step: {assignment.task}"
        try:
            output = self._run(
                specialist.area,
                specialists.instructions(specialist, writes),
                self._prompt(f"Request: {self._request}{task}"),
                output_type=[str, ToolOutput(Question, name="ask_user")],
                toolsets=self._toolsets(specialist, assignment),
                check=self._ground if writes else None,
            )
        except NothingNew:
            return
        except ToolRetriesExceeded:
            raise self._unclear("") from None
        except _GAVE_UP:
            output = ""
        if isinstance(output, Question):
            raise self._unclear(output.question, specialist.area)
        # Never answer a part of the request as if it were the whole.
        if True in self._desk.refusals or (self._desk.refusals and not assignment.result_ids):
            raise self._unclear("")

    def _toolsets(self, specialist: specialists.Specialist, assignment: Assignment) -> list[Any]:
        """All of a specialist's tools or, to be compact, the likeliest and a way to find more."""
        invoke = partial(self._desk.invoke, assignment)
        tools = toolset(specialist.capabilities, invoke, self._is_compact)
        if not self._is_compact:
            return [tools]
        offered: set[str] = set()

        def offer(need: str) -> list[str]:
            ranked = specialists.by_relevance(specialist.capabilities, need)
            names = [each.name for each in ranked if each.name not in offered][:_COMPACT_TOOLS]
            offered.update(names)
            return names

        async def find_tools(need: str) -> list[str]:
            """Get more tools, if none of these fits."""
            return offer(need)

        offer(assignment.task)
        return [tools.filtered(lambda _, tool: tool.name in offered), FunctionToolset([find_tools])]

    def _prompt(self, ask: str) -> str:
        room = _COMPACT_REPLY_CHARACTERS if self._is_compact else _REPLY_CHARACTERS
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
        check: Callable[[str, str], None] | None = None,
        **parts: Any,
    ) -> Any:
        options, is_specialist = self._team.options, name in specialists.SPECIALISTS
        model: Model = self._team.main if is_specialist else self._team.light or self._team.main
        chosen = settings(options, thinking=options.thinking and is_specialist)
        if self._is_compact and not options.thinking:
            chosen["max_tokens"] = _COMPACT_OUTPUT_TOKENS
        room = _COMPACT_REPLY_CHARACTERS if self._is_compact else _REPLY_CHARACTERS
        agent: Agent[Any, Any] = Agent(
            Measured(model, name, self._work.model_turns),
            name=name,
            instructions=instructions,
            model_settings=chosen,
            retries={
                "tools": _RETRIES,
                "output": _COMPACT_RETRIES if self._is_compact else _RETRIES,
            },
            capabilities=[ProcessHistory(partial(trim_replies, most_characters=room))],
            **parts,
        )

        @agent.output_validator
        async def validate(output: Any) -> Any:
            if check and isinstance(output, str):
                check(name, output)
            return output

        self._work.runner.workers.progress(f"Asking {model.model_name} ({name})", 0, None)
        limits = UsageLimits(request_limit=MOST_MODEL_TURNS)
        try:
            return agent.run_sync(prompt, usage=self._usage, usage_limits=limits).output
        except _GAVE_UP:
            raise
        except (AgentRunError, UserError) as error:
            is_light = model is self._team.light and options.light_model
            raise explain(error, is_light or options.model) from error

    def _ground(self, agent: str, draft: str) -> None:
        """Keep a draft that passes, as the answer. Send any other back."""
        grounding = Grounding(self._work.runner.study, self._request, self._work.outcomes)
        try:
            answer = grounding.render(draft)
        except Ungrounded as error:
            for fault in error.faults:
                self._desk.slip(agent, fault.kind, fault.cause, draft)
            causes = " ".join(fault.cause for fault in error.faults[:_MOST_FAULTS_TOLD])
            example = f" To show the summary, write only {{{self._latest_result_id}}}."
            raise ModelRetry(causes + (example if self._work.outcomes else "")) from None
        if not self._work.outcomes and not grounding.cites_results:
            if draft.rstrip().endswith("?"):
                raise self._unclear(draft, agent)
            self._desk.slip(agent, "no_call", _NOTHING_CALLED, draft)
            raise ModelRetry(_NOTHING_CALLED)
        self._answer = grounding.complete(answer)

    @property
    def _latest_result_id(self) -> str:
        return self._work.outcomes[-1].result.result_id if self._work.outcomes else ""

    def _unclear(self, question: str, agent: str = "") -> AmbiguousError:
        """The cause, if one is known; then the model's question, if that passes the checks."""
        try:
            blocks = Grounding(self._work.runner.study, self._request).render(question).blocks
            if "{" in question:  # the results that it cites are about to be taken back
                blocks = []
        except Ungrounded as error:
            blocks = []
            for fault in error.faults:
                self._desk.slip(agent, fault.kind, fault.cause, question)
        asked = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
        said = " ".join([*self._desk.refusals.values(), asked]).strip() or _NOT_UNDERSTOOD
        return AmbiguousError(f"{said} Nothing was done.")
