"""Runs the steps of a request over one study, and records the turn."""

import time

from tieline.agents.builtin.planner import describe, plan
from tieline.agents.workflow import Reply, Step, WorkflowState
from tieline.capabilities.runner import Outcome, Runner, timestamp
from tieline.common.errors import InputError
from tieline.common.text import printable
from tieline.report.answer import Answer, Block, Paragraph
from tieline.study.database import StudyError
from tieline.study.study import Turn

BUILT_IN = "built-in"
LONGEST_REQUEST_CHARACTERS = 20_000


class Coordinator:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def ask(self, request: str) -> Reply:
        if len(request) > LONGEST_REQUEST_CHARACTERS:
            raise InputError(
                f"The request has {len(request):,} characters; the limit is "
                f"{LONGEST_REQUEST_CHARACTERS:,}. Ask it in parts, and put data in a file."
            )
        started_at, start = timestamp(), time.perf_counter()
        workflow = WorkflowState(request=printable(request), planner=BUILT_IN)
        try:
            reply = Reply(workflow, self._follow_plan(workflow, request))
        except StudyError:
            raise
        except InputError as error:
            workflow.status, workflow.steps = "needs_clarification", []
            reply = Reply(workflow, Answer([Paragraph("text", printable(str(error)))]))
        seconds = time.perf_counter() - start
        turn = Turn(
            workflow.request,
            **reply.as_json(),
            planner=workflow.planner,
            started_at=started_at,
            seconds=seconds,
        )
        self.runner.study.record("turns", turn)
        return reply

    def run_step(self, step: Step) -> Outcome:
        outcome = self.runner.call(step.capability, step.arguments)
        step.arguments, step.cached = outcome.arguments, outcome.cached
        step.result_id = outcome.result.result_id
        step.status = "no_solution" if outcome.result.has_no_solution else "done"
        return outcome

    def _follow_plan(self, workflow: WorkflowState, request: str) -> Answer:
        workflow.steps = plan(request)
        # One transaction: a step with bad input takes the steps before it back.
        with self.runner.study.database.transaction():
            outcomes = [self.run_step(step) for step in workflow.steps]
        failed = any(step.status == "no_solution" for step in workflow.steps)
        workflow.status = "failed" if failed else "answered"
        answer = Answer()
        for outcome in outcomes:
            answer.extend(outcome.answer())
        answer.blocks = _notes_once(answer)
        answer.blocks.append(Paragraph("note", printable(f"Read as: {describe(workflow.steps)}.")))
        return answer


def _notes_once(answer: Answer) -> list[Block]:
    """Several steps on one case make the same assumptions: keep the last statement of each."""
    return [
        block
        for position, block in enumerate(answer.blocks)
        if getattr(block, "role", "") != "note" or block not in answer.blocks[position + 1 :]
    ]
