"""AC power flow at a network's set points: the sweep's solver, run on the outage of nothing."""

from collections.abc import Iterator

import numpy as np

from tieline.common.arrays import Complexes
from tieline.common.clock import Stopwatch
from tieline.common.errors import InputError
from tieline.grid.flow.batch import CAREFUL, FAST, Problem, Settings, solve_batch
from tieline.grid.flow.dc import dc_angles_rad
from tieline.grid.flow.events import no_outage
from tieline.grid.flow.model import Model, build_model, starting_state
from tieline.grid.flow.monitor import watch_nothing
from tieline.grid.flow.readout import read_point
from tieline.grid.flow.solution import CHECKED_MISMATCH_PU, PowerFlow, energised
from tieline.grid.flow.units import voltage_set_points_pu
from tieline.grid.network import Network
from tieline.grid.point import Attempt, mismatch_pu

_SOLVER = "newton"


def solve_power_flow(network: Network, q_limits: bool = True) -> PowerFlow:
    """Solve, and check the power balance with code that the solver does not share."""
    stopwatch = Stopwatch()
    model = build_model(network, energised(network), q_limits)
    events = no_outage(model.position[model.topology.references])
    watch, none_limited = watch_nothing(network, model), np.zeros(len(network.buses), np.int64)
    attempts: list[Attempt] = []
    for description, settings, voltage_pu in _tries(network, model):
        start = starting_state(model, voltage_pu, none_limited)
        problem = Problem(model, start, events, watch, settings, shares_power=False)
        outcome, work = solve_batch(problem, np.zeros(1, np.int64))
        steps = int(outcome.rows["steps"][0])
        if not outcome.rows["solved"][0]:
            attempts.append(Attempt(_SOLVER, description, steps, "did not converge"))
            continue
        point, at_limit = read_point(network, model.topology, model, work, 0)
        worst_pu = float(np.abs(mismatch_pu(network, point).view(np.float64)).max())
        if worst_pu < CHECKED_MISMATCH_PU:
            attempts.append(Attempt(_SOLVER, description, steps, "solved"))
            return PowerFlow(point, at_limit, worst_pu, tuple(attempts), stopwatch.seconds)
        failure = f"failed the check: power balance off by {worst_pu:.1e} pu"
        attempts.append(Attempt(_SOLVER, description, steps, failure))
    return PowerFlow(None, none_limited, None, tuple(attempts), stopwatch.seconds)


def _tries(network: Network, model: Model) -> Iterator[tuple[str, Settings, Complexes]]:
    buses, units = network.buses, model.units
    regulated = units.per_bus(units.regulates, len(buses)) > 0
    set_pu = voltage_set_points_pu(units, len(buses))
    vm_pu = np.where(regulated, set_pu, np.where(buses.vm_pu > 0, buses.vm_pu, 1))
    given_pu = vm_pu * np.exp(1j * buses.va_rad)
    yield "from the case's voltages", FAST._replace(tolerance_pu=1e-8), given_pu
    yield "damped, in double precision", CAREFUL, given_pu
    try:
        angles_rad = dc_angles_rad(network, model.topology, units)
    except InputError:
        angles_rad = buses.va_rad[model.topology.references][model.topology.island]
    yield (
        "damped, from DC angles",
        CAREFUL,
        np.where(regulated, set_pu, 1) * np.exp(1j * angles_rad),
    )
