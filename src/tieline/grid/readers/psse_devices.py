"""DC converters, FACTS devices and induction machines, held at what a solved RAW file shows.

The file does not list their power. But if its voltages are a solution, the power that is left
over at their buses is theirs.
"""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from tieline.common.arrays import Complexes, Floats, Ints
from tieline.common.errors import InputError
from tieline.grid.network import DcLines, Network
from tieline.grid.readers.columns import BusPositions, Columns, dc_line_columns, listed, stack
from tieline.grid.readers.psse_records import RawFile
from tieline.grid.readers.psse_transformers import bus_positions
from tieline.grid.stated import stated_balance
from tieline.grid.topology import connected_parts


@dataclass(frozen=True)
class Device:
    kind: str
    name: str
    buses: list[int]


def devices_in_service(raw: RawFile, find: BusPositions) -> list[Device]:
    devices = []
    for kind in (
        "two-terminal DC line",
        "VSC DC line",
        "multi-terminal DC line",
        "FACTS device",
        "induction machine",
    ):
        for record in raw.sections[kind]:
            head = raw.rows(kind, record[:1])
            if not head["MODE"][0]:
                continue
            if kind.endswith("DC line"):
                count = int(head["NCONV"][0]) if kind.startswith("multi") else 2
                head.refuse(np.array([count < 1]), "a DC line needs converters.")
                buses = bus_positions(raw.rows("converter", record[1 : 1 + count]), "I", find)
            else:
                fields = "IJ" if kind == "FACTS device" and head["J"][0] else "I"
                buses = np.concatenate([bus_positions(head, field, find) for field in fields])
            devices.append(Device(kind, head.texts("NAME")[0], buses.tolist()))
    return devices


def hold_devices(network: Network, devices: list[Device]) -> Network:
    """Devices between buses become DC lines of fixed power; the others, loads or shunts."""
    names = "; ".join(
        f"{kind} {listed([repr(device.name) for device in group])}"
        for kind, group in groupby(devices, lambda device: device.kind)
    )
    buses, balance = network.buses, stated_balance(network)
    at_device = np.isin(np.arange(len(buses)), [bus for d in devices for bus in d.buses])
    devices_on_node = np.bincount(balance.node, at_device)[balance.node]
    if (unsolved := ~balance.is_met & (devices_on_node == 0)).any():
        raise InputError(
            f"tieline does not model {names}. It can hold such equipment at a solved case's power, "
            f"but this case is not solved (bus {buses.number[unsolved][0]} is out of balance). "
            "Solve and save the case in PSS/E, or replace the equipment with loads."
        )
    drawn_pu = balance.left_pu / np.maximum(devices_on_node, 1)
    groups = [group for group in _joined_buses(len(buses), devices) if len(group) > 1]
    alone = at_device & ~np.isin(np.arange(len(buses)), [bus for g in groups for bus in g])
    motors = [device.buses[0] for device in devices if device.kind == "induction machine"]
    has_motor = np.isin(np.arange(len(buses)), motors)
    load_pu = drawn_pu * (alone & has_motor)
    buses = replace(
        buses,
        p_load_pu=buses.p_load_pu + load_pu.real,
        q_load_pu=buses.q_load_pu + load_pu.imag,
        b_shunt_pu=buses.b_shunt_pu - (alone & ~has_motor) * drawn_pu.imag / buses.vm_pu**2,
    )
    lines = [_links(group, drawn_pu, buses.vm_pu) for group in groups]
    note = f"Held at the file's solution, with no control: {names}."
    return replace(
        network,
        buses=buses,
        dc_lines=stack(DcLines, *lines) if lines else network.dc_lines,
        notes=(*network.notes, note),
    )


def _joined_buses(bus_count: int, devices: list[Device]) -> list[Ints]:
    """Devices that share a bus cannot be told apart, so they are held as one."""
    start, end = np.array([(d.buses[0], bus) for d in devices for bus in d.buses]).T
    part = connected_parts(bus_count, start, end)
    return [np.flatnonzero(part == label) for label in np.unique(part[start])]


def _links(group: Ints, drawn_pu: Complexes, vm_pu: Floats) -> Columns:
    """A line from each bus to the one that receives most. The first has the losses and its Q."""
    receiver = group[drawn_pu.real[group].argmin()]
    senders = group[group != receiver]
    is_first = senders == senders[0]
    return dc_line_columns(
        from_bus=senders,
        to_bus=receiver,
        p_pu=drawn_pu.real[senders],
        loss_fixed_pu=is_first * drawn_pu.real[group].sum(),
        q_from_pu=-drawn_pu.imag[senders],
        q_to_pu=is_first * -drawn_pu.imag[receiver],
        vm_from_set_pu=vm_pu[senders],
        vm_to_set_pu=vm_pu[receiver],
    )
