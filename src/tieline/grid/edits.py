"""Changes to a network, in users' units and names. Each returns a new network."""

from dataclasses import replace
from typing import Any

import numpy as np

from tieline.common.arrays import Bools
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.grid import naming
from tieline.grid.network import BusKind, Costs, Network
from tieline.grid.validation import validate

_LARGEST_PU = 1e9


def with_values[Columns](columns: Columns, rows: Any, **values: Any) -> Columns:
    """A copy with new values in some rows. A value of None leaves its column alone."""
    changed = {}
    for name, value in values.items():
        if value is not None:
            if name.endswith("_pu") and np.any(np.isfinite(value) & (np.abs(value) > _LARGEST_PU)):
                raise InputError("That amount is beyond any network's. Check its unit.")
            changed[name] = getattr(columns, name).copy()
            changed[name][rows] = value
    return replace(columns, **changed)  # type: ignore[type-var]


def _per_unit(network: Network, value: float | None) -> float | None:
    return None if value is None else value / network.base_mva


def amount(value: float) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".")


def _listed(**settings: tuple[float | None, str]) -> list[str]:
    return [
        f"{name.replace('_', ' ')} {amount(value)} {unit}".rstrip()
        for name, (value, unit) in settings.items()
        if value is not None
    ]


def _status(in_service: bool | None) -> list[str]:
    return [] if in_service is None else ["in service" if in_service else "out of service"]


def area_buses(network: Network, area: int | None) -> Bools:
    areas = network.buses.area
    inside: Bools = np.full(len(areas), True) if area is None else areas == area
    if not inside.any():
        listed = ", ".join(map(str, np.unique(areas)[:20]))
        raise InputError(f"{network.name} has no area {area}. Its areas: {listed}.")
    return inside


class SetLoad(Edit[Network]):
    bus: int
    p_mw: float
    q_mvar: float

    def apply(self, case: Network) -> Network:
        buses = with_values(
            case.buses,
            naming.find_bus(case, self.bus),
            p_load_pu=self.p_mw / case.base_mva,
            q_load_pu=self.q_mvar / case.base_mva,
        )
        return replace(case, buses=buses)

    def describe(self, case: Network) -> str:
        return f"load at bus {self.bus} set to {amount(self.p_mw)} MW, {amount(self.q_mvar)} Mvar"


class ScaleLoads(Edit[Network]):
    area: int | None = None
    p_factor: float
    q_factor: float

    def apply(self, case: Network) -> Network:
        inside, buses = area_buses(case, self.area), case.buses
        buses = with_values(
            buses,
            inside,
            p_load_pu=buses.p_load_pu[inside] * self.p_factor,
            q_load_pu=buses.q_load_pu[inside] * self.q_factor,
        )
        return replace(case, buses=buses)

    def describe(self, case: Network) -> str:
        loads = "all loads" if self.area is None else f"loads of area {self.area}"
        p, q = amount(100 * self.p_factor), amount(100 * self.q_factor)
        return f"{loads} scaled to " + (f"{p}%" if p == q else f"{p}% in P and {q}% in Q")


class ChangeGenerator(Edit[Network]):
    bus: int
    unit: str | None = None
    in_service: bool | None = None
    p_min_mw: float | None = None
    p_max_mw: float | None = None
    q_min_mvar: float | None = None
    q_max_mvar: float | None = None
    p_mw: float | None = None
    vm_set_pu: float | None = None
    cost_per_mwh: float | None = None  # in place of the curve; the cost of no load stays
    cost_factor: float | None = None

    def apply(self, case: Network) -> Network:
        row = naming.find_generator(case, self.bus, self.unit)
        units = with_values(
            case.generators,
            row,
            in_service=self.in_service,
            p_min_pu=_per_unit(case, self.p_min_mw),
            p_max_pu=_per_unit(case, self.p_max_mw),
            q_min_pu=_per_unit(case, self.q_min_mvar),
            q_max_pu=_per_unit(case, self.q_max_mvar),
            p_pu=_per_unit(case, self.p_mw),
        )
        # A bus has one voltage, so its units share the set point.
        units = with_values(units, units.bus == units.bus[row], vm_set_pu=self.vm_set_pu)
        limits = [
            (units.p_min_pu[row], units.p_max_pu[row], "MW", (self.p_min_mw, self.p_max_mw)),
            (units.q_min_pu[row], units.q_max_pu[row], "Mvar", (self.q_min_mvar, self.q_max_mvar)),
        ]
        for low, high, unit, given in limits:
            if low > high and given != (None, None):
                raise InputError(
                    f"The {naming.generator_names(case)[row]} would have a minimum of "
                    f"{amount(low * case.base_mva)} {unit} above its maximum of "
                    f"{amount(high * case.base_mva)} {unit}. Change both, or switch it off."
                )
        return validate(replace(case, generators=units, active_costs=self._costs(case, row)))

    def _costs(self, case: Network, row: int) -> Costs | None:
        costs = case.active_costs
        if self.cost_per_mwh is None and self.cost_factor is None:
            return costs
        if costs is None:
            raise InputError(f"{case.name} has no costs to change. Attach a table of costs first.")
        if self.cost_per_mwh is not None:
            line = np.zeros(costs.polynomial.shape[1])
            line[:2] = costs.polynomial[row, 0], self.cost_per_mwh * case.base_mva
            costs = with_values(
                costs, row, polynomial=line, point_count=0, point_power_pu=0, point_cost_per_hour=0
            )
        factor = 1.0 if self.cost_factor is None else self.cost_factor
        return with_values(
            costs,
            row,
            polynomial=costs.polynomial[row] * factor,
            point_cost_per_hour=costs.point_cost_per_hour[row] * factor,
        )

    def describe(self, case: Network) -> str:
        settings = _status(self.in_service) + _listed(
            minimum=(self.p_min_mw, "MW"),
            maximum=(self.p_max_mw, "MW"),
            reactive_minimum=(self.q_min_mvar, "Mvar"),
            reactive_maximum=(self.q_max_mvar, "Mvar"),
            output=(self.p_mw, "MW"),
            voltage=(self.vm_set_pu, "pu"),
            cost=(self.cost_per_mwh, "per MWh"),
            cost_times=(self.cost_factor, ""),
        )
        name = naming.generator_names(case)[naming.find_generator(case, self.bus, self.unit)]
        return f"{name} {'' if self.in_service is not None else 'given '}{', '.join(settings)}"


