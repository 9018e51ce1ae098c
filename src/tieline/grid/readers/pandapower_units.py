"""pandapower's sources, DC lines and costs."""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.grid.network import Branches, Buses, BusKind, Costs, DcLines, Generators
from tieline.grid.readers.columns import (
    Columns,
    dc_line_columns,
    generator_maximum_pu,
    ids_in_order,
    stack,
)
from tieline.grid.readers.cost_rows import Curve, costs_from_curves
from tieline.grid.readers.frames import Frame
from tieline.grid.readers.matpower_columns import PIECEWISE, POLYNOMIAL
from tieline.grid.readers.pandapower_net import Net
from tieline.grid.topology import connected_parts

SOURCES = ("ext_grid", "gen", "sgen", "xward")


class Sources:
    """All become generators, in the order of `SOURCES`. Static ones hold no voltage."""

    def __init__(self, net: Net, buses: Buses, branches: Branches) -> None:
        self.net, self._buses = net, buses
        self.tables = [net.table(name) for name in SOURCES]
        self.units = stack(Generators, *map(self._columns, self.tables))
        self.is_on = self.units.in_service & (buses.kind[self.units.bus] != BusKind.ISOLATED)
        self.is_slack = self.is_on & np.concatenate([_is_slack(table) for table in self.tables])
        self.source = np.repeat(SOURCES, [len(table) for table in self.tables])
        self.holds_voltage = self.is_on & (self.source != "sgen")
        closed = branches.in_service
        parts = connected_parts(len(buses), branches.from_bus[closed], branches.to_bus[closed])
        self.island = parts[self.units.bus]

    def buses(self) -> Buses:
        buses, units, grids = self._buses, self.units, self.tables[0]
        kind, vm_pu, va_rad = buses.kind.copy(), buses.vm_pu.copy(), buses.va_rad.copy()
        kind[units.bus[self.holds_voltage]] = BusKind.VOLTAGE_CONTROLLED
        kind[units.bus[self.is_slack]] = BusKind.REFERENCE
        vm_pu[units.bus[self.holds_voltage]] = units.vm_set_pu[self.holds_voltage]
        grids = grids.where(self.is_on[: len(grids)])
        va_rad[self.net.at(grids)] = np.radians(grids.get("va_degree", 0))
        # pandapower's optimal power flow keeps the voltage of a source that is not controllable.
        is_pinned = self.holds_voltage & ~np.concatenate(list(map(_is_controllable, self.tables)))
        is_pinned &= costs(self.net, SOURCES, "p") is not None
        at_pinned = np.isin(np.arange(len(buses)), units.bus[is_pinned])
        return replace(
            buses,
            kind=kind,
            vm_pu=vm_pu,
            va_rad=va_rad,
            vm_min_pu=np.where(at_pinned, vm_pu, buses.vm_min_pu),
            vm_max_pu=np.where(at_pinned, vm_pu, buses.vm_max_pu),
        )

    def generators(self) -> Generators:
        units, grids = self.units, self.tables[0]
        slacks_on_island = np.bincount(self.island, self.is_slack)[self.island]
        is_shared = (self.is_slack & (slacks_on_island > 1))[: len(grids)]
        grids.refuse(
            is_shared & np.isnan(self.net.result(grids, "p_mw", np.nan)),
            "shares its island with another slack. tieline holds all but one at their last power: "
            "run pandapower's power flow first, or make it a generator",
        )
        is_fed = np.isin(self.island, self.island[self.holds_voltage & (self.source != "xward")])
        self.net.held[
            "Static sources on islands with no grid or generator, taken as out of service"
        ] = self.is_on & ~is_fed
        return replace(
            units,
            unit=ids_in_order(units.bus),
            in_service=units.in_service & (is_fed | ~self.is_on),
            vm_set_pu=np.where(
                self.source == "sgen", self.buses().vm_pu[units.bus], units.vm_set_pu
            ),
        )

    def _columns(self, table: Frame) -> Columns:
        """Without limits a slack is unbounded, and any other unit keeps its power."""
        net, is_static, is_slack = self.net, table.name == "sgen", _is_slack(table)
        p_mw = (
            table["p_mw"] * table.get("scaling", 1) if "gen" in table.name else np.zeros(len(table))
        )
        solved_mw = net.result(table, "p_mw", np.nan)
        p_mw = np.where(is_slack & ~np.isnan(solved_mw), solved_mw, p_mw)
        q_mvar = table.get("q_mvar", 0) * table.get("scaling", 1)
        if not is_static:
            q_mvar = net.result(table, "q_mvar", 0) * (table.name != "xward")
        is_free = is_slack | _is_controllable(table)

        def limits_pu(side: str, unbounded: float) -> tuple[Floats, Floats]:
            p = table.get(f"{side}_p_mw", np.where(is_slack, unbounded, p_mw))
            q = table.get(f"{side}_q_mvar", q_mvar if is_static else unbounded)
            p, q = np.where(is_free, p, p_mw), np.where(is_free | (not is_static), q, q_mvar)
            return p / net.base_mva, q / net.base_mva

        (p_min_pu, q_min_pu), (p_max_pu, q_max_pu) = (
            limits_pu("min", -np.inf),
            limits_pu("max", np.inf),
        )
        net.held[f"Units in {table.name} whose capability curve is not applied"] = table.flags(
            "reactive_capability_curve", False
        )
        return {
            "bus": net.ward_sources if table.name == "xward" else net.at(table),
            "unit": "",
            "in_service": table.flags("in_service", True),
            "p_pu": p_mw / net.base_mva,
            "q_pu": q_mvar / net.base_mva,
            "vm_set_pu": 1.0 if is_static else table["vm_pu"],
            "p_min_pu": p_min_pu,
            "p_max_pu": generator_maximum_pu(p_min_pu, p_max_pu),
            "q_min_pu": q_min_pu,
            "q_max_pu": q_max_pu,
        }


