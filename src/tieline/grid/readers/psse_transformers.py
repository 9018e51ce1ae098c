"""PSS/E transformer records in every unit code, as branches in per unit of the system.

PSS/E's model is  bus I — t₁·exp(jφ):1 — z — 1:t₂ — bus J,  with the magnetising admittance at
bus I and each t in per unit of its bus's base voltage. Three windings meet at a star point.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tieline.common.arrays import Complexes, Floats, Ints
from tieline.common.errors import InputError
from tieline.grid.network import Buses, BusKind
from tieline.grid.readers.columns import (
    BusPositions,
    Columns,
    branch_columns,
    rating_pu,
    star_impedances,
    star_points,
)
from tieline.grid.readers.psse_records import RawFile, Record, Rows

# With three windings, the status that opens only the first, the second or the third.
_OPENED_BY = (4, 2, 3)


def bus_positions(rows: Rows, field: str, find: BusPositions) -> Ints:
    """A minus sign on a bus number only marks the metered end."""
    numbers = np.abs(rows.integers(field))
    if (unknown := ~find.has(numbers)).any():
        rows.refuse(unknown, f"bus {numbers[unknown][0]} is not in the bus data.")
    return find(numbers, "element")


def ratings(rows: Rows, base_mva: float) -> dict[str, Floats]:
    return {f"rate_{x}_pu": rating_pu(rows[f"RATE{x.upper()}"], base_mva) for x in "abc"}


@dataclass(frozen=True)
class _Winding:
    rows: Rows
    bus: Ints
    nominal_pu: Floats  # its rated voltage over its bus's base
    ratio: Floats


class Transformers:
    """All of a file's transformers with the given number of windings."""

    def __init__(self, raw: RawFile, buses: Buses, find: BusPositions, count: int) -> None:
        self.raw, self.buses = raw, buses
        self.records = [r for r in raw.sections["transformer"] if len(r) == 2 + count]
        self.head, self.pairs = self._rows("transformer", 0), self._rows("impedance", 1)
        self.windings = [
            self._winding(self._rows("winding", 2 + k), bus_positions(self.head, field, find))
            for k, field in enumerate("IJK"[:count])
        ]

    def controlled(self) -> int:
        """How many move a tap or a phase shift by themselves."""
        moves = np.any([winding.rows["COD"] > 0 for winding in self.windings], axis=0)
        return int((moves & (self.head["STAT"] != 0)).sum())

    def two_winding_branches(self) -> Columns:
        """Moving t₂ across z leaves the ratio t₁/t₂ and the impedance z·t₂²."""
        first, second = self.windings
        return self._branches(
            first,
            to_bus=second.bus,
            z_pu=self._impedance_pu("12") * self._correction(first) * second.ratio**2,
            in_service=self.head.codes("STAT", 0, 1) == 1,
            ratio=first.ratio / second.ratio,
        )

    def three_winding_branches(self, held: dict[str, Any]) -> list[Columns]:
        """A branch for each winding, to star points that follow the file's own buses."""
        status = self.head.codes("STAT", 0, 1, 2, 3, 4)
        factors = np.array([self._correction(winding) for winding in self.windings])
        on_pairs = self.head.codes("ZCOD", 0, 1) == 1
        z_pairs = np.array([self._impedance_pu(pair) for pair in ("12", "23", "31")])
        z_star = star_impedances(z_pairs * np.where(on_pairs, factors, 1), held)
        return [
            self._branches(
                winding,
                to_bus=len(self.buses) + np.arange(len(status)),
                z_pu=z_star[k] * np.where(on_pairs, 1, factors[k]),
                in_service=(status != 0) & (status != _OPENED_BY[k]),
                ratio=winding.ratio,
            )
            for k, winding in enumerate(self.windings)
        ]

    def star_points(self) -> Columns:
        vm_pu = self.pairs["VMSTAR"]
        return star_points(self.buses, self.windings[0].bus) | {
            "name": self.head.texts("NAME"),
            "kind": np.where(self.head["STAT"] == 0, BusKind.ISOLATED, BusKind.LOAD),
            "vm_pu": np.where(vm_pu == 0, 1.0, vm_pu),
            "va_rad": np.radians(self.pairs["ANSTAR"]),
        }

    def _rows(self, layout: str, line: int) -> Rows:
        return self.raw.rows(layout, [record[line] for record in self.records])

    def _branches(self, winding: _Winding, z_pu: Complexes, **columns: Any) -> Columns:
        y_pu = self._magnetising_pu() * (winding is self.windings[0])
        return branch_columns(
            from_bus=winding.bus,
            circuit=self.head.texts("CKT"),
            is_transformer=True,
            r_pu=z_pu.real,
            x_pu=z_pu.imag,
            g_from_pu=y_pu.real,
            b_from_pu=y_pu.imag,
            shift_rad=np.radians(winding.rows["ANG"]),
            **ratings(winding.rows, self.raw.base_mva),
            **columns,
        )

    def _winding(self, rows: Rows, bus: Ints) -> _Winding:
        """CW: 1 gives the tap in per unit of the bus's base, 2 in kV, 3 in per unit of NOMV."""
        code, base_kv = self.head.codes("CW", 1, 2, 3), self.buses.base_kv[bus]
        tap, rated_kv = rows["WINDV"], rows["NOMV"]
        uses_rated = (rated_kv != 0) & ((code == 3) | (self.head["CM"] == 2))
        rows.refuse(
            ((code == 2) | uses_rated) & (base_kv <= 0),
            "this winding is given in kV, but its bus has no base voltage.",
        )
        nominal_pu = np.where(uses_rated, rated_kv / base_kv, 1.0)
        # MATPOWER writes a ratio of 0 for 1, as in its own format.
        tap = np.where(tap == 0, np.where(code == 2, base_kv, 1.0), tap)
        ratio = np.select([code == 2, code == 3], [tap / base_kv, tap * nominal_pu], tap)
        rows.refuse(~(ratio > 0), "the winding's ratio, WINDV, must be positive.")
        return _Winding(rows, bus, nominal_pu, ratio)

    def _own_base_mva(self, pair: str) -> Floats:
        given = self.pairs[f"SBASE{pair}"]
        self.pairs.refuse(given < 0, "the winding's MVA base is negative.")
        return np.where(given == 0, self.raw.base_mva, given)

    def _impedance_pu(self, pair: str) -> Complexes:
        """CZ: 1 is R and X on the system's base, 2 on the winding's, 3 load loss in W and |Z|."""
        code, own_mva = self.head.codes("CZ", 1, 2, 3), self._own_base_mva(pair)
        r, x = self.pairs[f"R{pair}"], self.pairs[f"X{pair}"]
        r = np.where(code == 3, r / 1e6 / own_mva, r)
        self.pairs.refuse((code == 3) & (x < r), "the load loss is too large for the impedance.")
        x = np.where(code == 3, np.sqrt(x**2 - r**2), x)
        z_pu: Complexes = (r + 1j * x) * np.where(code == 1, 1, self.raw.base_mva / own_mva)
        return z_pu

    def _magnetising_pu(self) -> Complexes:
        """CM: 1 is G and B on the system's base; 2 no-load loss in W and current, as rated."""
        is_test_data = self.head.codes("CM", 1, 2) == 2
        first, second, own_mva = self.head["MAG1"], self.head["MAG2"], self._own_base_mva("12")
        g = first / 1e6 / own_mva
        # A current that is left out, or rounded to below the loss, leaves the loss alone.
        b = -np.sqrt(np.maximum(second**2 - g**2, 0))
        to_system = own_mva / self.raw.base_mva / self.windings[0].nominal_pu ** 2
        return np.where(is_test_data, (g + 1j * b) * to_system, first + 1j * second)

    def _correction(self, winding: _Winding) -> Complexes:
        """The factor on the impedance at the winding's present ratio or phase shift."""
        rows = winding.rows
        wanted, factor = rows.integers("TAB"), np.ones(len(rows), dtype=complex)
        shifts_phase, angle_deg = np.isin(np.abs(rows["COD"]), (3, 5)), rows["ANG"]
        tables = dict(map(self._table, self.raw.sections["impedance correction"]))
        rows.refuse(~np.isin(wanted, [0, *tables]), "its impedance correction table is missing.")
        for number in set(wanted.tolist()) - {0}:
            at, factors = tables[number]
            is_by_angle = shifts_phase | (at[0] < 0.5 or at[-1] > 1.5)
            found = np.interp(np.where(is_by_angle, angle_deg, winding.ratio), at, factors)
            factor = np.where(wanted == number, found, factor)
        return factor

    def _table(self, record: Record) -> tuple[float, tuple[Floats, Complexes]]:
        width = 3 if self.raw.revision >= 34 else 2  # factors became complex
        try:
            number, *values = (float(field or 0) for line in record for field in line.fields)
            points = np.reshape(values[: len(values) // width * width], (-1, width))
            points = points[points[:, 1:].any(axis=1)]
            if len(points) and (np.diff(points[:, 0]) > 0).all():
                return number, (points[:, 0], points[:, 1:] @ np.array([1, 1j])[: width - 1])
        except ValueError:
            pass
        raise InputError(f"line {record[0].number}: this table needs numbers, in ascending points.")
