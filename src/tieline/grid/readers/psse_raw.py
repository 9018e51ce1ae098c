"""A PSS/E RAW file as a `Network`. Controls stay where the file has them, and the notes say so."""

from pathlib import Path
from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.network import Branches, Buses, BusKind, DcLines, Generators, Network
from tieline.grid.readers.columns import (
    BusPositions,
    Columns,
    branch_columns,
    bus_columns,
    counted_notes,
    dc_line_columns,
    generator_maximum_pu,
    stack,
)
from tieline.grid.readers.psse_devices import devices_in_service, hold_devices
from tieline.grid.readers.psse_records import RawFile, Rows, read_raw
from tieline.grid.readers.psse_transformers import Transformers, bus_positions, ratings
from tieline.grid.readers.source import read_text
from tieline.grid.validation import validate


def read(path: Path) -> Network:
    raw = read_raw(read_text(path))
    case = _Case(raw)
    buses = stack(Buses, case.buses())
    two, three = (Transformers(raw, buses, case.find, count) for count in (2, 3))
    case.held["Regulating transformers held at their tap or phase shift"] = (
        two.controlled() + three.controlled()
    )
    network = Network(
        name=path.stem,
        edition=f"file {path.name}",
        base_mva=raw.base_mva,
        buses=stack(Buses, vars(buses), three.star_points()),
        generators=case.generators(buses),
        branches=stack(
            Branches,
            case.lines(),
            case.switches(),
            two.two_winding_branches(),
            *three.three_winding_branches(case.held),
        ),
        dc_lines=stack(DcLines, dc_line_columns()),
        notes=case.notes(),
    )
    devices = devices_in_service(raw, case.find)
    return hold_devices(validate(network), devices) if devices else network


def _is_on(rows: Rows) -> Bools:
    is_on: Bools = rows.codes("STAT", 0, 1) == 1
    return is_on


