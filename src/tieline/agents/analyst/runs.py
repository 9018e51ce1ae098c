"""One run of an analyst, from an empty state to a scored policy."""

import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from tieline.agents.analyst.scripted.analyst import Method, analyse
from tieline.agents.options import ModelFailure, ModelOptions
from tieline.capabilities.blind.references import (
    FRESH_SAMPLES,
    SDDP_SEEDS,
    FreshSamples,
    Marks,
    SddpSeeds,
    marks_of,
)
from tieline.capabilities.blind.session import RunEnded, Session
from tieline.capabilities.blind.trajectory import Ending, Work
from tieline.common.clock import Stopwatch
from tieline.common.workers import Progress
from tieline.hydro.case import HydroCase
from tieline.hydro.limits import MAX_ANALYST_RUNS
from tieline.study.study import ModelTurn

_MODEL_CALLS = 1000


class Design(BaseModel):
    """What can be chosen about an experiment."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    runs: Annotated[int, Field(ge=1, le=MAX_ANALYST_RUNS)] = 1
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0  # of the first run; each next one adds 1
    method: Method = "many-cuts"  # of the scripted analyst
    max_simulations: Annotated[int | None, Field(ge=1)] = None  # that many-cuts builds with
    batches: bool = False  # whether a model has the extended tools too
    max_calls: Annotated[int | None, Field(ge=1)] = None  # of each run
    max_tokens: Annotated[int, Field(ge=1)] = 2_000_000  # likewise, sent and received
    samples: FreshSamples = FRESH_SAMPLES
    sddp_seeds: SddpSeeds = SDDP_SEEDS


@dataclass(frozen=True)
class Oversight:
    """Links runs to the terminal that started them. A copy on a cluster has no such link."""

    interrupted: threading.Event = field(default_factory=threading.Event)
    progress: Progress | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Oversight, ()

    def check(self) -> None:
        if self.interrupted.is_set():
            raise RunEnded("interrupted")

    def before_call(self, budget: int | None, calls: int) -> None:
        self.check()
        if calls == budget:
            raise RunEnded("call_budget")
        if self.progress:
            self.progress("Calls of the analyst", calls, None)


@dataclass(frozen=True)
class Setup:
    case: HydroCase
    design: Design
    model: ModelOptions | None
    oversight: Oversight


@dataclass(frozen=True)
class Run:
    work: Work
    marks: Marks
    seed: int | None = None
    ended: Ending = "done"
    closing_words: str = ""
    seconds: float | None = None
    turns: list[ModelTurn] = field(default_factory=list)


def make_run(setup: Setup, seed: int) -> Run:
    case, design, oversight = setup.case, setup.design, setup.oversight
    budget = design.max_calls or (_MODEL_CALLS if setup.model else None)
    watch, session = Stopwatch(), Session(case, partial(oversight.before_call, budget))
    ended: Ending = "done"
    words, turns = "", list[ModelTurn]()
    try:
        if setup.model and budget:
            from tieline.agents.analyst.model import Assignment, ModelAnalyst

            task = Assignment(case.name, budget, design.max_tokens, design.batches, seed)
            words = ModelAnalyst(setup.model, task, session, oversight.check, turns).work()
        else:
            words = analyse(session.observe, case.name, seed, design.method, design.max_simulations)
    except RunEnded as end:
        ended = end.ending
    except ModelFailure as failure:
        ended, words = "failed", str(failure)
    seconds, work = watch.seconds, session.close()
    marks = marks_of(case, work.policy, design.samples)
    return Run(work, marks, seed, ended, words, seconds, turns)
