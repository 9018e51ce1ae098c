"""Plots of hydrothermal results."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tieline.common.arrays import Floats
from tieline.report.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Load,
    label,
    money_scale,
    name_ticks,
    panels,
    shared_legend,
)

_MOST_PANELS = 8
_MOST_GROUPED_SCENARIOS = 20
_SOURCES = {
    "hydro_gwh": ("Hydro", BLUE),
    "renewable_gwh": ("Renewable", GREEN),
    "thermal_gwh": ("Thermal", ORANGE),
    "deficit_gwh": ("Deficit", RED),
}


def _operations(result: Any, load: Load) -> list[Any]:
    """The operation under the policy in question and then, if it is there, under the myopic one."""
    if hasattr(result, "operation_result_id"):
        return [load(result.operation_result_id)]
    if hasattr(result, "after"):
        return [load(load(result.after.simulation_result_id).operation_result_id)]
    ids = dict(zip(result.policies["name"], result.policies["operation_result_id"], strict=True))
    return [load(ids[name]) for name in ("sddp", "myopic") if ids.get(name)]


def _by_path(operation: Any, table: str, column: str) -> Floats:
    """A column as [scenario, stage, element]."""
    rows = getattr(operation, table)
    order = np.lexsort((rows["stage"], rows["scenario"]))
    return np.asarray(rows[column][order].reshape(operation.scenarios, rows["stage"].max(), -1))


def _dates(operation: Any) -> Any:
    return _by_path(operation, "stages", "date")[0, :, 0]


def _largest_reservoirs(operation: Any) -> list[tuple[int, str]]:
    names = _by_path(operation, "reservoirs", "reservoir")[0, 0]
    by_size = np.argsort(-_by_path(operation, "reservoirs", "capacity_gwh")[0, 0], kind="stable")
    return [(place, label(names[place])) for place in sorted(by_size[:_MOST_PANELS])]


def storage(result: Any, load: Load) -> Figure | None:
    operations = _operations(result, load)
    if not operations or not len(operations[0].reservoirs):
        return None
    reservoirs = _largest_reservoirs(operations[0])
    figure, all_axes = panels(len(reservoirs), height_inches=2.3)
    for operation, colour in zip(operations, (BLUE, ORANGE), strict=False):
        capacity_gwh = _by_path(operation, "reservoirs", "capacity_gwh")
        stored_gwh = _by_path(operation, "reservoirs", "storage_gwh")
        full_percent = 100 * stored_gwh / np.where(capacity_gwh > 0, capacity_gwh, np.inf)
        name, stages = label(operation.policy_name), np.arange(full_percent.shape[1])
        for axes, (place, _) in zip(all_axes, reservoirs, strict=True):
            axes.plot(full_percent[..., place].mean(axis=0), color=colour, label=f"{name}: mean")
            for low, opacity in ((25, 0.25), (10, 0.12)):
                band = np.percentile(full_percent[..., place], [low, 100 - low], axis=0)
                span = f"P{low} to P{100 - low}"
                axes.fill_between(stages, *band, color=colour, alpha=opacity, lw=0, label=span)
    for axes, (_, name) in zip(all_axes, reservoirs, strict=True):
        axes.set(title=name, ylim=(-2, 102), ylabel="Storage (% of capacity)")
        name_ticks(axes, _dates(operations[0]), 4)
    shared_legend(figure)
    return figure


def water_values_in_operation(result: Any, load: Load) -> Figure | None:
    operation = next(iter(_operations(result, load)), None)
    if not operation or not len(operation.reservoirs) or operation.policy_name == "myopic":
        return None
    figure, (axes,) = panels()
    values = _by_path(operation, "reservoirs", "water_value_per_mwh").mean(axis=0)
    for place, name in _largest_reservoirs(operation):
        axes.plot(values[:, place], label=f" {name}")  # a leading underscore would hide it
    axes.set(ylabel=label(f"{result.currency} per MWh"), ylim=(min(0, values.min()), None))
    axes.set_title("What water is worth during each stage: the mean over the paths")
    name_ticks(axes, _dates(operation))
    shared_legend(figure)
    return figure


def water_values(result: Any, _: Load) -> Figure:
    """Against storage, for up to six of the stages."""
    table = result.water_values
    names = list(dict.fromkeys(table["reservoir"]))[:_MOST_PANELS]
    stages = np.unique(table["stage"])
    stages = stages[np.unique(np.linspace(0, len(stages) - 1, 6).round().astype(int))]
    figure, all_axes = panels(len(names), height_inches=2.3)
    for axes, name in zip(all_axes, names, strict=True):
        for stage in stages:
            rows = table.take((table["reservoir"] == name) & (table["stage"] == stage))
            axes.plot(rows["storage_percent"], rows["water_value_per_mwh"], label=rows["month"][0])
        axes.set(title=label(name), xlabel="Storage (% of capacity)")
        axes.set_ylabel(label(f"Water value ({result.currency} per MWh)"))
    shared_legend(figure)
    return figure


def generation_mix(result: Any, load: Load) -> Figure | None:
    if not (operations := _operations(result, load)):
        return None
    figure, all_axes = panels(len(operations))
    for axes, operation in zip(all_axes, operations, strict=True):
        mix_gwh = [_by_path(operation, "areas", name).sum(axis=2).mean(axis=0) for name in _SOURCES]
        names, colours = zip(*_SOURCES.values(), strict=True)
        # A step for each stage, the last one included.
        edges, heights = (
            np.arange(len(mix_gwh[0]) + 1) - 0.5,
            np.c_[mix_gwh, np.array(mix_gwh)[:, -1]],
        )
        axes.stackplot(edges, heights, labels=names, colors=colours, step="post", lw=0)
        axes.set(title=f"Mean generation: {label(operation.policy_name)}", ylabel="GWh a stage")
        name_ticks(axes, _dates(operation), 4)
    shared_legend(figure)
    return figure


def convergence(result: Any, load: Load) -> Figure | None:
    if result.policy is None:
        return None
    bounds = load(result.policy.policy_result_id).run.policy.training.bounds
    divisor, unit = money_scale(bounds, result.currency)
    figure, (axes,) = panels(height_inches=2.4)
    axes.plot(np.arange(1, len(bounds) + 1), bounds / divisor, label="Lower bound")
    if getattr(result, "gap_percent", None) is not None:
        interval = result.simulated_low_cost / divisor, result.simulated_high_cost / divisor
        axes.axhspan(*interval, color=GREY, alpha=0.3, lw=0, label="Simulated cost: its interval")
    # The first few bounds can lie so far below that the rest would look flat.
    floor = bounds[min(len(bounds) // 20, 10)] / divisor
    ceiling = axes.dataLim.ymax
    if ceiling > floor:
        axes.set_ylim(floor - 0.05 * (ceiling - floor), ceiling + 0.05 * (ceiling - floor))
    axes.set(title="Convergence of SDDP", xlabel="Iteration", ylabel=unit)
    axes.legend(loc="lower right")
    return figure


def scenario_costs(result: Any, _: Load) -> Figure:
    if hasattr(result, "path_costs"):
        table = result.path_costs
        series = {name: table.take(table["name"] == name) for name in dict.fromkeys(table["name"])}
    else:
        table, series = result.scenarios, {result.policy_name: result.scenarios}
    divisor, unit = money_scale(table["cost"], result.currency)
    figure, (axes,) = panels()
    scenarios, width = np.unique(table["scenario"]), 0.8 / len(series)
    for place, (name, rows) in enumerate(series.items()):
        if len(scenarios) <= _MOST_GROUPED_SCENARIOS:
            left = np.searchsorted(scenarios, rows["scenario"]) - 0.4 + width * place
            axes.bar(left, rows["cost"] / divisor, width, align="edge", label=f" {label(name)}")
            axes.set(xticks=range(len(scenarios)), xticklabels=scenarios, xlabel="Scenario")
        else:
            axes.plot(np.sort(rows["cost"]) / divisor, label=f" {label(name)}")
            axes.set_xlabel("Scenarios, from the cheapest to the dearest under each policy")
    axes.set(title="Cost per scenario", ylabel=unit)
    shared_legend(figure)
    return figure
