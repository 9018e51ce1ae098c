"""Replaying an analyst's run, and telling what it tried."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from pydantic_core import to_json

from tieline.capabilities.blind.experiment import AnalystExperiment
from tieline.capabilities.blind.session import Session, as_lists
from tieline.capabilities.blind.state import cut_count
from tieline.capabilities.blind.trajectory import (
    AnalystTrajectory,
    Observation,
    PhaseRow,
    Work,
    say_phases,
)
from tieline.capabilities.context import Context
from tieline.capabilities.differences import differences
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.common.text import printable
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import Policy
from tieline.report.summary import Summary

_MOST_REVISIONS_SHOWN = 20
_MOST_RESERVOIRS_SHOWN = 6


class RevisionRow(Record):
    revision: int
    last_call: int
    cuts: int
    mean_cost: float | None = Field(description="As simulate_all showed it, if it was called.")


class TriedValueRow(Record):
    revision: int
    reservoir: str
    mean_value_per_mwh: float = Field(description="Over the stages that take cuts.")
    lowest_value_per_mwh: float
    highest_value_per_mwh: float


class StageValueRow(Record):
    revision: int
    stage: int
    reservoir: str
    value_per_mwh: float


class AnalystAudit(Result):
    """A revision is a change of cuts that was then validated, or that the run ended with.

    Water values are those of the highest cut when all reservoirs are half full.
    """

    status: Literal["same", "different"] = Field(description="What replaying the calls gave.")
    same_policy: bool
    different_calls: list[int] = Field(description="Whose observations differ, from 1.")
    analyst: str
    run: int
    case_name: str
    currency: str
    reservoirs: list[str]
    call_count: int
    closing_words: str = Field(description="The analyst's own, or why it failed. Not checked.")
    phases: Table[PhaseRow]
    revisions: Table[RevisionRow]
    tried_values: Table[TriedValueRow]
    stage_values: Table[StageValueRow]

    @property
    def has_no_solution(self) -> bool:
        return self.status == "different"

    def summarize(self, say: Summary) -> None:
        policy = "the same policy" if self.same_policy else "another policy"
        say.finding(
            f"Run {{run}} of {{analyst}} on {{case_name}}: its {{call_count}} calls replay to "
            f"{policy}. Calls whose observations differ: {{different_calls}}."
        )
        say_phases(say)
        self._say_revisions(say)
        if self.closing_words:
            say.text("It ended with these words, which were not checked: {closing_words}")

    def _say_revisions(self, say: Summary) -> None:
        count, width = len(self.revisions), len(self.reservoirs)
        shown = np.unique(np.linspace(0, count - 1, min(count, _MOST_REVISIONS_SHOWN)).astype(int))
        names = self.reservoirs[:_MOST_RESERVOIRS_SHOWN]
        rows = (
            [f"{{revisions[{row}].{name}:bare}}" for name in RevisionRow.model_fields]
            + [
                f"{{tried_values[{row * width + k}].mean_value_per_mwh:bare}}"
                for k in range(len(names))
            ]
            for row in shown
        )
        headers = ["Revision", "Last call", "Cuts", "Mean cost", *map(printable, names)]
        title = "Water values tried, in {currency} per MWh: half full, as the mean of the stages"
        say.cells(headers, rows, title)
        if count:
            say.note("--json has the values of every revision, stage and reservoir.")
        else:
            say.text("It set no cuts, so its policy is the myopic one.")


@capability("hydro", changes=True)
def audit_analyst_run(
    context: Context,
    run: Annotated[int | None, Field(ge=1, description="Default: the best.")] = None,
    result_id: Annotated[str | None, Field(description="An experiment; default: the last.")] = None,
    log_path: Annotated[
        str | None, Field(description="Also write each call and observation here, as JSON lines.")
    ] = None,
) -> AnalystAudit:
    """Replay a run of a blind analyst, and sum it up by phase with the water values it tried."""
    trajectory = _find_run(context, run, result_id)
    work, case = trajectory.work, trajectory.work.case
    session, revisions, different = Session(case), _Revisions(case), []
    calls = zip(work.phases(), work.calls(), strict=True)
    for number, (phase, (step, arguments, seen)) in enumerate(calls, 1):
        context.workers.progress("Replaying", number, len(work.steps))
        if any(differences(seen, _observe(session, step.capability, arguments))):
            different.append(number)
        clears_cuts = step.capability == "load_hydro_case" and revisions.found
        if (phase == "encode" or clears_cuts) and not step.is_refused:
            revisions.change(number, session.policy)
        elif phase == "validate":
            revisions.validate(seen.get("mean_cost"))
    same_policy = session.close().policy_digest == work.policy_digest
    if log_path:
        context.write(log_path, lambda path: _write_log(path, work))
    return AnalystAudit(
        status="same" if same_policy and not different else "different",
        same_policy=same_policy,
        different_calls=different,
        analyst=trajectory.analyst,
        run=trajectory.run,
        case_name=case.name,
        currency=case.currency,
        reservoirs=case.reservoirs.name.tolist(),
        call_count=len(work.steps),
        closing_words=trajectory.closing_words,
        phases=work.phase_table(),
        **revisions.tables(),
    )


def _find_run(context: Context, run: int | None, result_id: str | None) -> AnalystTrajectory:
    kind = AnalystExperiment.__name__
    stored = [each.result_id for each in context.study.results() if each.kind == kind]
    if not (result_id or stored):
        raise InputError(
            "The study holds no experiment. Run `tieline hydro analyst` with the same --study."
        )
    experiment = context.result(result_id or stored[-1], AnalystExperiment)
    runs = list(experiment.runs["trajectory_result_id"]) if experiment.runs else []
    if (number := run or experiment.best_run or 1) > len(runs):
        raise InputError(f"{experiment.result_id} has no run {number}: it made {len(runs)}.")
    return context.result(runs[number - 1], AnalystTrajectory)


def _observe(session: Session, name: str, arguments: dict[str, Any]) -> Observation:
    try:
        return session.observe(name, **arguments)
    except InputError as error:
        return {"error": str(error)}


def _write_log(path: Path, work: Work) -> None:
    with path.open("wb") as stream:
        for phase, (step, arguments, seen) in zip(work.phases(), work.calls(), strict=True):
            plain = {name: v.rows() if isinstance(v, Table) else v for name, v in seen.items()}
            call = {"phase": phase, "capability": step.capability, "arguments": as_lists(arguments)}
            stream.write(to_json(call | {"observation": plain}, inf_nan_mode="strings") + b"\n")


@dataclass
class _Revision:
    last_call: int
    policy: Policy
    is_validated: bool = False
    mean_cost: float | None = None


@dataclass
class _Revisions:
    case: HydroCase
    found: list[_Revision] = field(default_factory=list)

    def change(self, call: int, policy: Policy) -> None:
        if self.found and not self.found[-1].is_validated:
            self.found.pop()
        self.found.append(_Revision(call, policy))

    def validate(self, mean_cost: float | None) -> None:
        self.found[-1].is_validated = True
        if mean_cost is not None:
            self.found[-1].mean_cost = mean_cost

    def tables(self) -> dict[str, Any]:
        names, stages = self.case.reservoirs.name, max(1, self.case.stages - 1)
        values = np.array([[self._values(c) for c in r.policy.cuts[:stages]] for r in self.found])
        values = values.reshape(len(self.found), stages, len(names))
        revision, stage, reservoir = np.indices(values.shape)
        return {
            "revisions": Table(
                revision=np.arange(1, len(self.found) + 1),
                last_call=np.array([each.last_call for each in self.found], np.int64),
                cuts=np.array([cut_count(each.policy) for each in self.found], np.int64),
                mean_cost=np.array([each.mean_cost for each in self.found], float),
            ),
            "tried_values": Table(
                revision=revision[:, 0].ravel() + 1,
                reservoir=names[reservoir[:, 0].ravel()],
                mean_value_per_mwh=values.mean(axis=1).ravel(),
                lowest_value_per_mwh=values.min(axis=1).ravel(),
                highest_value_per_mwh=values.max(axis=1).ravel(),
            ),
            "stage_values": Table(
                revision=revision.ravel() + 1,
                stage=stage.ravel() + 1,
                reservoir=names[reservoir.ravel()],
                value_per_mwh=values.ravel(),
            ),
        }

    def _values(self, cuts: Floats) -> Floats:
        half_mwh = 500 * self.case.reservoirs.capacity_gwh
        if not len(cuts):
            return np.zeros(len(half_mwh))
        highest: Floats = cuts[np.argmax(cuts[:, 0] + cuts[:, 1:] @ half_mwh), 1:]
        return 0.0 - self.case.discount * highest
