"""Edits that add an element to a network."""

from collections.abc import Collection
from dataclasses import fields, replace
from itertools import count
from typing import Any

import numpy as np

from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.grid import naming
from tieline.grid.edits import amount, with_values
from tieline.grid.network import BusKind, Network
from tieline.grid.validation import validate

_SAME_LEVEL = 0.1  # 380 kV and 400 kV are one voltage level


def _with_row[Columns](columns: Columns, like: int | None = None, /, **values: Any) -> Columns:
    """A copy with one more row, which is zero or like another but for `values`."""
    grown = {}
    for each in fields(columns):  # type: ignore[arg-type]
        old = getattr(columns, each.name)
        row = np.zeros((1, *old.shape[1:]), old.dtype) if like is None else old[[like]]
        grown[each.name] = np.concatenate([old, row])
    return with_values(replace(columns, **grown), -1, **values)  # type: ignore[type-var]


def _next_id(taken: Collection[str]) -> str:
    return next(str(n) for n in count(len(taken) + 1) if str(n) not in taken)


def _next_circuit(case: Network, ends: list[int]) -> str:
    old = case.branches
    return _next_id(set(old.circuit[np.isin(old.from_bus, ends) & np.isin(old.to_bus, ends)]))


def _connected_bus(case: Network, number: int) -> int:
    row = naming.find_bus(case, number)
    if case.buses.kind[row] == BusKind.ISOLATED:
        raise InputError(f"Bus {number} is marked as isolated in {case.name}. Choose another.")
    return row


class AddCircuit(Edit[Network]):
    """A copy of a branch, in parallel with it."""

    from_bus: int
    to_bus: int
    circuit: str | None = None

    def apply(self, case: Network) -> Network:
        row = naming.find_branch(case, self.from_bus, self.to_bus, self.circuit)
        circuit = _next_circuit(case, [case.branches.from_bus[row], case.branches.to_bus[row]])
        branches = _with_row(case.branches, row, circuit=circuit, in_service=True)
        return validate(replace(case, branches=branches))

    def describe(self, case: Network) -> str:
        return f"{naming.branch_names(self.apply(case))[-1]} added"


class AddLine(Edit[Network]):
    from_bus: int
    to_bus: int
    r_pu: float
    x_pu: float
    b_pu: float
    rating_mva: float  # zero means none

    def apply(self, case: Network) -> Network:
        ends = [_connected_bus(case, self.from_bus), _connected_bus(case, self.to_bus)]
        if self.from_bus == self.to_bus:
            raise InputError(f"A line joins two buses, and both of these are bus {self.to_bus}.")
        low_kv, high_kv = np.sort(case.buses.base_kv[ends])
        if low_kv > 0 and high_kv > (1 + _SAME_LEVEL) * low_kv:
            raise InputError(
                f"A line cannot join {low_kv:g} kV to {high_kv:g} kV. Choose buses of one voltage."
            )
        rating_pu = self.rating_mva / case.base_mva or np.inf
        branches = _with_row(
            case.branches,
            from_bus=ends[0],
            to_bus=ends[1],
            circuit=_next_circuit(case, ends),
            in_service=True,
            r_pu=self.r_pu,
            x_pu=self.x_pu,
            b_pu=self.b_pu,
            ratio=1,
            angle_min_rad=-np.inf,
            angle_max_rad=np.inf,
            **dict.fromkeys(["rate_a_pu", "rate_b_pu", "rate_c_pu"], rating_pu),
        )
        return validate(replace(case, branches=branches))

    def describe(self, case: Network) -> str:
        rated = f", rating {amount(self.rating_mva)} MVA" * bool(self.rating_mva)
        name = naming.branch_names(self.apply(case))[-1]
        return f"{name} added (r {self.r_pu:g}, x {self.x_pu:g}, b {self.b_pu:g} pu{rated})"


class AddGenerator(Edit[Network]):
    """It controls its bus's voltage, and its set point is its maximum."""

    bus: int
    p_max_mw: float
    q_max_mvar: float
    vm_set_pu: float
    cost_per_mwh: float

    def apply(self, case: Network) -> Network:
        row, old = _connected_bus(case, self.bus), case.generators
        p_pu, q_pu = self.p_max_mw / case.base_mva, self.q_max_mvar / case.base_mva
        units = _with_row(
            old,
            bus=row,
            unit=_next_id(set(old.unit[old.bus == row])),
            in_service=True,
            p_pu=p_pu,
            p_max_pu=p_pu,
            q_min_pu=-q_pu,
            q_max_pu=q_pu,
            vm_set_pu=self.vm_set_pu,
        )
        active, reactive = (
            each and _with_row(each) for each in (case.active_costs, case.reactive_costs)
        )
        if active:
            active.polynomial[-1, 1] = self.cost_per_mwh * case.base_mva
        kind = max(case.buses.kind[row], BusKind.VOLTAGE_CONTROLLED)
        grown = replace(case, generators=units, active_costs=active, reactive_costs=reactive)
        return validate(replace(grown, buses=with_values(case.buses, row, kind=kind)))

    def describe(self, case: Network) -> str:
        priced = f", {amount(self.cost_per_mwh)} per MWh" * (case.active_costs is not None)
        name = naming.generator_names(self.apply(case))[-1]
        return f"{name} added ({amount(self.p_max_mw)} MW{priced})"


class AddShunt(Edit[Network]):
    """A capacitor or, if negative, a reactor, rated at 1 pu."""

    bus: int
    q_mvar: float

    def apply(self, case: Network) -> Network:
        row = naming.find_bus(case, self.bus)
        b_shunt_pu = case.buses.b_shunt_pu[row] + self.q_mvar / case.base_mva
        return replace(case, buses=with_values(case.buses, row, b_shunt_pu=b_shunt_pu))

    def describe(self, case: Network) -> str:
        kind = "capacitor" if self.q_mvar >= 0 else "reactor"
        return f"{amount(abs(self.q_mvar))} Mvar {kind} added at bus {self.bus}"