class ChangeBranch(Edit[Network]):
    """A three-winding transformer is switched whole. The rest goes to its winding at `from_bus`."""

    from_bus: int
    to_bus: int
    circuit: str | None = None
    in_service: bool | None = None
    rating_mva: float | None = None  # rating A; B and C keep their ratio to it. Zero means none.
    tap_ratio: float | None = None
    shift_deg: float | None = None

    def apply(self, case: Network) -> Network:
        rows = naming.find_branches(case, self.from_bus, self.to_bus, self.circuit)
        row, branches = rows[0], with_values(case.branches, rows, in_service=self.in_service)
        tapped = self.tap_ratio is not None or self.shift_deg is not None
        if tapped and not branches.is_transformer[row]:
            name = naming.branch_names(case)[row]
            raise InputError(f"The {name} has no tap to set. Name a transformer.")
        branches = with_values(
            branches,
            row,
            ratio=self.tap_ratio,
            shift_rad=None if self.shift_deg is None else np.radians(self.shift_deg),
            **self._ratings(case, row),
        )
        return validate(replace(case, branches=branches))

    def _ratings(self, case: Network, row: int) -> dict[str, float]:
        if self.rating_mva is None:
            return {}
        old, new = case.branches.rate_a_pu[row], self.rating_mva / case.base_mva or np.inf
        ratings = {name: getattr(case.branches, name)[row] for name in ("rate_b_pu", "rate_c_pu")}
        return {"rate_a_pu": new} | {
            name: rating * new / old if np.isfinite(old) else max(rating, new)
            for name, rating in ratings.items()
        }

    def describe(self, case: Network) -> str:
        settings = _status(self.in_service) + _listed(
            rating=(self.rating_mva or None, "MVA"),
            tap=(self.tap_ratio, ""),
            phase_shift=(self.shift_deg, "degrees"),
        )
        settings += ["no rating"] if self.rating_mva == 0 else []
        row, *windings = naming.find_branches(case, self.from_bus, self.to_bus, self.circuit)
        name = naming.branch_names(case)[row]
        if windings and self.in_service is not None:
            name = naming.three_winding_name(case, case.branches.to_bus[row])
        return f"{name} {'' if self.in_service is not None else 'given '}{', '.join(settings)}"


class SetVoltageLimits(Edit[Network]):
    bus: int | None = None
    vm_min_pu: float | None = None
    vm_max_pu: float | None = None

    def apply(self, case: Network) -> Network:
        real = np.flatnonzero(~case.buses.is_star_point & (case.buses.kind != BusKind.ISOLATED))
        rows = real if self.bus is None else np.array([naming.find_bus(case, self.bus)])
        buses = with_values(case.buses, rows, vm_min_pu=self.vm_min_pu, vm_max_pu=self.vm_max_pu)
        for row in rows[buses.vm_min_pu[rows] > buses.vm_max_pu[rows]][:1]:
            raise InputError(
                f"Bus {buses.number[row]} would get a minimum of {buses.vm_min_pu[row]:g} pu above "
                f"its maximum of {buses.vm_max_pu[row]:g} pu. Give both limits, the lower first."
            )
        return replace(case, buses=buses)

    def describe(self, case: Network) -> str:
        limits = _listed(at_least=(self.vm_min_pu, "pu"), at_most=(self.vm_max_pu, "pu"))
        place = "all buses" if self.bus is None else f"bus {self.bus}"
        return f"voltage at {place} limited to {' and '.join(limits)}"
