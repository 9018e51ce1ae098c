"""One stage as a linear program, in GWh and thousands of the currency.

    x:  storage at the end, release, and the net flow of each pair of linked areas
    y:  of an area       exports − imports − Σ efficiency × release
                         = must-run − demand + renewables + thermal blocks + deficit tiers
        of a reservoir   −storage − release = −available + spill − shortfall

The parameters are a draw with the opening storage added to its inflows, which gives what is
available, and then the past inflows that the cuts read. A shortfall exists only under a model
whose inflows can be negative.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tieline.common.arrays import Floats, Ints
from tieline.hydro.case import HydroCase
from tieline.numerics.lp.program import Affine, Matrix, Program, sorted_blocks

_SHORTFALL_MARKUP = 1.1


class Parts(NamedTuple):
    """Where each kind of block is, in a list of all blocks."""

    storage: slice
    release: slice
    flow: slice
    renewable: slice
    thermal: slice  # above must-run
    deficit: slice
    spill: slice
    shortfall: slice


class _Kind(NamedTuple):
    """The blocks of one kind. A number stands for all of them."""

    variable: Ints
    cost: ArrayLike
    size: ArrayLike
    size_rate: ArrayLike = 0.0
    size_parameter: ArrayLike = 0
    sign: ArrayLike = 1.0


@dataclass(frozen=True, eq=False)
class Stage:
    case: HydroCase
    index: int
    program: Program
    parts: Parts
    label: Ints  # where each of the program's blocks is in `parts`
    cost_per_mwh: Floats  # of each block, in the order of `parts`
    must_run_gwh: Floats
    area_rows: slice  # of the program's variables
    water_rows: slice

    def cut_units(self, width: int) -> Floats:
        """What turns the terms of the program's cuts into currency, and currency per MWh."""
        return np.multiply([1000.0] + [1.0] * (width - 1), self.program.price_scale)


def shortfall_penalty_per_mwh(case: HydroCase) -> float:
    """More than water can be worth, so that the shortfall meets only a negative inflow."""
    prices = np.append(case.tiers.cost_per_mwh, case.thermals.cost_per_mwh).max(initial=1.0)
    worth = prices * case.reservoirs.efficiency.max(), case.reservoirs.final_value_per_mwh.max()
    return _SHORTFALL_MARKUP * float(max(worth))


