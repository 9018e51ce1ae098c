"""One parameter swept over a range, with a solution at each value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.flow_tables import state_fields
from tieline.capabilities.grid.selection import BusNumber, Circuit, GridCase, Unit, grid_case
from tieline.capabilities.grid.what_if.loads import load_edit
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.clock import Stopwatch
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.grid import edits, naming
from tieline.grid.additions import AddShunt
from tieline.grid.network import Network
from tieline.report.summary import Summary

Parameter = Literal[
    "bus_load_mw",
    "all_loads_percent",
    "generator_maximum_mw",
    "generator_cost_per_mwh",
    "rating_mva",
    "tap_ratio",
    "added_shunt_mvar",
]
_PLACE_ARGUMENTS: dict[Parameter, tuple[str, ...]] = {
    "bus_load_mw": ("bus",),
    "all_loads_percent": ("area",),
    "generator_maximum_mw": ("bus", "unit"),
    "generator_cost_per_mwh": ("bus", "unit"),
    "rating_mva": ("from_bus", "to_bus", "circuit"),
    "tap_ratio": ("from_bus", "to_bus", "circuit"),
    "added_shunt_mvar": ("bus",),
}
MOST_POINTS = 10_000
_MOST_SHOWN = 12
_BUSES_PER_CHUNK = 5_000


class SweepPoint(Record):
    value: float
    status: Literal["solved", "infeasible", "diverged"]
    objective_cost: float | None
    losses_mw: float | None
    min_voltage_pu: float | None
    max_voltage_pu: float | None
    max_loading_percent: float | None


class Sensitivity(Result):
    """A solution for each value of one parameter. The study's network is as it was."""

    case_name: str
    edition: str
    analysis: Literal["optimal power flow", "power flow"]
    parameter: str
    unit: str
    solved_count: int
    points: Table[SweepPoint]
    sweep_seconds: float

    def summarize(self, say: Summary) -> None:
        solved = np.flatnonzero(self.points["status"] == "solved")
        optimal = self.analysis == "optimal power flow"
        if len(solved):
            figure, name = (
                ("the cost goes", "objective_cost") if optimal else ("losses go", "losses_mw")
            )
            first, last = (f"points[{row}]" for row in solved[[0, -1]])
            say.finding(
                f"As {{parameter}} in {{case_name}} ({{edition}}) goes from {{{first}.value}} to "
                f"{{{last}.value}} {{unit}}, {figure} from {{{first}.{name}:bare}} to "
                f"{{{last}.{name}}}."
            )
        else:
            say.finding("No value of {parameter} gives {case_name} ({edition}) a solution.")
        for row in np.flatnonzero(self.points["status"] != "solved")[: min(1, len(solved))]:
            say.text(
                "{solved_count} of the {points} values have a solution. The first without one is "
                f"{{points[{row}].value}} {{unit}} ({{points[{row}].status}})."
            )
        headers = {"value": "Value", "status": "Status", "objective_cost": "Cost"}
        headers |= {"losses_mw": "Losses", "min_voltage_pu": "Lowest V"}
        headers |= {"max_loading_percent": "Top loading"}
        shown = np.linspace(0, len(self.points) - 1, min(len(self.points), _MOST_SHOWN))
        say.table("points", headers, shown.round().astype(int).tolist())
        say.note("Each value is one {analysis}. The study's network is as it was.")


@dataclass(frozen=True)
class _Knob:
    name: str
    unit: str
    edit: Callable[[float], Edit[Network]]


def _bus_knob(network: Network, parameter: Parameter, bus: int, unit: str | None) -> _Knob:
    if parameter == "bus_load_mw":
        name = f"the load at bus {bus}"
        return _Knob(name, "MW", lambda value: load_edit(network, bus, value, None)[0])
    if parameter == "added_shunt_mvar":
        name = f"a shunt added at bus {bus}"
        return _Knob(name, "Mvar", lambda value: AddShunt(bus=bus, q_mvar=value))
    name = naming.generator_names(network)[naming.find_generator(network, bus, unit)]
    is_cost = parameter == "generator_cost_per_mwh"
    edit, field = (
        edits.ChangeGenerator(bus=bus, unit=unit),
        "cost_per_mwh" if is_cost else "p_max_mw",
    )
    return _Knob(
        f"the {'cost' if is_cost else 'maximum'} of the {name}",
        "per MWh" if is_cost else "MW",
        lambda value: edit.model_copy(update={field: value}),
    )


def _branch_knob(network: Network, parameter: Parameter, edit: edits.ChangeBranch) -> _Knob:
    row = naming.find_branches(network, edit.from_bus, edit.to_bus, edit.circuit)[0]
    setting, unit = ("rating", "MVA") if parameter == "rating_mva" else ("tap", "pu")
    return _Knob(
        f"the {setting} of {naming.branch_names(network)[row]}",
        unit,
        lambda value: edit.model_copy(update={parameter: value}),
    )


def _values(start: float, stop: float, step: float | None, count: int) -> list[float]:
    if step is not None:
        if abs(stop - start) / step >= MOST_POINTS:
            raise InputError(f"That is over {MOST_POINTS:,} values. Take a larger step.")
        count = int(abs(stop - start) / step + 1e-9) + 1
        stop = start + np.sign(stop - start) * step * (count - 1)
    return list(np.linspace(start, stop, count).round(9).tolist())


def _solve_points(network: Network, chunk: list[tuple[float, Edit[Network]]]) -> list[SweepPoint]:
    return [_solve_point(value, edit.apply(network)) for value, edit in chunk]


