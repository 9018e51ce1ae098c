"""The keys of a case's TOML file, each with its range and default."""

import re
from datetime import date
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from tieline.hydro.case import InflowModelName
from tieline.hydro.limits import MAX_ELEMENTS, MAX_MAGNITUDE, MAX_NODES, MAX_STAGES


class Profile(NamedTuple):
    values: list[float]
    by_stage: bool = False  # otherwise 12 months, from January


def _profile(low: float, low_is_allowed: bool = True) -> PlainValidator:
    def check(given: Any) -> Profile:
        match given:
            case {"by_month": list(values), **others} if not others:
                if len(values) != 12:
                    raise ValueError(f"by_month needs 12 values from January, not {len(values)}")
                profile = Profile(values)
            case {"by_stage": list(values), **others} if not others:
                profile = Profile(values, by_stage=True)
            case list() | dict():
                keys = f", not {', '.join(given)}" if isinstance(given, dict) else ""
                raise ValueError(
                    f"write a number, {{ by_month = [...] }} or {{ by_stage = [...] }}{keys}"
                )
            case _:
                profile = Profile([given] * 12)
        for value in profile.values:
            if type(value) not in (int, float) or not abs(value) <= MAX_MAGNITUDE:
                raise ValueError(f"{value!r} must be a plain number, up to {MAX_MAGNITUDE:g}")
            if value < low or (value == low and not low_is_allowed):
                raise ValueError(f"{value} must be {'at least' if low_is_allowed else 'over'} 0")
        return profile

    return PlainValidator(check)


def _year_and_month(given: Any) -> tuple[int, int]:
    text = f"{given:%Y-%m}" if isinstance(given, date) else str(given).strip()
    found = re.fullmatch(r"([1-8]\d{3})[-/](0?[1-9]|1[0-2])(?:[-/]0?1)?", text)
    if not found:
        raise ValueError(f'write the year and the month, as in "2025-01", not {text!r}')
    return int(found[1]), int(found[2])


def _dotted_keys(given: Any) -> Any:
    """Without quotes, TOML reads Lake.inflow_gwh as a table within a table."""
    if not isinstance(given, dict):
        return given
    flat: dict[str, Any] = {}
    for name, value in given.items():
        inner = value if isinstance(value, dict) else None
        flat |= {f"{name}.{key}": inner[key] for key in inner} if inner else {name: value}
    return flat


Name = Annotated[str, Field(min_length=1, max_length=200)]
Amount = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]
Amounts = Annotated[Profile, _profile(0)]
_NONE = Profile([0.0] * 12)


class _Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, str_strip_whitespace=True
    )


class TierEntry(_Entry):
    share: Annotated[float, Field(ge=0, le=1)]
    cost_per_mwh: Amount


class AreaEntry(_Entry):
    name: Name
    demand_mw: Amounts = _NONE
    renewable_mw: Amounts = _NONE
    deficit: Annotated[list[TierEntry], Field(max_length=100)] = []


class ReservoirEntry(_Entry):
    name: Name
    area: Name
    capacity_gwh: Amount
    initial_gwh: Amount
    max_mw: Amounts
    efficiency: Annotated[Profile, _profile(0, low_is_allowed=False)] = Profile([1.0] * 12)
    spill_cost_per_mwh: Amount = 0.0
    final_value_per_mwh: Amount = 0.0


class ThermalEntry(_Entry):
    name: Name
    area: Name
    max_mw: Amounts
    min_mw: Amounts = _NONE
    cost_per_mwh: Annotated[Profile, _profile(-MAX_MAGNITUDE)]
    emergency: bool = False


class LinkEntry(_Entry):
    from_area: Name = Field(alias="from")
    to_area: Name = Field(alias="to")
    max_mw: Amounts
    cost_per_mwh: Amounts = _NONE


class UncertaintyEntry(_Entry):
    file: Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
    model: InflowModelName = "independent"
    first_stage: Annotated[dict[str, Amount], BeforeValidator(_dotted_keys)] = {}


class CaseFile(_Entry):
    name: Name
    currency: Annotated[str, Field(max_length=20)]
    start: Annotated[tuple[int, int], PlainValidator(_year_and_month)]
    stages: Annotated[int, Field(ge=1, le=MAX_STAGES)]
    stage_hours: Annotated[float, Field(gt=0, le=100_000)] | None = None
    discount: Annotated[float, Field(gt=0, le=1)] = 1.0
    area: Annotated[list[AreaEntry], Field(min_length=1, max_length=MAX_NODES)]
    reservoir: Annotated[list[ReservoirEntry], Field(min_length=1, max_length=MAX_NODES)]
    thermal: Annotated[list[ThermalEntry], Field(max_length=MAX_ELEMENTS)] = []
    link: Annotated[list[LinkEntry], Field(max_length=MAX_ELEMENTS)] = []
    uncertainty: UncertaintyEntry
