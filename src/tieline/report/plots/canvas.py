"""The look that all plots share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tieline.common.text import printable

Load = Callable[[str], Any]
"""Gives the stored result that has this id."""

BLUE, ORANGE, GREEN, RED, GREY = "#1f6fb2", "#e08a1e", "#3a9a6b", "#c8372d", "#8a929b"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign is a currency, and a name is never a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "tieline",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, "#8e5fb0", GREY, RED]),
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
}
_WIDTH_INCHES = 9.0
_LONGEST_LABEL = 36


def panels(count: int = 1, height_inches: float = 2.9) -> tuple[Figure, list[Axes]]:
    """Two abreast."""
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(_WIDTH_INCHES, height_inches * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def label(name: object) -> str:
    text = printable(str(name)).replace("\n", " ")
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def name_ticks(axes: Axes, names: Any, most: int = 6) -> None:
    """Label some of the positions 0, 1, ... on the horizontal axis."""
    places = MaxNLocator(most, integer=True, steps=[1, 2, 3, 6, 10]).tick_values(0, len(names) - 1)
    shown = sorted({int(place) for place in places if 0 <= place < len(names)})
    axes.set_xticks(shown, [label(names[place]) for place in shown])


def named_bars(axes: Axes, names: Any, values: Any, colours: Any = BLUE) -> None:
    """Horizontal bars, the first on top."""
    axes.barh(np.arange(len(names)), values, color=colours)
    axes.set_yticks(np.arange(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)


def money_scale(values: Any, currency: str) -> tuple[float, str]:
    """A divisor that keeps an axis's numbers short, and the unit that goes with it."""
    largest = np.nanmax(np.abs(values), initial=0)
    for divisor, word in ((1e9, "billion "), (1e6, "million ")):
        if largest >= divisor:
            return divisor, label(word + currency)
    return 1.0, label(currency)


def shared_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper right", ncols=min(len(labels), 6))