class _Case:
    def __init__(self, raw: RawFile) -> None:
        self.raw, self.base_mva, self.bus = raw, raw.base_mva, raw.rows("bus")
        self.find = BusPositions(self.bus.integers("I"))
        self.vm_pu = np.where(self.bus["VM"] == 0, 1.0, self.bus["VM"])
        self.held: dict[str, Any] = {}  # a note's text, and a count or a mask for it

    def buses(self) -> Columns:
        bus, fixed, switched = (
            self.bus,
            self.raw.rows("fixed shunt"),
            self.raw.rows("switched shunt"),
        )
        p_load_pu, q_load_pu = self._loads_pu()
        self.held["Switched shunts held at their present step"] = _is_on(switched) & (
            switched["MODSW"] != 0
        )
        high, low = bus["NVHI"], bus["NVLO"]
        self.held["Buses whose emergency voltage limits are not applied"] = (
            np.abs(bus["EVHI"] - high) > 0
        ) | (np.abs(bus["EVLO"] - low) > 0)
        return bus_columns(
            number=bus.integers("I"),
            name=bus.texts("NAME"),
            kind=bus.codes("IDE", 1, 2, 3, 4),
            area=bus.integers("AREA"),
            zone=bus.integers("ZONE"),
            base_kv=bus["BASKV"],
            p_load_pu=p_load_pu,
            q_load_pu=q_load_pu,
            g_shunt_pu=self._by_bus_pu(fixed, fixed["GL"]),
            b_shunt_pu=self._by_bus_pu(fixed, fixed["BL"])
            + self._by_bus_pu(switched, switched["BINIT"]),
            vm_pu=self.vm_pu,
            va_rad=np.radians(bus["VA"]),
            vm_min_pu=low,
            vm_max_pu=high,
        )

    def _at(self, rows: Rows, field: str = "I") -> Ints:
        return bus_positions(rows, field, self.find)

    def _by_bus_pu(self, rows: Rows, power: Floats) -> Floats:
        return np.bincount(self._at(rows), power * _is_on(rows), len(self.bus)) / self.base_mva

    def _loads_pu(self) -> tuple[Floats, Floats]:
        """P = PL + IP·V + YP·V² and Q = QL + IQ·V − YQ·V², less the generation behind the load."""
        load = self.raw.rows("load")
        vm, generates = self.vm_pu[self._at(load)], load["DGENM"] != 0
        ip, iq, yp, yq = parts = [load[field] for field in ("IP", "IQ", "YP", "YQ")]
        self.held["Voltage-dependent loads held at their power at the file's voltage"] = _is_on(
            load
        ) & np.any(parts, axis=0)
        p_mw = load["PL"] + ip * vm + yp * vm**2 - generates * load["DGENP"]
        q_mvar = load["QL"] + iq * vm - yq * vm**2 - generates * load["DGENQ"]
        return self._by_bus_pu(load, p_mw), self._by_bus_pu(load, q_mvar)

    def generators(self, buses: Buses) -> Generators:
        unit = self.raw.rows("generator")
        bus, is_on, regulated = self._at(unit), _is_on(unit), unit.integers("IREG")
        is_remote = (regulated != 0) & (regulated != buses.number[bus])
        self.held["Generators in remote regulation that hold their own bus's voltage instead"] = (
            is_on & is_remote
        )
        self.held["Generators at load buses (type 1) held at their P and Q"] = is_on & (
            buses.kind[bus] == BusKind.LOAD
        )
        q_mvar, q_min_mvar, q_max_mvar = self._reactive_mvar(unit)
        p_min_pu = unit["PB"] / self.base_mva
        return Generators(
            bus=bus,
            unit=unit.texts("ID"),
            in_service=is_on,
            p_pu=unit["PG"] / self.base_mva,
            q_pu=q_mvar / self.base_mva,
            vm_set_pu=np.where(is_remote, self.vm_pu[bus], unit["VS"]),
            p_min_pu=p_min_pu,
            p_max_pu=generator_maximum_pu(p_min_pu, unit["PT"] / self.base_mva),
            q_min_pu=q_min_mvar / self.base_mva,
            q_max_pu=q_max_mvar / self.base_mva,
        )

    def _reactive_mvar(self, unit: Rows) -> tuple[Floats, Floats, Floats]:
        """Output and limits. WMOD 2 takes limits from a power factor; 3 and 4 fix the output."""
        mode, factor = unit.codes("WMOD", 0, 1, 2, 3, 4), unit["WPF"]
        by_factor = np.isin(mode, (2, 3))
        unit.refuse(by_factor & ~((factor != 0) & (np.abs(factor) <= 1)), "WPF is no power factor.")
        self.held["Generators in power-factor control held at their present Q limits"] = (
            _is_on(unit) & by_factor
        )
        at_factor = unit["PG"] * np.sqrt(1 - factor**2) / factor
        q = np.where(mode == 3, at_factor, unit["QG"])
        low = np.select([mode == 2, mode > 2], [-np.abs(at_factor), q], unit["QB"])
        high = np.select([mode == 2, mode > 2], [np.abs(at_factor), q], unit["QT"])
        return q, low, high

    def lines(self) -> Columns:
        line = self.raw.rows("branch")
        return self._branches(
            line,
            in_service=_is_on(line),
            r_pu=line["R"],
            b_pu=line["B"],
            g_from_pu=line["GI"],
            b_from_pu=line["BI"],
            g_to_pu=line["GJ"],
            b_to_pu=line["BJ"],
        )

    def switches(self) -> Columns:
        switch = self.raw.rows("switching device")
        return self._branches(switch, in_service=switch.codes("STAT", 0, 1, 2) != 0)  # 2: stuck

    def _branches(self, rows: Rows, **columns: Any) -> Columns:
        return branch_columns(
            from_bus=self._at(rows),
            to_bus=self._at(rows, "J"),
            circuit=rows.texts("CKT"),
            x_pu=rows["X"],
            **ratings(rows, self.base_mva),
            **columns,
        )

    def notes(self) -> tuple[str, ...]:
        sections, area = self.raw.sections, self.raw.rows("area")
        self.held["Areas whose interchange is not controlled"] = (area["ISW"] != 0) & (
            len(area) > 1
        )
        self.held["Multi-section lines taken as separate branches, in outages too"] = len(
            sections["multi-section line"]
        )
        notes = counted_notes(self.held)
        if sections["substation"]:
            notes += ("The switches inside substations are not applied: each bus is taken whole.",)
        return notes
