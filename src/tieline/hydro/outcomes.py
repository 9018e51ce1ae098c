"""What simulations give, as plain data."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Floats, Ints


class InfeasibleStageError(Exception):
    """A stage has no feasible plan. `stage` counts from 1."""

    def __init__(self, message: str, stage: int, area: str) -> None:
        super().__init__(message, stage, area)
        self.message, self.stage, self.area = message, stage, area

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False)
class Operation:
    """What was done on each path in each stage: paths × stages × elements."""

    inflow_gwh: Floats  # by reservoir
    storage_gwh: Floats  # at the end of the stage
    generation_gwh: Floats
    spill_gwh: Floats
    shortfall_gwh: Floats  # made up for a negative inflow, at a penalty
    water_value_per_mwh: Floats  # of one more MWh of inflow
    demand_gwh: Floats  # by area
    renewable_gwh: Floats  # used
    deficit_gwh: Floats
    marginal_cost_per_mwh: Floats
    thermal_gwh: Floats  # by thermal block
    flow_gwh: Floats  # by link


@dataclass(frozen=True, eq=False)
class Simulation:
    """A policy on a set of paths. All but the last two fields have one entry for each path."""

    scenario: Ints
    cost: Floats  # discounted, less the final value of the water
    deficit_stages: Ints
    emergency_stages: Ints
    deficit_gwh: Floats
    shortfall_gwh: Floats
    final_storage_gwh: Floats  # of all reservoirs
    stage_cost: Floats  # the paths in `operation` × stages, not discounted
    operation: Operation | None  # of the first paths, as many as were asked for

    @property
    def mean_cost(self) -> float:
        return float(self.cost.mean())

    @property
    def std_cost(self) -> float:
        """The sample standard deviation, and zero for a single path."""
        return float(self.cost.std(ddof=1)) if len(self.cost) > 1 else 0.0

    @property
    def margin(self) -> float:
        """Half the width of the 95% confidence interval of the mean of sampled paths."""
        return float(1.96 * self.std_cost / np.sqrt(len(self.cost)))
