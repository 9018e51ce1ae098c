"""pandapower's tables, with each element's bus found. Buses go by their index."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.readers.columns import BusPositions, listed, whole_numbers
from tieline.grid.readers.frames import Frame
from tieline.grid.topology import connected_parts


class Net:
    """`tables` holds each DataFrame in pandas' "split" form: columns, index and data."""

    def __init__(self, settings: Mapping[str, Any], tables: Mapping[str, Any]) -> None:
        self.settings, self.tables = settings, tables
        self.base_mva = float(settings["sn_mva"])
        self.held: dict[str, Any] = {}  # a note's text, and a count or a mask for it
        self.every_bus = self.table("bus")
        numbers = whole_numbers(np.array(self.every_bus.index, dtype=float), "the bus index")
        self._find = BusPositions(numbers)
        is_kept, self.merged = self._merge(numbers)
        self.bus, self.numbers = self.every_bus.where(is_kept), numbers[is_kept]
        self.base_kv = self.bus["vn_kv"]
        self.bus.refuse(self.base_kv <= 0, "has a vn_kv that is not positive")
        # Added after the net's own buses: star points, then the sources of extended wards.
        stars, wards = len(self.table("trafo3w")), len(self.table("xward"))
        self.star_points = len(self.bus) + np.arange(stars)
        self.ward_sources = len(self.bus) + stars + np.arange(wards)
        self.bus_count = len(self.bus) + stars + wards

    def table(self, name: str) -> Frame:
        split = self.tables.get(name, {"index": [], "data": []})
        rows = [dict(zip(split["columns"], row, strict=True)) for row in split["data"]]
        return Frame(name, split["index"], rows)

    def at(self, table: Frame, column: str = "bus") -> Ints:
        positions: Ints = self.merged[table.buses(column, self._find)]
        return positions

    def base_ohm(self, bus: Ints) -> Floats:
        base_ohm: Floats = self.base_kv[bus] ** 2 / self.base_mva
        return base_ohm

    def result(self, table: Frame, column: str, default: float) -> Floats:
        """A column of the last power flow, where the net has one."""
        results = self.table(f"res_{table.name}")
        values = dict(zip(results.index, results.get(column, default), strict=True))
        return np.array([values.get(index, default) for index in table.index], dtype=float)

    def switches(self, element_type: str) -> Frame:
        switch = self.table("switch")
        return switch.where(switch.texts("et") == element_type)

    def _merge(self, numbers: Ints) -> tuple[Bools, Ints]:
        """Closed switches make one bus of several. Which are kept, and where each has gone."""
        switch, is_on = self.switches("b"), self.every_bus.flags("in_service", True)
        start, end = switch.buses("bus", self._find), switch.buses("element", self._find)
        joins = switch.flags("closed", True) & (switch.get("z_ohm", 0) <= 0)
        joins &= is_on[start] & is_on[end]
        part = connected_parts(len(numbers), start[joins], end[joins])
        first = np.unique(part, return_index=True)[1][part]
        is_kept = first == np.arange(len(numbers))
        moves = [f"{numbers[k]} into {numbers[first[k]]}" for k in np.flatnonzero(~is_kept)]
        self.held[f"Buses merged across closed switches ({listed(moves)})"] = len(moves)
        return is_kept, (np.cumsum(is_kept) - 1)[first]
