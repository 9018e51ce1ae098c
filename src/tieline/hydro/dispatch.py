"""The plans of one stage, read from the values of its program."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.hydro.case import sum_by
from tieline.hydro.stage import Stage

_NEGLIGIBLE = 1e-8  # of the system's demand


@dataclass(frozen=True, eq=False)
class Dispatch:
    """Every array has a row for each probe, and then a column for each element."""

    stage: Stage
    draws: Floats
    amounts: Floats  # of the blocks, in GWh and the order of `Parts`
    price: Floats  # of the program's variables

    @cached_property
    def cost(self) -> Floats:
        """What the stage itself spends, in the case's currency: no cuts, and no discount."""
        blocks: Floats = np.einsum("pb,b->p", self.amounts, self.stage.cost_per_mwh)
        return 1000 * (blocks + self.stage.program.constant)

    def block_cost(self, part: slice) -> Floats:
        return 1000 * self.amounts[:, part] * self.stage.cost_per_mwh[part]

    @property
    def inflow_gwh(self) -> Floats:
        return self.draws[:, : self.stage.program.states]

    @property
    def storage_gwh(self) -> Floats:
        """At the end of the stage."""
        return self.amounts[:, self.stage.parts.storage]

    @property
    def generation_gwh(self) -> Floats:
        case = self.stage.case
        efficiency: Floats = case.reservoirs.efficiency[case.profile_row(self.stage.index)]
        return self.amounts[:, self.stage.parts.release] * efficiency

    @property
    def spill_gwh(self) -> Floats:
        return self.amounts[:, self.stage.parts.spill]

    @property
    def shortfall_gwh(self) -> Floats:
        shortfall = self.amounts[:, self.stage.parts.shortfall]
        return shortfall if shortfall.size else np.zeros(self.storage_gwh.shape)

    @property
    def water_value_per_mwh(self) -> Floats:
        return 0.0 - self.price[:, self.stage.water_rows]

    @property
    def demand_gwh(self) -> Floats:
        case, index = self.stage.case, self.stage.index
        return case.demand_mw(index, self.draws) * case.hours(index) / 1000

    @property
    def renewable_gwh(self) -> Floats:
        return self.amounts[:, self.stage.parts.renewable]

    @property
    def deficit_gwh(self) -> Floats:
        return self._by_area(self.amounts[:, self.stage.parts.deficit])

    @property
    def deficit_cost(self) -> Floats:
        return self._by_area(self.block_cost(self.stage.parts.deficit))

    def _by_area(self, by_tier: Floats) -> Floats:
        return sum_by(by_tier, self.stage.case.tiers.area, len(self.stage.case.areas.name))

    @property
    def marginal_cost_per_mwh(self) -> Floats:
        return self.price[:, self.stage.area_rows] + 0.0

    @property
    def thermal_gwh(self) -> Floats:
        return self.amounts[:, self.stage.parts.thermal] + self.stage.must_run_gwh

    @property
    def thermal_cost(self) -> Floats:
        return 1000 * self.thermal_gwh * self.stage.cost_per_mwh[self.stage.parts.thermal]

    @property
    def flow_gwh(self) -> Floats:
        return self.amounts[:, self.stage.parts.flow]

    @property
    def has_deficit(self) -> Bools:
        return self._any(self.amounts[:, self.stage.parts.deficit])

    @property
    def has_emergency(self) -> Bools:
        return self._any(self.thermal_gwh[:, self.stage.case.thermals.emergency])

    def _any(self, energy_gwh: Floats) -> Bools:
        return np.asarray((energy_gwh > _NEGLIGIBLE * self.stage.program.amount_scale).any(axis=1))