def _solve_point(value: float, network: Network) -> SweepPoint:
    if network.active_costs is None:
        from tieline.grid.flow.ac import solve_power_flow

        point, cost = solve_power_flow(network).point, None
        status = "solved" if point else "diverged"
    else:
        from tieline.grid.opf.solve import solve_opf

        found = solve_opf(network)
        status = found.status
        point, cost = (
            (found.optimum.point, found.optimum.cost_per_hour) if found.optimum else (None, None)
        )
    figures = state_fields(network, point) | {
        "value": value,
        "status": status,
        "objective_cost": cost,
    }
    return SweepPoint(**{name: figures[name] for name in SweepPoint.model_fields})


_SWEEP = (
    "([<run>] [<figure>] sensitivity [sweep | analysis | study] [<figure>] [to"
    " | versus] | [<run> | parametric] sweep | vary | scan | step | ramp"
    " | how <figure> (change | vary | respond | depend) [with | as | to | when]"
    " | how sensitive <figure> to | [plot] <figure> (versus | against | as function))"
)
_SWEPT = {
    "bus_load_mw": ("load <bus> | <bus> load", "[mw]"),
    "all_loads_percent": ("[all | total] load [level | scaling] [area {area}]", "%"),
    "generator_maximum_mw": (
        "<generator> (pmax | capacity) | (pmax | capacity) <generator>",
        "[mw]",
    ),
    "generator_cost_per_mwh": (
        "<generator> (cost | price | offer) | (cost | price | offer) <generator>",
        "[[$] (/ | per) mwh]",
    ),
    "rating_mva": ("<branch> (rating | limit) | (rating | limit) <branch>", "[mva | mw]"),
    "tap_ratio": ("<branch> tap [ratio] | tap [ratio] <branch>", "[pu]"),
    "added_shunt_mvar": (
        "(shunt | capacitor | cap) [bank] [size] <bus> | <bus> (shunt | capacitor) [size]",
        "[mvar]",
    ),
}


@capability(
    "opf",
    phrasings=[
        f"{_SWEEP} ({swept}) {{parameter={parameter}}} [go | vary | range | is! vary]"
        f" [from | between | over] {{start}} [{unit}] (to | and | - | . .)"
        f" {{stop}} {unit}"
        f" [[with] (steps | increments) [size] [=] {{step}} [{unit}] | {{step}} {unit}"
        f" (steps | increments) | (by | every) {{step}} [{unit}]"
        f" | [with] {{count}} (points | values"
        " | steps)] [[and | .] [plot | report | track | watch] <figure> [and <figure>]]"
        for parameter, (swept, unit) in _SWEPT.items()
    ],
    examples=["Sweep the load at bus 4 from 40 to 120 MW in steps of 20"],
)
def run_sensitivity_sweep(
    context: Context,
    parameter: Parameter,
    start: float,
    stop: float,
    step: Annotated[float | None, Field(gt=0)] = None,
    count: Annotated[int, Field(ge=2, le=MOST_POINTS, description="Without a step.")] = 6,
    bus: Annotated[BusNumber | None, Field(description="Of the load, unit or shunt.")] = None,
    unit: Unit = None,
    from_bus: BusNumber | None = None,
    to_bus: BusNumber | None = None,
    circuit: Circuit = None,
    area: Annotated[BusNumber | None, Field(description="Narrows all_loads_percent.")] = None,
    case: GridCase = None,
) -> Sensitivity:
    """Solve for each value of one parameter over a range. The study's network stays as it is."""
    network = grid_case(context, case)
    place = {"bus": bus, "unit": unit, "area": area}
    place |= {"from_bus": from_bus, "to_bus": to_bus, "circuit": circuit}
    for name, value in place.items():
        if value is not None and name not in _PLACE_ARGUMENTS[parameter]:
            taken = ", ".join(_PLACE_ARGUMENTS[parameter])
            raise InputError(f"Sweeping {parameter} takes no {name}. It takes {taken}.")
    if parameter == "all_loads_percent":
        knob = _Knob(
            "the load" if area is None else f"the load of area {area}",
            "% of its present level",
            lambda value: edits.ScaleLoads(area=area, p_factor=value / 100, q_factor=value / 100),
        )
    elif parameter in ("rating_mva", "tap_ratio"):
        if from_bus is None or to_bus is None or min(start, stop) <= 0:
            raise InputError(f"Sweeping {parameter} needs from_bus, to_bus and values above zero.")
        branch = edits.ChangeBranch(from_bus=from_bus, to_bus=to_bus, circuit=circuit)
        knob = _branch_knob(network, parameter, branch)
    elif bus is None:
        raise InputError(f"Sweeping {parameter} needs a bus.")
    else:
        knob = _bus_knob(network, parameter, bus, unit)
    values = _values(start, stop, step, count)
    options = {"parameter": knob.name, "values": values}
    return context.cached(
        Sensitivity, network, options, lambda: _sweep(context, network, knob, values)
    )


def _sweep(context: Context, network: Network, knob: _Knob, values: list[float]) -> Sensitivity:
    stopwatch = Stopwatch()
    trials = [(value, knob.edit(value)) for value in values]
    for _, edit in (trials[0], trials[-1]):
        edit.apply(network)  # a bad end of the range is refused before any solve
    size = max(1, min(_BUSES_PER_CHUNK // len(network.buses), len(trials) // context.workers.count))
    chunks = [trials[first : first + size] for first in range(0, len(trials), size)]
    solved = context.workers.map(_solve_points, network, chunks, "Sensitivity sweep")
    points = [point for chunk in solved for point in chunk]
    return Sensitivity(
        case_name=network.name,
        edition=network.edition,
        analysis="power flow" if network.active_costs is None else "optimal power flow",
        parameter=knob.name,
        unit=knob.unit,
        solved_count=sum(point.status == "solved" for point in points),
        points=Table.from_rows(SweepPoint, points),
        sweep_seconds=stopwatch.seconds,
    )
