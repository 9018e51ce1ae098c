"""A PowerModels.jl network, saved as JSON, as a `Network`."""

from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints, Texts
from tieline.common.errors import InputError
from tieline.grid.network import Branches, Buses, Costs, DcLines, Generators, Network
from tieline.grid.readers.columns import (
    BusPositions,
    Columns,
    branch_columns,
    bus_columns,
    bus_pairs,
    counted_notes,
    dc_line_columns,
    generator_maximum_pu,
    ids_in_order,
    rating_pu,
    stack,
    texts,
    whole_numbers,
)
from tieline.grid.readers.cost_rows import costs_from_curves
from tieline.grid.readers.frames import Frame
from tieline.grid.readers.matpower import UNMODELLED_EQUIPMENT

_READ = ("bus", "load", "shunt", "storage", "gen", "branch", "dcline", "switch", "areas")
# Where the id stands in the source_id of an element that came from PSS/E.
_PLACE_OF_ID = {"generator": 2, "branch": 3, "transformer": 4}


def network_from_json(data: dict[str, Any], name: str, edition: str) -> Network:
    if data.get("multinetwork") or "conductors" in data:
        raise InputError("this holds several networks or phases. Export one balanced network.")
    case = _Case(data)
    switch = case.table("switch")
    switch.refuse(
        switch.flags("status", True) & switch.flags("state", True),
        "is closed, and switches are not modelled. Merge its buses, or make it a branch",
    )
    return Network(
        name=name,
        edition=edition,
        base_mva=case.base_mva,
        buses=stack(Buses, case.buses()),
        generators=case.generators(),
        branches=stack(Branches, case.branches()),
        dc_lines=stack(DcLines, case.dc_lines()),
        active_costs=case.costs("gen"),
        dc_line_costs=case.costs("dcline"),
        notes=case.notes(),
    )


def _ids(table: Frame, group: Ints) -> Texts:
    sources = (row.get("source_id") or [""] for row in table.rows)
    ids = texts("".join(map(str, s[_PLACE_OF_ID.get(s[0], len(s)) :][:1])) for s in sources)
    return np.where(ids == "", ids_in_order(group), ids)