def _is_slack(table: Frame) -> Bools:
    return table.flags("slack", table.name == "ext_grid")


def _is_controllable(table: Frame) -> Bools:
    return table.flags("controllable", table.name == "gen")


def dc_lines(net: Net) -> DcLines:
    """A line that runs backwards has its losses on the way back, so it is turned round."""
    line, base_mva = net.table("dcline"), net.base_mva
    is_back = line["p_mw"] < 0
    columns = dc_line_columns(
        in_service=line.flags("in_service", True),
        p_pu=np.abs(line["p_mw"]) / base_mva,
        p_min_pu=0.0,
        p_max_pu=line.get("max_p_mw", np.inf) / base_mva,
        loss_fixed_pu=line["loss_mw"] / base_mva,
        loss_share=line["loss_percent"] / 100,
    )
    ends = {
        side: {
            "{}_bus": net.at(line, f"{side}_bus"),
            "q_{}_min_pu": line.get(f"min_q_{side}_mvar", -np.inf) / base_mva,
            "q_{}_max_pu": line.get(f"max_q_{side}_mvar", np.inf) / base_mva,
            "vm_{}_set_pu": line[f"vm_{side}_pu"],
        }
        for side in ("from", "to")
    }
    for side, other in (("from", "to"), ("to", "from")):
        for name, values in ends[side].items():
            columns[name.format(side)] = np.where(is_back, ends[other][name], values)
    return stack(DcLines, columns)


def costs(net: Net, names: tuple[str, ...], power: str) -> Costs | None:
    """Of active ("p") or reactive ("q") power. As in pandapower, a unit without a cost is free."""
    curves = _curves(net.table("poly_cost"), net.table("pwl_cost"), power)
    own = [curves.get((name, index)) for name in names for index in net.table(name).index]
    if not any(own):
        return None
    return costs_from_curves(
        [curve or (POLYNOMIAL, []) for curve in own], net.base_mva, "the costs"
    )


def _curves(poly: Frame, pieces: Frame, power: str) -> dict[tuple[str, float], Curve]:
    unit = "mw" if power == "p" else "mvar"
    columns = (f"c{power}2_eur_per_{unit}2", f"c{power}1_eur_per_{unit}", f"c{power}0_eur")
    terms = np.array([poly.get(column, 0) for column in columns]).T.tolist()
    curves: dict[tuple[str, float], Curve] = {
        (table, index): (POLYNOMIAL, row)
        for table, index, row in zip(poly.texts("et"), poly["element"], terms, strict=True)
        if power == "p" or any(row)
    }
    pieces = pieces.where(pieces.texts("power_type") == power)
    for row, (table, index) in enumerate(zip(pieces.texts("et"), pieces["element"], strict=True)):
        low, high, slope = np.array(pieces.rows[row]["points"], dtype=float).T
        if (low[1:] != high[:-1]).any():
            pieces.refuse(np.arange(len(pieces)) == row, "has a gap between its segments")
        cost = np.cumsum(np.r_[low[0] * slope[0], (high - low) * slope])
        curves[table, index] = (PIECEWISE, np.c_[np.r_[low[0], high], cost].ravel().tolist())
    return curves
