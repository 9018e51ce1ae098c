"""The calls of one analyst's run, and what it saw of each."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from tieline.capabilities.result import Result
from tieline.common.packing import digest, pack, unpack
from tieline.common.table import Record, Table
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import Policy
from tieline.report.summary import Summary

Ending = Literal["done", "call_budget", "token_budget", "interrupted", "failed"]
Phase = Literal["inspect", "baseline", "probe", "encode", "validate"]
Observation = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Step:
    """One call. A call that was refused has the observation {"error": its cause}."""

    capability: str
    is_refused: bool
    stage_simulations: int
    data: np.ndarray  # the arguments and the observation, packed and compressed

    @classmethod
    def of(
        cls, capability: str, arguments: Mapping[str, Any], seen: Observation, stages: int
    ) -> Step:
        data = np.frombuffer(zlib.compress(pack((dict(arguments), seen)), 1), np.uint8)
        return cls(capability, "error" in seen, _stage_simulations(capability, seen, stages), data)

    def opened(self) -> tuple[dict[str, Any], Observation]:
        arguments, seen = unpack(list, zlib.decompress(self.data.tobytes()))
        return arguments, seen


def observation_of(result: Result) -> Observation:
    """A copy of a result as plain data, which refers to nothing that it was computed from."""
    seen: Observation = unpack(dict, pack(result))
    del seen["result_id"]
    return seen


def _stage_simulations(capability: str, seen: Observation, stages: int) -> int:
    if seen.get("status") != "solved":
        return 0
    if capability == "simulate_stage":
        return 1
    if capability == "simulate_all":
        return stages * len(seen["scenarios"])
    return len(seen["probes" if capability == "simulate_stage_batch" else "stages"])


class PhaseRow(Record):
    phase: Phase
    calls: int
    refused_calls: int
    stage_simulations: int


def say_phases(say: Summary, title: str = "") -> None:
    headers = {"phase": "Phase", "calls": "Calls", "refused_calls": "Refused"}
    say.table("phases", headers | {"stage_simulations": "Stage simulations"}, title=title)


@dataclass(frozen=True, eq=False)
class Work:
    """All that a run did, and the policy that it left."""

    case: HydroCase
    steps: list[Step]
    policy: Policy

    def calls(self) -> Iterator[tuple[Step, dict[str, Any], Observation]]:
        return ((step, *step.opened()) for step in self.steps)

    def phases(self) -> Iterator[Phase]:
        """Of each call. Whole scenarios are the baseline until cuts are set, and then validate."""
        has_cuts = False
        for step in self.steps:
            if step.capability.startswith("set_cuts"):
                has_cuts |= not step.is_refused
                yield "encode"
            elif step.capability.startswith("simulate_stage"):
                yield "probe"
            elif step.capability.startswith("simulate"):
                yield "validate" if has_cuts else "baseline"
            else:
                has_cuts &= step.is_refused or step.capability != "load_hydro_case"
                yield "inspect"

    def phase_table(self) -> Table[PhaseRow]:
        groups: dict[Phase, list[Step]] = {phase: [] for phase in get_args(Phase)}
        for phase, step in zip(self.phases(), self.steps, strict=True):
            groups[phase].append(step)
        rows = (
            PhaseRow(
                phase=phase,
                calls=len(steps),
                refused_calls=sum(step.is_refused for step in steps),
                stage_simulations=sum(step.stage_simulations for step in steps),
            )
            for phase, steps in groups.items()
        )
        return Table.from_rows(PhaseRow, rows)

    @property
    def stage_simulations(self) -> int:
        return sum(step.stage_simulations for step in self.steps)

    @property
    def policy_digest(self) -> str:
        """The same for the same cuts, in whatever order and however often they were given."""
        return digest(pack([np.unique(cuts + 0.0, axis=0) for cuts in self.policy.cuts]))[:16]


class AnalystTrajectory(Result):
    """Keeps a run in the study, for the audit."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    analyst: str
    run: int
    seed: int | None
    ended: Ending
    closing_words: str = Field(description="The analyst's own, or why it failed. Not checked.")
    work: Annotated[SkipJsonSchema[Work], Field(exclude=True)]

    def summarize(self, say: Summary) -> None:
        say.finding("The calls and observations of run {run} of {analyst}, for the audit.")
