"""Changes to a hydrothermal case. Each holds for the whole horizon."""

from dataclasses import replace
from itertools import count

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.common.spreadsheet import heading_key
from tieline.common.table import Record
from tieline.hydro.case import HydroCase, Links, Thermals, find_name, find_reservoirs
from tieline.hydro.checks import check_case
from tieline.hydro.limits import MAX_MAGNITUDE


class Change(Record):
    """A new value, an amount to add, or a percentage to add."""

    to: float | None = None
    by: float | None = None
    percent: float | None = None

    def of(self, values: Floats, what: str) -> Floats:
        if [self.to, self.by, self.percent].count(None) != 2:
            raise InputError(f"Give {what} one new value, amount or percentage.")
        if self.to is not None:
            values = np.full_like(values, self.to)
        changed = values * (1 + (self.percent or 0) / 100) + (self.by or 0)
        if not ((changed >= 0) & (changed <= MAX_MAGNITUDE)).all():
            raise InputError(
                f"That would take {what} below zero or above {MAX_MAGNITUDE:g}. Change it by less."
            )
        return changed

    def words(self, unit: str) -> str:
        if self.to is not None:
            return f"set to {self.to:,g} {unit}"
        amount = self.by or self.percent or 0
        size = f"{abs(amount):,g}{'%' if self.by is None else f' {unit}'}"
        return f"{'lowered' if amount < 0 else 'raised'} by {size}"


def _changed(values: Floats, columns: Ints | int, change: Change, what: str) -> Floats:
    copy = values.copy()
    copy[..., columns] = change.of(values[..., columns], what)
    return copy


def _with_columns(case: HydroCase, columns: Ints, change: Change, what: str) -> HydroCase:
    """Change columns of the table, and the values that are known for the first stage."""
    table = case.uncertainty
    known = np.flatnonzero(np.isin(table.first_stage_columns, columns))
    table = replace(
        table,
        values=_changed(table.values, columns, change, what),
        first_stage_values=_changed(table.first_stage_values, known, change, what),
    )
    return replace(case, uncertainty=table)


def _checked(case: HydroCase) -> HydroCase:
    check_case(case)
    return case


def _reservoirs_in_words(case: HydroCase, name: str | None) -> str:
    names = case.reservoirs.name[find_reservoirs(case, name)]
    return "all reservoirs" if name is None else ", ".join(names)


class ScaleInflows(Edit[HydroCase]):
    reservoir: str | None
    percent: float

    def apply(self, case: HydroCase) -> HydroCase:
        columns = find_reservoirs(case, self.reservoir)
        return _with_columns(case, columns, Change(percent=self.percent), "the inflows")

    def describe(self, case: HydroCase) -> str:
        change = Change(percent=self.percent).words("")
        return f"inflows of {_reservoirs_in_words(case, self.reservoir)} {change}"


class ChangeDemand(Edit[HydroCase]):
    area: str | None
    change: Change

    def apply(self, case: HydroCase) -> HydroCase:
        chosen, drawn = np.arange(len(case.areas.name)), case.uncertainty.demand_areas
        if self.area is not None:
            chosen = np.array([find_name(case.areas.name, self.area, "area")])
        elif self.change.percent is None and len(chosen) > 1:
            raise InputError(f"Name the area for a demand in MW: {', '.join(case.areas.name)}.")
        columns = len(case.reservoirs.name) + np.flatnonzero(np.isin(drawn, chosen))
        case = _with_columns(case, columns, self.change, "the demand")
        by_profile = np.setdiff1d(chosen, drawn)
        demand = _changed(case.areas.demand_mw, by_profile, self.change, "the demand")
        return _checked(replace(case, areas=replace(case.areas, demand_mw=demand)))

    def describe(self, case: HydroCase) -> str:
        names = case.areas.name
        where = "all areas" if self.area is None else names[find_name(names, self.area, "area")]
        return f"demand of {where} {self.change.words('MW')}"


class SetInitialStorage(Edit[HydroCase]):
    """To a share of capacity, or by a change in GWh."""

    reservoir: str | None
    full_percent: float | None
    change: Change

    def apply(self, case: HydroCase) -> HydroCase:
        chosen, reservoirs = find_reservoirs(case, self.reservoir), case.reservoirs
        if self.full_percent is not None and self.change == Change():
            initial = reservoirs.initial_gwh.copy()
            initial[chosen] = reservoirs.capacity_gwh[chosen] * (self.full_percent / 100)
        elif self.full_percent is not None:
            raise InputError("Give the initial storage one new value, amount or percentage.")
        elif len(chosen) > 1 and self.change.percent is None:
            raise InputError(f"Name one reservoir: {', '.join(reservoirs.name[chosen])}.")
        else:
            initial = _changed(reservoirs.initial_gwh, chosen, self.change, "the initial storage")
        return _checked(replace(case, reservoirs=replace(reservoirs, initial_gwh=initial)))

    def describe(self, case: HydroCase) -> str:
        full = self.full_percent
        change = self.change.words("GWh") if full is None else f"set to {full:g}% of capacity"
        return f"initial storage of {_reservoirs_in_words(case, self.reservoir)} {change}"


