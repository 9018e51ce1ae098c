"""Plots of the grid's results."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tieline.report.plots.canvas import BLUE, GREY, ORANGE, RED, Load, label, named_bars, panels
from tieline.report.plots.positions import network_graph, positions

_MOST_BARS = 15
_MOST_MARKED_BUSES = 600


def network(state: Any, _: Load) -> Figure:
    numbers, start, end = network_graph(state)
    points, size = positions(len(numbers), start, end), 20 / np.sqrt(len(numbers))
    figure, (axes,) = panels(height_inches=6)
    colours = colormaps["YlOrRd"].with_extremes(bad=GREY)
    lines = LineCollection(list(np.stack([points[start], points[end]], 1)), cmap=colours, zorder=1)
    lines.set(
        array=state.branches["loading_percent"], clim=(-20, 110), linewidth=np.clip(size, 0.4, 2)
    )
    axes.add_collection(lines)
    x, y = points[: len(state.buses)].T
    dots = axes.scatter(x, y, c=state.buses["vm_pu"], s=min(40, 12 * size), cmap="viridis")
    figure.colorbar(lines, ax=axes, label="Loading (%)", shrink=0.6).ax.set_ylim(0, 110)
    figure.colorbar(dots, ax=axes, label="Voltage (pu)", shrink=0.6)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return figure


def voltage_profile(state: Any, _: Load) -> Figure | None:
    if getattr(state, "method", "") == "dc":
        return None
    figure, (axes,) = panels(height_inches=2.4)
    vm_pu = state.buses["vm_pu"]
    if len(vm_pu) <= _MOST_MARKED_BUSES:
        order = np.argsort(state.buses["bus"])
        axes.plot(vm_pu[order], "o", markersize=3)
        places = np.unique(np.linspace(0, len(order) - 1, 14).round().astype(int))
        axes.set_xticks(places, [str(number) for number in state.buses["bus"][order][places]])
        axes.set_xlabel("Bus")
    else:
        axes.plot(np.sort(vm_pu))
        axes.set_xlabel("Buses, from the lowest voltage to the highest")
    axes.set(ylabel="Voltage (pu)", title="Voltage profile")
    return figure


def dispatch(state: Any, _: Load) -> Figure:
    units = state.generators.take(np.argsort(-state.generators["p_mw"], kind="stable")[:_MOST_BARS])
    figure, (axes,) = panels(height_inches=1.0 + 0.17 * len(units))
    # A limit that stands for "none" would flatten all the bars.
    capacity_mw = np.where(units["p_max_mw"] < 20 * units["p_mw"].max(), units["p_max_mw"], np.nan)
    axes.barh(np.arange(len(units)), capacity_mw, color="#dde3e9", label="Maximum")
    named_bars(axes, units["name"], units["p_mw"])
    some = len(units) < len(state.generators)
    axes.set(xlabel="Output (MW)", title="Dispatch" + ": the largest outputs" * some)
    axes.legend(loc="lower right")
    return figure


def worst_outages(sweep: Any, _: Load) -> Figure | None:
    loading = sweep.outages["max_loading_percent"]
    rows = np.flatnonzero(np.isfinite(loading))[:_MOST_BARS]
    if not len(rows):
        return None
    figure, (axes,) = panels(height_inches=1.0 + 0.17 * len(rows))
    limit = sweep.criteria.max_loading_percent
    colours = np.where(loading[rows] > sweep.criteria.severe_loading_percent, RED, BLUE)
    named_bars(axes, sweep.outages["name"][rows], loading[rows], colours)
    axes.axvline(limit, color="black", linewidth=1)
    axes.set(xlabel="Highest loading after the outage (%)", title="The worst outages that solve")
    return figure


def before_and_after(comparison: Any, _: Load) -> Figure | None:
    moves = [
        (comparison.generator_changes, "name", "change_p_mw", "Output (MW)"),
        (comparison.branch_changes, "name", "change_loading_percent", "Loading (points of %)"),
        (comparison.bus_changes, "bus", "change_vm_pu", "Voltage (pu), by bus"),
        (comparison.outage_changes, "name", "change_max_loading_percent", "Worst loading (%)"),
    ]
    if not (shown := [move for move in moves if len(move[0])][:2]):
        return None
    figure, all_axes = panels(len(shown), height_inches=2.4)
    for axes, (table, key, column, title) in zip(all_axes, shown, strict=True):
        top = table.head(8)
        named_bars(axes, top[key], top[column], np.where(top[column] > 0, ORANGE, BLUE))
        axes.set_title(f"Change in {title[0].lower()}{title[1:]}")
    return figure


def sensitivity(sweep: Any, _: Load) -> Figure:
    points, optimal = sweep.points, sweep.analysis == "optimal power flow"
    first = ("objective_cost", "Cost per hour") if optimal else ("losses_mw", "Losses (MW)")
    figure, all_axes = panels(2)
    for axes, (column, title) in zip(
        all_axes, (first, ("min_voltage_pu", "Lowest voltage (pu)")), strict=True
    ):
        marker = "o" if len(points) < 50 else ""
        axes.plot(points["value"], points[column].astype(float), marker=marker, markersize=3)
        failed = points["value"][points["status"] != "solved"]
        on_axis = axes.get_xaxis_transform()
        axes.plot(
            failed, 0 * failed, "x", color=RED, transform=on_axis, clip_on=False, in_layout=False
        )
        axes.set(title=title, xlabel=f"{label(sweep.parameter)} ({sweep.unit})")
    return figure
