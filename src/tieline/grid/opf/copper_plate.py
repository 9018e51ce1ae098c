"""What the load would cost with no network in the way: the yardstick for losses and congestion."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from tieline.grid.network import Branches, Buses, BusKind, DcLines, Network
from tieline.grid.opf.solve import solve_opf
from tieline.grid.topology import find_topology


def copper_plate_cost_per_hour(network: Network) -> float | None:
    """The least cost with all units and loads on one bus; None if the minimum outputs forbid it."""
    live, units = find_topology(network), network.generators
    load_pu = network.buses.p_load_pu[live.buses].sum(keepdims=True)
    bus = replace(
        _first(network.buses, 1),
        kind=np.array([BusKind.REFERENCE.value]),
        p_load_pu=load_pu,
        g_shunt_pu=np.zeros(1),
        vm_min_pu=np.ones(1),
        vm_max_pu=np.ones(1),
    )
    unlimited = np.full(len(units), np.inf)
    plate = replace(
        network,
        buses=bus,
        generators=replace(
            units,
            bus=np.zeros_like(units.bus),
            in_service=live.generators,
            q_min_pu=-unlimited,
            q_max_pu=unlimited,
        ),
        branches=_first(network.branches, 0),
        dc_lines=_first(network.dc_lines, 0),
        reactive_costs=None,
        dc_line_costs=None,
    )
    optimum = solve_opf(plate, "native").optimum
    return optimum.cost_per_hour if optimum else None


def _first[Columns: (Buses, Branches, DcLines)](columns: Columns, count: int) -> Columns:
    kept: dict[str, Any] = {f.name: getattr(columns, f.name)[:count] for f in fields(columns)}
    return replace(columns, **kept)
