"""The limits of an optimal power flow as tables: those that bind, the margins, and remedies."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from tieline.common.arrays import Floats, Ints
from tieline.common.table import Record, Table
from tieline.grid.check import LIMIT_TOLERANCE_PU, Limit, LimitKind, element_names, limits_at
from tieline.grid.network import Network
from tieline.grid.opf.result import Optimum, Remedy

# Below both, a limit's worth cannot be told from the solver's tolerance.
_LEAST_WORTH_PER_HOUR, _LEAST_WORTH_SHARE = 5e-3, 5e-8

Element = Annotated[str, Field(description="The element that has the limit.")]
Unit = Annotated[str, Field(description="Of this row's figures: MVA, MW, Mvar, pu or deg.")]


class BindingLimitRow(Record):
    name: Element
    limit: LimitKind
    setting: float
    unit: Unit
    worth_per_hour: float = Field(description="The saving from relaxing it, at the margin.")
    relaxed_by: str = Field(description="The step that the worth is for, such as 1 MVA.")


class MarginRow(Record):
    limit: LimitKind
    name: Element
    setting: float
    margin: float = Field(description="The least among the limits of this kind.")
    unit: Unit
    reached: int = Field(description="How many limits of this kind have no margin left.")


class ShedRow(Record):
    bus: int
    shed_mw: float
    shed_mvar: float
    load_mw: float


class RelaxedLimitRow(Record):
    name: Element
    limit: LimitKind
    setting: float
    needed: float
    unit: Unit


class RemedyTables(Record):
    """Changes that together make the case feasible, the largest first."""

    shed_mw: float
    load_shed: Table[ShedRow]
    limits: Table[RelaxedLimitRow]


class _Scale(NamedTuple):
    unit: str
    per_pu: float
    step: float


def _scale(network: Network, kind: LimitKind) -> _Scale:
    if kind.startswith("voltage"):
        return _Scale("pu", 1, 0.01)
    if kind.startswith("angle"):
        return _Scale("deg", math.degrees(1), 1)
    unit = "MVA" if kind == LimitKind.RATING else "Mvar" if "q_" in kind else "MW"
    return _Scale(unit, network.base_mva, 1)


def binding_limits(network: Network, optimum: Optimum) -> Table[BindingLimitRow]:
    """The limits that are reached and that cost something, the dearest first."""
    parts = []
    least_worth = np.clip(_LEAST_WORTH_SHARE * optimum.cost_per_hour, 1e-4, _LEAST_WORTH_PER_HOUR)
    for kind, limit in limits_at(network, optimum.point).items():
        scale = _scale(network, kind)
        worth = optimum.worth_per_pu[kind] * scale.step / scale.per_pu
        binds = (limit.margin < LIMIT_TOLERANCE_PU) & (worth > least_worth)
        if kind in (LimitKind.P_MAX, LimitKind.P_MIN):
            binds &= limit.bound != 0  # a unit that is idle is not held back by a limit
        step = f"{scale.step:g} {scale.unit}"
        rows = np.flatnonzero(binds)
        parts.append(_columns(network, kind, limit, rows, worth_per_hour=worth, relaxed_by=step))
    table = _stacked(parts)
    return table.take(np.argsort(-table["worth_per_hour"], kind="stable"))


def margins(network: Network, optimum: Optimum) -> Table[MarginRow]:
    """For each kind of limit that the case has, the element nearest to it."""
    parts = []
    for kind, limit in limits_at(network, optimum.point).items():
        # Among the limits that are reached, rounding should not pick the one that is named.
        room = np.where(limit.margin < LIMIT_TOLERANCE_PU, 0, limit.margin)
        rows = np.array([room.argmin()] if np.isfinite(room).any() else [], np.int64)
        margin, reached = room * _scale(network, kind).per_pu, int((room == 0).sum())
        parts.append(_columns(network, kind, limit, rows, margin=margin, reached=reached))
    return _stacked(parts)


def remedy_tables(network: Network, remedy: Remedy) -> RemedyTables:
    parts, sizes = [], []
    for kind, limit in limits_at(network, remedy.point).items():
        scale, rows = _scale(network, kind), np.flatnonzero(remedy.relaxed_pu[kind])
        parts.append(_columns(network, kind, limit, rows, needed=limit.value * scale.per_pu))
        sizes.append(remedy.relaxed_pu[kind][rows] * scale.per_pu / scale.step)
    buses, shed_mw = network.buses, remedy.shed_pu * network.base_mva
    rows = np.argsort(-shed_mw, kind="stable")[: np.count_nonzero(shed_mw)]
    return RemedyTables(
        shed_mw=shed_mw.sum(),
        load_shed=Table(
            bus=buses.number[rows],
            shed_mw=shed_mw[rows],
            shed_mvar=shed_mw[rows] * buses.q_load_pu[rows] / buses.p_load_pu[rows],
            load_mw=buses.p_load_pu[rows] * network.base_mva,
        ),
        limits=_stacked(parts).take(np.argsort(-np.concatenate(sizes), kind="stable")),
    )


def _columns(
    network: Network, kind: LimitKind, limit: Limit, rows: Ints, **more: Floats | str | int
) -> dict[str, Any]:
    """Some limits of one kind. Each further column has a value for all elements, or one for all."""
    scale = _scale(network, kind)
    names = element_names(network, kind) if rows.size else np.empty(0, object)
    columns: dict[str, Any] = {"name": names, "limit": kind.value, "unit": scale.unit}
    columns |= {"setting": limit.bound * scale.per_pu, **more}
    return {
        name: values[rows]
        if isinstance(values, np.ndarray)
        else np.full(len(rows), values, object if isinstance(values, str) else None)
        for name, values in columns.items()
    }


def _stacked(parts: list[dict[str, Any]]) -> Table[Any]:
    return Table(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
