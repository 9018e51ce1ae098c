"""Which plots each kind of result has."""

from collections.abc import Callable, Collection
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from tieline.report.plots import grid, hydro, trials
from tieline.report.plots.canvas import STYLE, Load

Plot = Callable[[Any, Load], Figure | None]

_OPERATION: dict[str, Plot] = {
    "storage": hydro.storage,
    "water_values": hydro.water_values_in_operation,
    "generation_mix": hydro.generation_mix,
    "scenario_costs": hydro.scenario_costs,
}
_PLOTS: dict[str, dict[str, Plot]] = {
    "GridState": {
        "network": grid.network,
        "voltage_profile": grid.voltage_profile,
        "dispatch": grid.dispatch,
    },
    "ContingencyAnalysisResult": {"worst_outages": grid.worst_outages},
    "Comparison": {"before_and_after": grid.before_and_after},
    "Sensitivity": {"sensitivity": grid.sensitivity},
    "SddpResult": {"convergence": hydro.convergence},
    "HydroSimulation": _OPERATION,
    "HydroComparison": _OPERATION | {"convergence": hydro.convergence},
    "HydroWhatIf": {"storage": hydro.storage},
    "WaterValues": {"water_values": hydro.water_values},
    "AnalystExperiment": {"analyst_runs": trials.analyst_runs},
    "Evaluation": {"models": trials.models},
}


def plots_of(result: Any, load: Load, without: Collection[str] = ()) -> dict[str, Figure]:
    """A result without a solution has none."""
    kinds = [kind.__name__ for kind in type(result).__mro__]
    plots = next((_PLOTS[kind] for kind in kinds if kind in _PLOTS), {})
    if result.has_no_solution:
        return {}
    with matplotlib.rc_context(STYLE):
        drawn = {name: plot(result, load) for name, plot in plots.items() if name not in without}
    return {name: figure for name, figure in drawn.items() if figure}
