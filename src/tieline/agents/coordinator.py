"""Has a request planned, runs its steps over one study, and records the turn."""

import time
from dataclasses import replace

from tieline.agents.builtin.focus import Focus
from tieline.agents.builtin.planner import describe, plan
from tieline.agents.options import BUILT_IN, ModelFailure, ModelOptions
from tieline.agents.workflow import Reply, Status, Work, WorkflowState
from tieline.capabilities.files import client_files
from tieline.capabilities.runner import Runner, timestamp
from tieline.common.errors import InputError
from tieline.common.text import printable
from tieline.report.answer import Answer, Block, Paragraph
from tieline.study.database import StudyError
from tieline.study.study import Turn

LONGEST_REQUEST_CHARACTERS = 20_000


class Coordinator:
    """Without `options` the built-in planner reads the requests, and no model is loaded."""

    def __init__(self, runner: Runner, options: ModelOptions | None = None) -> None:
        # Words are easily misread, so a request never replaces a file.
        self._runner = replace(runner, files=replace(runner.files, overwrite=False))
        self._team = None
        self._planner = options.name if options else BUILT_IN
        if options:
            from tieline.agents.llm.team import Team

            self._team = Team(options)
            # Whatever the caller may do, a model stays in one folder and replaces no file.
            self._runner = replace(runner, files=client_files(runner.files.root))

    def ask(self, request: str) -> Reply:
        if len(request) > LONGEST_REQUEST_CHARACTERS:
            raise InputError(
                f"The request has {len(request):,} characters; the limit is "
                f"{LONGEST_REQUEST_CHARACTERS:,}. Ask it in parts, and put data in a file."
            )
        started_at, start = timestamp(), time.perf_counter()
        work = Work(self._runner, WorkflowState(request=printable(request), planner=self._planner))
        try:
            answer = self._team.answer(work) if self._team else _follow_plan(work, request)
            reply = _answered(work.workflow, answer)
        except StudyError:
            raise
        except ModelFailure as error:
            reply = _unanswered(work.workflow, "failed", f"{error} The study is as it was.")
        except InputError as error:
            reply = _unanswered(work.workflow, "needs_clarification", str(error))
        turn = Turn(
            work.workflow.request,
            **reply.as_json(),
            planner=self._planner,
            started_at=started_at,
            seconds=time.perf_counter() - start,
        )
        _record(work, turn)
        return reply


def _follow_plan(work: Work, request: str) -> Answer:
    steps = plan(request, Focus.of(work.runner.study))
    # One transaction: a step with bad input takes the steps before it back.
    with work.runner.study.database.transaction():
        for step in steps:
            work.run(step)
    return work.summaries()


def _answered(workflow: WorkflowState, answer: Answer) -> Reply:
    failed = any(step.status == "no_solution" for step in workflow.steps)
    workflow.status = "failed" if failed else "answered"
    answer.blocks = _notes_once(answer)
    if workflow.steps:
        answer.blocks.append(Paragraph("note", printable(f"Read as: {describe(workflow.steps)}.")))
    return Reply(workflow, answer)


def _unanswered(workflow: WorkflowState, status: Status, message: str) -> Reply:
    workflow.status, workflow.steps, workflow.assignments = status, [], []
    return Reply(workflow, Answer([Paragraph("text", printable(message))]))


def _record(work: Work, turn: Turn) -> None:
    study = work.runner.study
    with study.database.transaction():
        turn_id = study.record("turns", turn)
        for model_turn in work.model_turns:
            study.record("model_turns", replace(model_turn, turn_id=turn_id))
        for slip in work.slips:
            study.record("slips", replace(slip, turn_id=turn_id))


def _notes_once(answer: Answer) -> list[Block]:
    """Several steps on one case make the same assumptions: keep the last statement of each."""
    return [
        block
        for position, block in enumerate(answer.blocks)
        if getattr(block, "role", "") != "note" or block not in answer.blocks[position + 1 :]
    ]