class ChangeThermal(Edit[HydroCase]):
    """A capacity below the must-run output takes that down with it."""

    name: str
    capacity: Change
    cost: Change
    min_mw: float | None

    def apply(self, case: HydroCase) -> HydroCase:
        blocks, k = case.thermals, find_name(case.thermals.name, self.name, "thermal block")
        if self.capacity == self.cost == Change() and self.min_mw is None:
            raise InputError(f"Give {blocks.name[k]} a capacity, a must-run output or a cost.")
        if self.capacity != Change():
            most = _changed(blocks.max_mw, k, self.capacity, "the capacity")
            blocks = replace(blocks, max_mw=most, min_mw=np.minimum(blocks.min_mw, most))
        if self.min_mw is not None:
            least = _changed(blocks.min_mw, k, Change(to=self.min_mw), "the must-run output")
            blocks = replace(blocks, min_mw=least)
        if self.cost != Change():
            cost = _changed(blocks.cost_per_mwh, k, self.cost, "the cost")
            blocks = replace(blocks, cost_per_mwh=cost)
        return _checked(replace(case, thermals=blocks))

    def describe(self, case: HydroCase) -> str:
        k = find_name(case.thermals.name, self.name, "thermal block")
        changes = [
            ("capacity", self.capacity, "MW"),
            ("must-run output", Change(to=self.min_mw), "MW"),
            ("cost", self.cost, f"{case.currency} per MWh"),
        ]
        said = [
            f"{what} {change.words(unit)}" for what, change, unit in changes if change != Change()
        ]
        lowered = self.apply(case).thermals.min_mw[:, k] < case.thermals.min_mw[:, k]
        if self.min_mw is None and lowered.any():
            said.append("must-run output lowered to fit")
        return f"{case.thermals.name[k]}: {', '.join(said)}"


def _with_column(profile: Floats, value: float) -> Floats:
    return np.column_stack([profile, np.full(len(profile), value)])


class AddThermal(Edit[HydroCase]):
    area: str
    max_mw: float
    cost_per_mwh: float

    def _name(self, case: HydroCase) -> str:
        area = case.areas.name[find_name(case.areas.name, self.area, "area")]
        taken = {heading_key(name) for name in case.thermals.name}
        return next(name for n in count(1) if heading_key(name := f"{area}-new{n}") not in taken)

    def apply(self, case: HydroCase) -> HydroCase:
        old = case.thermals
        thermals = Thermals(
            name=np.array([*old.name, self._name(case)], object),
            area=np.append(old.area, find_name(case.areas.name, self.area, "area")),
            min_mw=_with_column(old.min_mw, 0.0),
            max_mw=_with_column(old.max_mw, self.max_mw),
            cost_per_mwh=_with_column(old.cost_per_mwh, self.cost_per_mwh),
            emergency=np.append(old.emergency, False),
        )
        return replace(case, thermals=thermals)

    def describe(self, case: HydroCase) -> str:
        cost = f"{self.cost_per_mwh:,g} {case.currency} per MWh"
        return f"thermal block {self._name(case)} added, {self.max_mw:,g} MW at {cost}"


class ChangeLink(Edit[HydroCase]):
    from_area: str
    to_area: str
    both_ways: bool
    change: Change
    is_new: bool = False

    def _directions(self, case: HydroCase) -> list[tuple[int, int]]:
        start, end = (find_name(case.areas.name, a, "area") for a in (self.from_area, self.to_area))
        return [(start, end), (end, start)][: 1 + self.both_ways]

    def apply(self, case: HydroCase) -> HydroCase:
        links = case.links
        if self.is_new:
            for start, end in self._directions(case):
                links = Links(
                    np.append(links.from_area, start),
                    np.append(links.to_area, end),
                    _with_column(links.max_mw, self.change.to or 0.0),
                    _with_column(links.cost_per_mwh, 0.0),
                )
        else:
            most = _changed(links.max_mw, self._chosen(case), self.change, "the link's capacity")
            links = replace(links, max_mw=most)
        return _checked(replace(case, links=links))

    def _chosen(self, case: HydroCase) -> Ints:
        ends = list(zip(case.links.from_area.tolist(), case.links.to_area.tolist(), strict=True))
        directions, names = self._directions(case), case.areas.name
        chosen = [k for k, pair in enumerate(ends) if pair in directions]
        if not chosen:
            near = [f"{names[a]} to {names[b]}" for a, b in ends if {a, b} & set(directions[0])]
            raise InputError(
                f"There is no link {self._ends_in_words(case)}. Add one, or choose from: "
                f"{', '.join(near[:12]) or 'none'}."
            )
        if len({ends[k] for k in chosen}) < len(chosen) and (self.change.to or self.change.by):
            raise InputError(
                f"Several links run {self._ends_in_words(case)}. Change them by a percentage."
            )
        return np.array(chosen)

    def _ends_in_words(self, case: HydroCase) -> str:
        start, end = case.areas.name[list(self._directions(case)[0])]
        return f"between {start} and {end}" if self.both_ways else f"from {start} to {end}"

    def describe(self, case: HydroCase) -> str:
        change = f"added, {self.change.to:,g} MW" if self.is_new else self.change.words("MW")
        return f"link {self._ends_in_words(case)} {change}"