class StageBuilder:
    """Works out once what all stages of a case share."""

    def __init__(self, case: HydroCase, with_shortfall: bool = False) -> None:
        self.case = case
        links, table = case.links, case.uncertainty
        reservoirs, areas = len(case.reservoirs.name), len(case.areas.name)
        ends = np.sort(np.column_stack([links.from_area, links.to_area]), axis=1)
        self._pairs, self._pair_of_link = np.unique(ends, axis=0, return_inverse=True)
        self._storage = np.arange(reservoirs)
        self._columns = 2 * reservoirs + len(self._pairs)
        self._area = self._columns + np.arange(areas)
        self._water = self._columns + areas + self._storage
        self._shortfall = self._water[: reservoirs * with_shortfall]
        self._penalty = shortfall_penalty_per_mwh(case)
        # Each area's column in a draw, or 0 where its profile holds.
        self._demand_column, self._renewable_column = np.zeros((2, areas), np.int64)
        drawn = reservoirs + np.arange(len(table.demand_areas) + len(table.renewable_areas))
        self._demand_column[table.demand_areas] = drawn[: len(table.demand_areas)]
        self._renewable_column[table.renewable_areas] = drawn[len(table.demand_areas) :]
        self._peak_mw = max(1e-3, self._peak_demand_mw())
        prices = np.append(case.tiers.cost_per_mwh, case.thermals.cost_per_mwh[0])
        self._price_scale = float(np.median(prices[prices > 0])) if (prices > 0).any() else 1.0

    def _peak_demand_mw(self) -> float:
        table = self.case.uncertainty
        peak = table.values.max(axis=0)
        np.maximum.at(peak, table.first_stage_columns, table.first_stage_values)
        by_profile = self.case.areas.demand_mw.max(axis=0)
        return float(np.where(self._demand_column > 0, peak[self._demand_column], by_profile).sum())

    def build(self, index: int) -> Stage:
        case, row = self.case, self.case.profile_row(index)
        gwh_per_mw = case.hours(index) / 1000
        must_run = case.thermals.min_mw[row] * gwh_per_mw
        demand = self._by_area(case.areas.demand_mw[row], self._demand_column, gwh_per_mw)
        kinds = self._kinds(row, gwh_per_mw, demand)
        variable, cost, size, rate, parameter, sign = (
            np.concatenate([np.broadcast_to(kind[field], kind.variable.shape) for kind in kinds])
            for field in range(len(_Kind._fields))
        )
        blocks, label = sorted_blocks(variable, sign, cost, Affine(size, rate, parameter))
        program = Program(
            columns=self._columns,
            states=len(self._storage),
            matrix=self._matrix(case.reservoirs.efficiency[row]),
            offset=self._offset(demand, must_run),
            blocks=blocks,
            constant=float(must_run @ case.thermals.cost_per_mwh[row]),
            weight=case.discount * self._price_scale,
            amount_scale=self._peak_mw * gwh_per_mw,
            price_scale=self._price_scale,
        )
        ends = np.cumsum([0] + [len(kind.variable) for kind in kinds]).tolist()
        parts = Parts(*map(slice, ends[:-1], ends[1:], strict=True))
        rows = slice(self._columns, self._water[0]), slice(self._water[0], None)
        return Stage(case, index, program, parts, label, cost, must_run, *rows)

    @staticmethod
    def _by_area(profile_mw: Floats, column: Ints, gwh_per_mw: float) -> Affine:
        rate = np.where(column > 0, gwh_per_mw, 0.0)
        return Affine(profile_mw * (gwh_per_mw - rate), rate, column)

    def _kinds(self, row: int, gwh_per_mw: float, demand: Affine) -> list[_Kind]:
        """In the order of `Parts`."""
        case, count = self.case, len(self._storage)
        reservoirs, thermals, links, tiers = case.reservoirs, case.thermals, case.links, case.tiers

        def gwh(limit_mw: Floats) -> Floats:
            # No plan needs more than the whole demand, and a huge limit would cost precision.
            return np.minimum(limit_mw, 2 * self._peak_mw) * gwh_per_mw

        renewable = self._by_area(case.areas.renewable_mw[row], self._renewable_column, gwh_per_mw)
        share = tiers.share / np.bincount(tiers.area, tiers.share).clip(1e-9)[tiers.area]
        return [
            _Kind(self._storage, 0.0, reservoirs.capacity_gwh),
            _Kind(
                count + self._storage, 0.0, gwh(reservoirs.max_mw[row]) / reservoirs.efficiency[row]
            ),
            _Kind(
                2 * count + self._pair_of_link,
                links.cost_per_mwh[row],
                gwh(links.max_mw[row]),
                sign=np.where(links.from_area < links.to_area, 1.0, -1.0),
            ),
            _Kind(self._area, 0.0, *renewable),
            _Kind(
                self._area[thermals.area],
                thermals.cost_per_mwh[row],
                gwh(thermals.max_mw[row] - thermals.min_mw[row]),
            ),
            _Kind(
                self._area[tiers.area],
                tiers.cost_per_mwh,
                share * demand.base[tiers.area],
                share * demand.rate[tiers.area],
                demand.parameter[tiers.area],
            ),
            _Kind(self._water, reservoirs.spill_cost_per_mwh, np.inf),
            _Kind(self._shortfall, self._penalty, np.inf, sign=-1.0),
        ]

    def _matrix(self, efficiency: Floats) -> Matrix:
        release = len(self._storage) + self._storage
        flow = 2 * len(release) + np.arange(len(self._pairs))
        entries = [
            (self._area[self._pairs[:, 0]], flow, np.ones(len(flow))),
            (self._area[self._pairs[:, 1]], flow, -np.ones(len(flow))),
            (self._area[self.case.reservoirs.area], release, -efficiency),
            (self._water, release, -np.ones(len(release))),
            (self._water, self._storage, -np.ones(len(release))),
        ]
        return Matrix(*map(np.concatenate, zip(*entries, strict=True)))

    def _offset(self, demand: Affine, must_run_gwh: Floats) -> Affine:
        offset = Affine.fixed(np.zeros(self._water[-1] + 1))
        must_run = np.bincount(self.case.thermals.area, must_run_gwh, len(self._area))
        offset.base[self._area] = must_run - demand.base
        offset.rate[self._area], offset.parameter[self._area] = -demand.rate, demand.parameter
        offset.rate[self._water], offset.parameter[self._water] = -1.0, self._storage
        return offset


def final_cut(case: HydroCase, width: int) -> Floats:
    """The final value as the one cut of the last stage, which is not discounted again."""
    cut = np.zeros((1, width))
    cut[0, 1 : 1 + len(case.reservoirs.name)] = -case.reservoirs.final_value_per_mwh / case.discount
    return cut


def stage_parameters(
    draws: Floats, storage_gwh: Floats, past_inflows_gwh: Floats, lags: int
) -> Floats:
    """One row for each draw. The past inflows go by lag and then reservoir, the latest first."""
    reservoirs, values = storage_gwh.shape[-1], draws.shape[1]
    parameters = np.empty((len(draws), values + lags * reservoirs))
    parameters[:, :values] = draws
    parameters[:, :reservoirs] += storage_gwh
    if lags:
        parameters[:, values : values + reservoirs] = draws[:, :reservoirs]
        parameters[:, values + reservoirs :] = past_inflows_gwh[..., : (lags - 1) * reservoirs]
    return parameters
