"""Plots of the analyst's runs and of evaluations."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tieline.report.plots.canvas import Load, name_ticks, named_bars, panels, shared_legend


def analyst_runs(experiment: Any, _: Load) -> Figure:
    figure, (axes,) = panels()
    for column, name in (("gap_percent", "On the paths"), ("fresh_gap_percent", "Fresh samples")):
        axes.plot(experiment.runs[column].astype(float), "o", label=name)
    axes.axhline(0, color="black", linewidth=1)
    axes.set(title="The analyst's runs", xlabel="Run", ylabel="Cost above SDDP (%)")
    name_ticks(axes, experiment.runs["run"], 12)
    shared_legend(figure)
    return figure


def models(evaluation: Any, _: Load) -> Figure:
    rows = evaluation.models
    figure, (success, time) = panels(2, height_inches=1.2 + 0.3 * len(rows))
    named_bars(success, rows["model"], rows["success_percent"])
    success.set(title="Tasks done right (%)", xlim=(0, 100))
    median = rows["median_seconds"]
    spread = np.abs([median - rows["p10_seconds"], rows["p90_seconds"] - median])
    time.errorbar(median, np.arange(len(rows)), xerr=spread, fmt="o", capsize=3)
    time.set(title="Seconds a request: median, P10 to P90", ylim=success.get_ylim(), yticks=[])
    time.set_xlim(left=0)
    return figure
