"""A pandapower network, from its JSON or in memory, as a `Network`.

pandapower itself is not needed, and no class that a file names is ever loaded.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tieline.common.arrays import Bools, Complexes
from tieline.grid.network import Buses, BusKind, Network
from tieline.grid.readers.columns import bus_columns, counted_notes, stack, star_points
from tieline.grid.readers.frames import Frame
from tieline.grid.readers.pandapower_branches import all_branches
from tieline.grid.readers.pandapower_net import Net
from tieline.grid.readers.pandapower_units import SOURCES, Sources, costs, dc_lines

_READ = {*SOURCES, "bus", "line", "trafo", "trafo3w", "impedance", "dcline", "controller"}
_READ |= {"load", "motor", "storage", "ward", "shunt", "asymmetric_load", "asymmetric_sgen"}


def network_from_json(data: Mapping[str, Any], name: str, edition: str) -> Network:
    net = data["_object"]
    net = json.loads(net) if isinstance(net, str) else net
    tables = {
        key: json.loads(value["_object"])
        for key, value in net.items()
        if isinstance(value, dict) and value.get("_class") == "DataFrame"
    }
    return _network(Net(net, tables), name, edition)


def network_from_net(net: Mapping[str, Any]) -> Network:
    tables = {
        key: value.astype(object).where(value.notna(), None).to_dict("split")
        for key, value in net.items()
        if hasattr(value, "columns")
    }
    return _network(Net(net, tables), str(net.get("name") or "net"), "pandapower network")


def _network(net: Net, name: str, edition: str) -> Network:
    for key in sorted(net.tables.keys() - _READ):
        if "in_service" in net.tables[key]["columns"]:
            table = net.table(key)
            table.refuse(_is_on(table), "is in service, and such equipment is not modelled")
    branches, open_ended_pu = all_branches(net)
    buses = _buses(net)
    buses = replace(
        buses,
        g_shunt_pu=buses.g_shunt_pu + open_ended_pu.real,
        b_shunt_pu=buses.b_shunt_pu + open_ended_pu.imag,
    )
    sources = Sources(net, buses, branches)
    return Network(
        name=name,
        edition=edition,
        base_mva=net.base_mva,
        buses=sources.buses(),
        generators=sources.generators(),
        branches=branches,
        dc_lines=dc_lines(net),
        active_costs=costs(net, SOURCES, "p"),
        reactive_costs=costs(net, SOURCES, "q"),
        dc_line_costs=costs(net, ("dcline",), "p"),
        notes=_notes(net),
    )


def _is_on(table: Frame) -> Bools:
    return table.flags("in_service", True)


def _buses(net: Net) -> Buses:
    bus, three, ward = net.bus, net.table("trafo3w"), net.table("xward")
    vm_min_pu, vm_max_pu = np.zeros(len(bus)), np.full(len(bus), np.inf)
    np.maximum.at(vm_min_pu, net.merged, net.every_bus.get("min_vm_pu", 0.9))
    np.minimum.at(vm_max_pu, net.merged, net.every_bus.get("max_vm_pu", 1.1))
    load_pu, shunt_pu = _by_bus_pu(net, _loads_mva(net)), _by_bus_pu(net, _shunts_mva(net))
    own = bus_columns(
        number=net.numbers,
        name=bus.texts("name"),
        kind=np.where(_is_on(bus), BusKind.LOAD, BusKind.ISOLATED),
        base_kv=net.base_kv,
        p_load_pu=load_pu.real,
        q_load_pu=load_pu.imag,
        g_shunt_pu=shunt_pu.real,
        b_shunt_pu=-shunt_pu.imag,
        vm_pu=net.result(bus, "vm_pu", 1),
        va_rad=np.radians(net.result(bus, "va_degree", 0)),
        vm_min_pu=vm_min_pu,
        vm_max_pu=vm_max_pu,
    )

    def inside(column: str, default: float) -> Any:
        return np.concatenate([net.result(table, column, default) for table in (three, ward)])

    added = star_points(stack(Buses, own), np.r_[net.at(three, "hv_bus"), net.at(ward)]) | {
        "is_star_point": np.arange(len(three) + len(ward)) < len(three),
        "kind": np.where(np.r_[_is_on(three), _is_on(ward)], BusKind.LOAD, BusKind.ISOLATED),
        "vm_pu": inside("vm_internal_pu", 1),
        "va_rad": np.radians(inside("va_internal_degree", 0)),
    }
    return stack(Buses, own, added)


def _by_bus_pu(net: Net, drawn_mva: list[tuple[Frame, Complexes]]) -> Complexes:
    total = np.zeros(len(net.bus), dtype=complex)
    for table, power in drawn_mva:
        np.add.at(total, net.at(table), power * table.get("scaling", 1) * _is_on(table))
    total /= net.base_mva
    return total


def _power(table: Frame, p: str = "p", q: str = "q") -> Complexes:
    return table.pair(f"{p}_mw", f"{q}_mvar")


def _loads_mva(net: Net) -> list[tuple[Frame, Complexes]]:
    load, storage, motor = map(net.table, ("load", "storage", "motor"))
    vm_pu = net.result(net.bus, "vm_pu", 1)[net.at(load)]
    factors, depends = [], np.zeros(len(load), dtype=bool)
    for power in "pq":
        z, i = (
            load.get(f"const_{x}_{power}_percent", load.get(f"const_{x}_percent", 0)) / 100
            for x in "zi"
        )
        factors.append(1 + i * (vm_pu - 1) + z * (vm_pu**2 - 1))
        depends |= (z != 0) | (i != 0)
    net.held["Voltage-dependent loads held at their last solved power, or that at 1 pu"] = (
        depends & _is_on(load)
    )
    net.held["Controllable loads and storage held at their present power"] = np.concatenate(
        [table.flags("controllable", False) & _is_on(table) for table in (load, storage)]
    )
    motor_mw = motor["pn_mech_mw"] * motor["loading_percent"] / motor["efficiency_percent"]
    return [
        (load, (load["p_mw"] * factors[0] + 1j * load["q_mvar"] * factors[1]).astype(complex)),
        (storage, _power(storage)),
        (motor, motor_mw * (1 + 1j * np.tan(np.arccos(motor["cos_phi"]))).astype(complex)),
        *((ward, _power(ward, "ps", "qs")) for ward in map(net.table, ("ward", "xward"))),
        *(
            (table, sign * _power(table, f"p_{phase}", f"q_{phase}"))
            for table, sign in (
                (net.table("asymmetric_load"), 1),
                (net.table("asymmetric_sgen"), -1),
            )
            for phase in "abc"
        ),
    ]


def _shunts_mva(net: Net) -> list[tuple[Frame, Complexes]]:
    """What they draw at 1 pu."""
    shunt = net.table("shunt")
    shunt.refuse(
        shunt.flags("step_dependency_table", False) & _is_on(shunt),
        "takes its values from a table by step, which is not modelled",
    )
    base_kv = net.base_kv[net.at(shunt)]
    return [
        (
            shunt,
            _power(shunt) * shunt.get("step", 1) * (base_kv / shunt.get("vn_kv", base_kv)) ** 2,
        ),
        *((ward, _power(ward, "pz", "qz")) for ward in map(net.table, ("ward", "xward"))),
    ]


def _notes(net: Net) -> tuple[str, ...]:
    options = net.settings.get("user_pf_options") or {}
    return counted_notes(
        net.held
        | {
            "Controllers that do not act": _is_on(net.table("controller")),
            f"Power flow options that are not applied ({', '.join(options)})": len(options),
        }
    )