class _Case:
    """Julia writes an infinite limit as null."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data, self.base_mva = data, float(data["baseMVA"])
        if not isinstance(data.get("per_unit"), bool):
            raise InputError("per_unit must be true or false: without it the units are unknown.")
        # How many of the file's units of power and of angle make a per unit and a radian.
        self.power, self.angle = (1.0, 1.0) if data["per_unit"] else (self.base_mva, 180 / np.pi)
        self.bus = self.table("bus")
        self.numbers = whole_numbers(self.bus["bus_i"], "the bus number")
        self.find = BusPositions(self.numbers)

    def table(self, name: str) -> Frame:
        elements = self.data.get(name) or {}
        keys = sorted(elements, key=int)
        return Frame(name, keys, [elements[key] for key in keys])

    def _by_bus_pu(self, name: str, column: str) -> Floats:
        table = self.table(name)
        power = table[column] * table.flags("status", True) / self.power
        return np.bincount(table.buses(f"{name}_bus", self.find), power, len(self.bus)).astype(
            float
        )

    def buses(self) -> Columns:
        bus = self.bus
        return bus_columns(
            number=self.numbers,
            name=bus.texts("name"),
            kind=whole_numbers(bus["bus_type"], "the bus type"),
            area=whole_numbers(bus.get("area", 1), "the bus's area"),
            zone=whole_numbers(bus.get("zone", 1), "the bus's zone"),
            base_kv=bus.get("base_kv", 0),
            p_load_pu=self._by_bus_pu("load", "pd") + self._by_bus_pu("storage", "ps"),
            q_load_pu=self._by_bus_pu("load", "qd") + self._by_bus_pu("storage", "qs"),
            g_shunt_pu=self._by_bus_pu("shunt", "gs"),
            b_shunt_pu=self._by_bus_pu("shunt", "bs"),
            vm_pu=np.where(bus.get("vm", 0) == 0, 1.0, bus.get("vm", 0)),
            va_rad=bus.get("va", 0) / self.angle,
            vm_min_pu=bus.get("vmin", 0),
            vm_max_pu=bus.get("vmax", np.inf),
        )

    def generators(self) -> Generators:
        gen = self.table("gen")
        bus, p_min_pu = gen.buses("gen_bus", self.find), gen.get("pmin", -np.inf) / self.power
        return Generators(
            bus=bus,
            unit=_ids(gen, bus),
            in_service=gen["gen_status"] > 0,
            p_pu=gen["pg"] / self.power,
            q_pu=gen.get("qg", 0) / self.power,
            vm_set_pu=gen.get("vg", self.bus.get("vm", 1)[bus]),
            p_min_pu=p_min_pu,
            p_max_pu=generator_maximum_pu(p_min_pu, gen.get("pmax", np.inf) / self.power),
            q_min_pu=gen.get("qmin", -np.inf) / self.power,
            q_max_pu=gen.get("qmax", np.inf) / self.power,
        )

    def branches(self) -> Columns:
        """PowerModels has the from end's shunt behind the tap, and the network has it in front."""
        branch = self.table("branch")
        start, end = branch.buses("f_bus", self.find), branch.buses("t_bus", self.find)
        ratio, shift = branch.get("tap", 1), branch.get("shift", 0)
        b_from, b_to = branch["b_fr"], branch["b_to"]
        b_half = np.where(b_from == b_to, b_from, 0)
        low, high = branch.get("angmin", -np.inf), branch.get("angmax", np.inf)
        is_free = (low == 0) & (high == 0)
        return branch_columns(
            from_bus=start,
            to_bus=end,
            circuit=_ids(branch, bus_pairs(start, end)),
            in_service=branch["br_status"] != 0,
            is_transformer=branch.flags("transformer", False) | (ratio != 1) | (shift != 0),
            r_pu=branch["br_r"],
            x_pu=branch["br_x"],
            b_pu=2 * b_half,
            g_from_pu=branch.get("g_fr", 0) / ratio**2,
            b_from_pu=(b_from - b_half) / ratio**2,
            g_to_pu=branch.get("g_to", 0),
            b_to_pu=b_to - b_half,
            ratio=ratio,
            shift_rad=shift / self.angle,
            angle_min_rad=np.where(is_free, -np.inf, low / self.angle),
            angle_max_rad=np.where(is_free, np.inf, high / self.angle),
            **{f"rate_{x}_pu": rating_pu(branch.get(f"rate_{x}", 0), self.power) for x in "abc"},
        )

    def dc_lines(self) -> Columns:
        """PowerModels counts power into the line at both ends: pt = loss0 − (1 − loss1)·pf."""
        line = self.table("dcline")

        def pu(column: str, default: float = 0) -> Floats:
            return line.get(column, default) / self.power

        loss_pu, share = pu("loss0"), line.get("loss1", 0)
        least_pu = (loss_pu - pu("pmaxt", np.inf)) / (1 - share)
        most_pu = (loss_pu - pu("pmint", -np.inf)) / (1 - share)
        return dc_line_columns(
            from_bus=line.buses("f_bus", self.find),
            to_bus=line.buses("t_bus", self.find),
            in_service=line["br_status"] != 0,
            p_pu=line["pf"] / self.power,
            # Rounded, so that the two ends' limits of a fixed line do not cross.
            p_min_pu=np.maximum(pu("pminf", -np.inf), least_pu).round(12),
            p_max_pu=np.minimum(pu("pmaxf", np.inf), most_pu).round(12),
            loss_fixed_pu=loss_pu,
            loss_share=share,
            q_from_pu=-pu("qf"),
            q_to_pu=-pu("qt"),
            q_from_min_pu=-pu("qmaxf", np.inf),
            q_from_max_pu=-pu("qminf", -np.inf),
            q_to_min_pu=-pu("qmaxt", np.inf),
            q_to_max_pu=-pu("qmint", -np.inf),
            vm_from_set_pu=line.get("vf", 1),
            vm_to_set_pu=line.get("vt", 1),
        )

    def costs(self, name: str) -> Costs | None:
        table = self.table(name)
        has_cost: Bools = np.array(["cost" in row for row in table.rows], dtype=bool)
        if not has_cost.any():
            return None
        table.refuse(~has_cost, "has no cost, though others have one")
        curves = list(zip(table["model"], (row["cost"] for row in table.rows), strict=True))
        return costs_from_curves(curves, self.power, f"the costs of {name}")

    def notes(self) -> tuple[str, ...]:
        unread = [
            key
            for key, value in self.data.items()
            if isinstance(value, dict) and value and key not in _READ
        ]
        for key in UNMODELLED_EQUIPMENT.keys() & unread:
            raise InputError(f"the case holds {UNMODELLED_EQUIPMENT[key]}, which are not modelled.")
        branch, shunt = self.table("branch"), self.table("shunt")
        return counted_notes(
            {
                "Storage units held at their present power, as loads": self.table("storage").flags(
                    "status", True
                ),
                "Branches whose current rating is not applied": branch.get("c_rating_a", 0) > 0,
                "Switched shunts held at their present step": shunt.flags("dispatchable", False),
                f"Other tables that are not applied ({', '.join(unread)})": len(unread),
            }
        )
