"""The data from which the page's script draws a network."""

from typing import Any

import numpy as np

from tieline.common.table import Table
from tieline.report.plots.positions import network_graph, positions

_MOST_VIOLATIONS = 100  # drawn for one outage: the worst


def _rounded(values: Any, decimals: int) -> list[float | None]:
    return [row["value"] for row in Table(value=np.round(values.astype(float), decimals)).rows()]


def diagram_data(state: Any, outages: Table[Any] | None = None) -> dict[str, Any]:
    """An outage refers to branches and buses by their place in these lists."""
    numbers, start, end = network_graph(state)
    points, buses, branches = positions(len(numbers), start, end), state.buses, state.branches
    bus_places = {number: place for place, number in enumerate(numbers.tolist())}
    unit_buses = [bus_places[number] for number in state.generators["bus"].tolist()]
    places = {
        "branches": {name: place for place, name in enumerate(branches["name"])},
        "buses": {f"bus {number}": place for number, place in bus_places.items()},
        "units": dict(zip(state.generators["name"], unit_buses, strict=True)),
    }
    priced = "price_per_mwh" in buses.columns
    return {
        "x": _rounded(points[:, 0], 5),
        "y": _rounded(points[:, 1], 5),
        "bus": buses["bus"].tolist(),
        "voltage": _rounded(buses["vm_pu"], 4),
        "price": _rounded(buses["price_per_mwh"], 2) if priced else None,
        "units": sorted(set(unit_buses)),
        "from": start.tolist(),
        "to": end.tolist(),
        "name": branches["name"].tolist(),
        "loading": _rounded(branches["loading_percent"], 1),
        "outages": [_outage(outages, row, places) for row in range(len(outages))]
        if outages
        else [],
    }


def _outage(outages: Table[Any], row: int, places: dict[str, dict[str, int]]) -> dict[str, Any]:
    elements, violations = outages.cell(row, "elements"), outages.cell(row, "violations")
    worst = violations.take(np.argsort(-violations["points"], kind="stable")[:_MOST_VIOLATIONS])
    branches, buses = places["branches"], places["buses"]
    found = worst.rows()
    return {
        "name": outages.cell(row, "name"),
        "diverged": outages.cell(row, "status") == "diverged",
        "violations": len(violations),
        "branches": [branches[name] for name in elements if name in branches],
        "buses": [places["units"][name] for name in elements if name in places["units"]]
        + [buses[f"bus {number}"] for number in outages.cell(row, "islanded_buses")],
        "overloads": [
            [branches[each["name"]], round(each["loading_percent"], 1)]
            for each in found
            if each["kind"] == "overload"
        ],
        "voltages": [
            [buses[each["name"]], each["voltage_pu"] and round(each["voltage_pu"], 4)]
            for each in found
            if each["kind"] != "overload"
        ],
    }
