"""A policy as a versioned JSON file that knows the case it was made for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.common.packing import digest, pack
from tieline.common.spreadsheet import read_text
from tieline.hydro.case import HydroCase, InflowModelName
from tieline.hydro.inflows import MAX_LAGS
from tieline.hydro.limits import (
    MAX_CUT_TERM,
    MAX_CUTS_PER_STAGE,
    MAX_ITERATIONS,
    MAX_POLICY_BYTES,
    MAX_STAGES,
)
from tieline.hydro.options import CvarShare, CvarWeight, Seed
from tieline.hydro.policy import Policy, Training
from tieline.hydro.risk import Risk

_Number = Annotated[float, Field(ge=-MAX_CUT_TERM, le=MAX_CUT_TERM)]
_Rows = Annotated[list[list[_Number]], Field(max_length=MAX_CUTS_PER_STAGE, fail_fast=True)]
_ByStage = Annotated[list[_Rows], Field(min_length=1, max_length=MAX_STAGES, fail_fast=True)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Origin(_Part):
    name: str
    start: str
    reservoirs: list[str] = Field(min_length=1)
    capacities_gwh: list[float]
    digest: str  # of all that the cuts depend on


class _TrainingPart(_Part):
    inflows: InflowModelName
    cvar_weight: CvarWeight
    cvar_share: CvarShare
    seed: Seed
    cut_selection: bool
    bounds: list[_Number] = Field(min_length=1, max_length=MAX_ITERATIONS)
    points: _ByStage


class _File(_Part):
    format: Literal["tieline-policy"]
    version: Literal[1]
    case: Origin
    stages: int = Field(ge=1)
    lags: int = Field(ge=0, le=MAX_LAGS)
    cuts: _ByStage
    training: _TrainingPart | None = None


@dataclass(frozen=True, eq=False)
class SavedPolicy:
    origin: Origin
    policy: Policy

    def is_for(self, case: HydroCase) -> bool:
        """Whether the case has the very data that the policy was made with."""
        return self.origin.digest == origin_of(case).digest


def origin_of(case: HydroCase) -> Origin:
    table = replace(case.uncertainty, model="independent")
    data = replace(case, name="", edition="", stages=0, uncertainty=table)
    return Origin(
        name=case.name,
        start=case.date(0),
        reservoirs=case.reservoirs.name.tolist(),
        capacities_gwh=case.reservoirs.capacity_gwh.tolist(),
        digest=digest(pack(data)),
    )


def write_policy(path: Path, saved: SavedPolicy) -> None:
    policy, training = saved.policy, saved.policy.training
    document = _File(
        format="tieline-policy",
        version=1,
        case=saved.origin,
        stages=policy.stages,
        lags=(policy.cuts[0].shape[1] - 1) // len(saved.origin.reservoirs) - 1,
        cuts=[terms.tolist() for terms in policy.cuts],
        training=None
        if training is None
        else _TrainingPart(
            inflows=training.inflows,
            cvar_weight=training.risk.weight,
            cvar_share=training.risk.share,
            seed=training.seed,
            cut_selection=training.cut_selection,
            bounds=training.bounds.tolist(),
            points=[points.tolist() for points in training.points],
        ),
    )
    path.write_text(document.model_dump_json(), encoding="utf-8")


def read_policy(path: Path, case: HydroCase) -> SavedPolicy:
    """Read a policy, and refuse one for other reservoirs or other months than the case's."""
    try:
        document = _File.model_validate_json(read_text(path, MAX_POLICY_BYTES))
        saved = SavedPolicy(document.case, _policy(document))
    except ValidationError as error:
        fault = min(
            error.errors(), key=lambda each: each["loc"][:1] not in [("format",), ("version",)]
        )
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(
            f"{path} is not a policy that this version of tieline reads ({place}: {fault['msg']}). "
            "Make one with `tieline hydro sddp CASE --save FILE`."
        ) from None
    except _DamagedError as error:
        raise InputError(f"{path} is damaged: {error}. Train and save the policy again.") from None
    own = origin_of(case)
    for key in ("reservoirs", "capacities_gwh", "start"):
        if (theirs := getattr(saved.origin, key)) != (ours := getattr(own, key)):
            raise InputError(
                f"{path} is a policy for another case, {saved.origin.name}: its {key} "
                f"{theirs!s:.200} differ from {ours!s:.200} in {case.name}. Train one anew."
            )
    return saved


class _DamagedError(Exception):
    pass


def _policy(document: _File) -> Policy:
    states, given = len(document.case.reservoirs) * (1 + document.lags), document.training
    if len(document.cuts) < document.stages or (len(document.cuts) - document.stages) % 12:
        raise _DamagedError(f"it has cuts for {len(document.cuts)} of {document.stages} stages")
    if document.cuts[-1]:
        raise _DamagedError("its last stage has cuts")
    cuts = _arrays(document.cuts, 1 + states)
    if given is None:
        return Policy(document.stages, cuts)
    if list(map(bool, given.points)) != list(map(bool, document.cuts)):
        raise _DamagedError("its cuts and the points of its training do not match")
    risk, bounds = Risk(given.cvar_weight, given.cvar_share), np.array(given.bounds)
    points = _arrays(given.points, states)
    training = Training(given.inflows, risk, given.seed, given.cut_selection, bounds, points)
    return Policy(document.stages, cuts, training)


def _arrays(by_stage: list[list[list[float]]], width: int) -> tuple[Floats, ...]:
    for stage, rows in enumerate(by_stage, 1):
        if any(len(row) != width for row in rows):
            raise _DamagedError(f"a row of stage {stage} does not have {width} numbers")
    return tuple(np.array(rows).reshape(-1, width) for rows in by_stage)
