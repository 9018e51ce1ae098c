"""What counts as a violation after an outage, and how the system is taken to respond."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.grid.network import Network

Rating = Literal["a", "b", "c"]
Balance = Literal["generators", "slack"]


class Criteria(BaseModel):
    """The limits that hold after an outage, and the assumptions under which it is solved."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rating: Rating = Field("b", description="The branch rating; A stands in where it is missing.")
    max_loading_percent: float = Field(
        100.0, gt=0, description="The loading allowed, of that rating."
    )
    min_voltage_pu: float | None = Field(
        None, gt=0, lt=2, description="The lowest voltage allowed; by default each bus's own."
    )
    max_voltage_pu: float | None = Field(
        None, gt=0, lt=2, description="The highest voltage allowed; by default each bus's own."
    )
    max_voltage_step_pu: float | None = Field(
        None, gt=0, lt=1, description="The largest change of a bus's voltage; by default any."
    )
    q_limits: bool = Field(True, description="Whether generators keep to their reactive limits.")
    balance: Balance = Field(
        "generators", description="Who makes up lost power: all generators, or the reference bus."
    )
    loading_tolerance_percent: float = Field(
        0.1, ge=0, description="A loading must pass its limit by more than this to count."
    )
    voltage_tolerance_pu: float = Field(
        0.001, ge=0, description="A voltage must pass its limit by more than this to count."
    )
    marginal_loading_percent: float = Field(
        1.0, ge=0, description="An overload of at most this much is marginal."
    )
    marginal_voltage_pu: float = Field(
        0.005, ge=0, description="A voltage violation of at most this much is marginal."
    )
    severe_loading_percent: float = Field(
        110.0, gt=0, description="Loading past this weighs more in the ranking."
    )

    @model_validator(mode="after")
    def _band_is_open(self) -> Self:
        if (self.min_voltage_pu or 0) >= (self.max_voltage_pu or np.inf):
            raise ValueError("the lowest voltage allowed must be below the highest")
        return self

    def changed(self, values: dict[str, Any]) -> Criteria:
        try:
            return Criteria(**self.model_dump() | values)
        except ValidationError as error:
            raise InputError(
                f"These criteria cannot be used: {error.errors()[0]['msg']}."
            ) from None

    def ratings_pu(self, network: Network) -> Floats:
        branches = network.branches
        chosen_pu: Floats = getattr(branches, f"rate_{self.rating}_pu")
        return np.where(np.isfinite(chosen_pu), chosen_pu, branches.rate_a_pu)

    def voltage_band_pu(self, network: Network) -> tuple[Floats, Floats]:
        """Star points have none."""
        buses = network.buses
        return (
            np.where(buses.is_star_point, 0, self.min_voltage_pu or buses.vm_min_pu),
            np.where(buses.is_star_point, np.inf, self.max_voltage_pu or buses.vm_max_pu),
        )


# The limits of normal operation, for a state with nothing out.
NORMAL = Criteria(rating="a")
