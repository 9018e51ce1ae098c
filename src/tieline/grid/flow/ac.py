"""AC power flow at a network's set points: the sweep's solver, run on the outage of nothing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tieline.common.arrays import Complexes, Floats
from tieline.common.clock import Stopwatch
from tieline.common.errors import InputError
from tieline.grid.flow.batch import CAREFUL, FAST, Problem, Settings, solve_batch
from tieline.grid.flow.dc import dc_angles_rad
from tieline.grid.flow.events import no_outage
from tieline.grid.flow.model import Model, build_model, starting_state
from tieline.grid.flow.monitor import watch_nothing
from tieline.grid.flow.readout import checked_flow
from tieline.grid.flow.solution import PowerFlow, energised
from tieline.grid.network import Network
from tieline.grid.point import Attempt, OperatingPoint

_LEAST_COSINE = -0.5  # 120°, which leaves room for branches with much resistance
_MOST_LOSSES = 1.1  # generation over load


def solve_power_flow(network: Network, q_limits: bool = True) -> PowerFlow:
    """Solve, and check the power balance with code that the solver does not share."""
    stopwatch = Stopwatch()
    model = build_model(network, energised(network), q_limits)
    events = no_outage(model.position[model.topology.references])
    watch, none_limited = watch_nothing(network, model), np.zeros(len(network.buses), np.int64)
    attempts: tuple[Attempt, ...] = ()
    for description, settings, voltage_pu in _tries(network, model):
        start = starting_state(model, voltage_pu, none_limited)
        problem = Problem(model, start, events, watch, settings, shares_power=False)
        outcome, work = solve_batch(problem, np.zeros(1, np.int64))
        flow = checked_flow(network, model.topology, model, work, 0, outcome.rows[0], description)
        if flow.point and _is_past_its_limit(network, flow.point):
            wrong = replace(flow.attempts[0], outcome="found only an unstable solution")
            flow = PowerFlow(None, none_limited, None, (wrong,), 0.0)
        attempts += flow.attempts
        if flow.point:
            break
    return replace(flow, attempts=attempts, solve_seconds=stopwatch.seconds)


def _is_past_its_limit(network: Network, point: OperatingPoint) -> bool:
    """Whether a branch is beyond the angle at which it carries most, as no grid is run."""
    branches = network.branches
    across_rad = (
        point.va_rad[branches.from_bus] - point.va_rad[branches.to_bus] - branches.shift_rad
    )
    return bool((np.cos(across_rad[point.topology.branches]) < _LEAST_COSINE).any())


def _tries(network: Network, model: Model) -> Iterator[tuple[str, Settings, Complexes]]:
    """Set points are left to the first step, which moves a bus's neighbours along with it."""
    buses = network.buses
    given_pu = np.where(buses.vm_pu > 0, buses.vm_pu, 1) * np.exp(1j * buses.va_rad)
    yield "from the case's voltages", FAST._replace(tolerance_pu=1e-8), given_pu
    with suppress(InputError):  # the network may have no DC power flow
        yield "damped, from DC angles", CAREFUL, np.exp(1j * _likely_angles_rad(network, model))
    yield "damped, from the case's voltages", CAREFUL, given_pu


def _likely_angles_rad(network: Network, model: Model) -> Floats:
    """DC angles, with the losses that the schedule allows for put on the loads."""
    load_pu = network.buses.p_load_pu
    scheduled_pu, total_pu = (
        model.units.p_pu[model.units.live].sum(),
        load_pu[model.topology.buses].sum(),
    )
    ratio = np.clip(scheduled_pu / total_pu, 1, _MOST_LOSSES) if total_pu > 0 else 1
    loaded = replace(network, buses=replace(network.buses, p_load_pu=load_pu * ratio))
    return dc_angles_rad(loaded, model.topology, model.units)
