"""Running one capability on a study: validated, all or nothing, and recorded."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from tieline.capabilities.context import Context
from tieline.capabilities.files import Files
from tieline.capabilities.registry import all_capabilities, find_capability
from tieline.capabilities.result import Result
from tieline.capabilities.versions import versions
from tieline.common.text import printable
from tieline.common.workers import Workers
from tieline.report.answer import Answer, Paragraph
from tieline.study.study import Call, Study

_MOST_EDITS_SHOWN = 5


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Outcome:
    capability: str
    arguments: dict[str, Any]  # as given, after validation
    result: Result
    cached: bool
    companions: list[Result]
    notices: list[str]

    def answer(self) -> Answer:
        answer = Answer()
        for result in (self.result, *self.companions):
            answer.extend(result.answer())
        answer.blocks += [Paragraph("note", printable(notice)) for notice in self.notices]
        return answer


@dataclass(frozen=True)
class Runner:
    study: Study = field(default_factory=Study)
    workers: Workers = field(default_factory=Workers)
    files: Files = field(default_factory=Files)

    def __post_init__(self) -> None:
        # Stored cases, edits and results can be read only once their types are registered.
        all_capabilities()

    def call(
        self, name: str, arguments: Mapping[str, Any], inputs: Iterable[bytes] = ()
    ) -> Outcome:
        """Run a capability. `inputs`, packed, stand in for the files that it would read."""
        capability = find_capability(name)
        validated = capability.validate(arguments)
        given = validated.model_dump(mode="json", exclude_unset=True)
        context = Context(self.study, self.workers, self.files, inputs)
        with self.study.database.transaction(self._report_waiting):
            started_at, start = timestamp(), time.perf_counter()
            state_before = self.study.states.head
            result = context.store(capability.function(context, **dict(validated)))
            companions = [context.store(companion) for companion in context.companions]
            cached = context.was_reused(result)
            call = Call(
                capability=name,
                arguments=given,
                defaults=defaults_of(validated),
                validation=result.validation,
                result_id=result.result_id,
                cached=cached,
                used_result_ids=list(context.used),
                input_digests=context.input_digests,
                state_before=state_before,
                state_after=self.study.states.head,
                versions=versions(),
                started_at=started_at,
                seconds=time.perf_counter() - start,
            )
            self.study.record("calls", call)
            notices = context.notices + _edits_in_force(context)
        return Outcome(name, given, result, cached, companions, notices)

    def _report_waiting(self) -> None:
        self.workers.progress("Waiting for the study", 0, None)


def defaults_of(arguments: BaseModel) -> dict[str, Any]:
    """The arguments that were left out, with the values that they took."""
    return arguments.model_dump(mode="json", exclude=arguments.model_fields_set)


def _edits_in_force(context: Context) -> list[str]:
    edits = context.edits(context.subject) if context.subject else []
    if not edits:
        return []
    earlier = len(edits) - _MOST_EDITS_SHOWN
    shown = ([f"{earlier} earlier"] if earlier > 0 else []) + edits[-_MOST_EDITS_SHOWN:]
    return [f"Edits in force: {'; '.join(shown)}."]
