"""The contingency sweep: solve every outage of a list from a solved base case, and rank them."""

from dataclasses import dataclass, replace

import numpy as np

from tieline.common.arrays import Complexes, Floats, Ints
from tieline.common.clock import Stopwatch
from tieline.common.errors import InputError
from tieline.common.workers import ONE_THREAD, Workers
from tieline.grid.flow.batch import CAREFUL, FAST, Outcome, Problem, solve_batch
from tieline.grid.flow.model import Model, Records, build_model, starting_state
from tieline.grid.flow.monitor import Bounds, build_watch
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.point import OperatingPoint
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect, Findings, Status, lost_load_points, worst_first
from tieline.grid.security.outages import Outages
from tieline.grid.security.splits import find_events
from tieline.grid.security.violations import Limits, Violations
from tieline.numerics.lane_lu import LANES

# In buses times outages. The most keeps a chunk to a fraction of a second, for Ctrl-C; below the
# least, a second thread costs more than it saves.
_MOST_WORK_A_CHUNK = 12_000_000
_LEAST_WORK_A_CHUNK = 100_000
MOST_VIOLATIONS = 5_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    """A sweep, ready to run."""

    network: Network  # with the base case's dispatch
    base: OperatingPoint
    outages: Outages
    limits: Limits
    fast: Problem
    special: Ints  # the outages that change a reference bus or its units

    @property
    def careful(self) -> Problem:
        """For what fails: damped, in double precision, with no unit at a limit at first."""
        base, model = self.base, self.fast.model
        start = starting_state(model, _voltage_pu(base), np.zeros(len(base.vm_pu), np.int64))
        return replace(self.fast, start=start, settings=CAREFUL)


def sweep(
    network: Network,
    base: PowerFlow,
    outages: Outages,
    criteria: Criteria,
    workers: Workers = ONE_THREAD,
) -> Findings:
    """`base` is the network's solved power flow, with the criteria's choice of reactive limits."""
    stopwatch = Stopwatch()
    plan = plan_sweep(network, base, outages, criteria)
    carried_mw = _carried_mw(plan)
    # Hard outages first, so that a chunk ends with its lanes finishing together.
    outcome = _solve_all(plan.fast, np.argsort(-carried_mw), workers, "Solving outages")
    failed = np.flatnonzero(~outcome.rows["solved"])
    if failed.size:
        second = _solve_all(plan.careful, failed, workers, "Retrying outages that diverged")
        second.rows["steps"] += outcome.rows["steps"]
        outcome.rows[failed] = second.rows[failed]
        outcome.reference_power_pu[failed] = second.reference_power_pu[failed]
        outcome = outcome._replace(hits=np.concatenate([outcome.hits, second.hits]))
    _limit_violations(len(outcome.hits))
    findings = _findings(plan, outcome, carried_mw, len(failed))
    return replace(findings, sweep_seconds=stopwatch.seconds)


def plan_sweep(network: Network, base: PowerFlow, outages: Outages, criteria: Criteria) -> Plan:
    point = base.point
    if point is None:
        raise ValueError("Outages need a solved base case.")
    network = replace(network, generators=replace(network.generators, p_pu=point.p_generator_pu))
    model, limits = (
        build_model(network, point.topology, criteria.q_limits),
        Limits(network, point, criteria),
    )
    allowed, quiet = (Bounds(*limits.thresholds(bars)) for bars in (limits.limit, limits.bar))
    events, special = find_events(network, model, outages)
    lowest_pu = float(point.vm_pu[point.topology.buses].min())
    fast = Problem(
        model=model,
        start=starting_state(model, _voltage_pu(point), base.at_limit),
        events=events,
        watch=build_watch(network, model, limits.rating_pu, allowed, quiet),
        settings=FAST._replace(lowest_voltage_pu=min(FAST.lowest_voltage_pu, 0.8 * lowest_pu)),
        shares_power=criteria.balance == "generators",
    )
    return Plan(network, point, outages, limits, fast, special)


def _voltage_pu(point: OperatingPoint) -> Complexes:
    return np.asarray(point.vm_pu * np.exp(1j * point.va_rad))


def _carried_mw(plan: Plan) -> Floats:
    s_from, _ = plan.limits.flows_pu
    p_pu = np.abs(np.concatenate([s_from.real, plan.base.p_generator_pu]))[plan.outages.element]
    return np.bincount(plan.outages.owner, p_pu * plan.network.base_mva, len(plan.outages)).astype(
        float
    )


def _limit_violations(count: int) -> None:
    if count > MOST_VIOLATIONS:
        raise InputError(
            f"These outages cause more than {MOST_VIOLATIONS:,} violations, the most that a sweep "
            "keeps. Loosen the criteria, or run fewer outages at a time."
        )


def _solve_chunk(problem: Problem, outages: Ints) -> Outcome:
    outcome, _ = solve_batch(problem, outages)
    # A chunk is an even sample, so it can tell long before the end that the whole is far too many.
    if len(outcome.hits) > MOST_VIOLATIONS // 20 and not problem.settings.double_precision:
        _limit_violations(len(outcome.hits) * len(problem.events.references) // len(outages) // 4)
    outcome.hits["outage"] = outages[outcome.hits["outage"]]
    return outcome


def _solve_all(problem: Problem, outages: Ints, workers: Workers, label: str) -> Outcome:
    """The outcome has a row for every outage of the problem; those not asked for are zero."""
    work = len(outages) * len(problem.start) * (16 if problem.settings.double_precision else 1)
    threads = max(1, min(workers.count, work // _LEAST_WORK_A_CHUNK))
    count = threads * (1 + work // (threads * _MOST_WORK_A_CHUNK))
    count = max(1, min(count, -(-len(outages) // LANES)))
    chunks = [outages[first::count].copy() for first in range(count)]
    parts = workers.map(_solve_chunk, problem, chunks, label)
    rows = np.zeros(len(problem.events.references), parts[0].rows.dtype)
    power_pu = np.zeros(problem.events.references.shape, complex)
    for chunk, part in zip(chunks, parts, strict=True):
        rows[chunk], power_pu[chunk] = part.rows, part.reference_power_pu
    return Outcome(rows, power_pu, np.concatenate([part.hits for part in parts]))


def _findings(plan: Plan, outcome: Outcome, carried_mw: Floats, retried: int) -> Findings:
    rows, count, base_mva = outcome.rows, len(plan.outages), plan.network.base_mva
    solved = rows["solved"]

    def figure(values: Floats) -> Floats:
        return np.where(solved, values, np.nan)

    def place(name: str) -> Ints:
        return np.where(solved, rows[name], -1).astype(np.int64)

    violations = _violations(plan.limits, outcome.hits)
    load_points = lost_load_points(rows["lost_load"] * base_mva)
    points = load_points + np.bincount(violations.outage, violations.points, count)
    effect = np.full(count, Effect.NONE)
    effect[violations.outage] = Effect.MARGINAL
    effect[violations.outage[~violations.marginal]] = effect[load_points > 0] = Effect.VIOLATIONS
    effect[~solved] = Effect.DIVERGED
    status = np.where(rows["breached"] | (load_points > 0), Status.VIOLATIONS, Status.SECURE)
    loading = figure(100 * rows["max_loading"])
    excess = _reference_excess_pu(plan, outcome.reference_power_pu) * base_mva
    islanded_start, islanded_bus = _islanded(plan)
    return Findings(
        outages=plan.outages,
        ranking=worst_first(effect, figure(points), loading, carried_mw),
        status=np.where(solved, status, Status.DIVERGED),
        effect=effect,
        points=figure(points),
        carried_mw=carried_mw,
        lost_load_mw=rows["lost_load"] * base_mva,
        shed_load_mw=rows["shed_load"] * base_mva,
        lost_generation_mw=rows["lost_generation"] * base_mva,
        max_loading_percent=loading,
        max_loading_branch=place("max_loading_branch"),
        min_voltage_pu=figure(rows["min_voltage"]),
        min_voltage_bus=place("min_voltage_bus"),
        max_voltage_pu=figure(rows["max_voltage"]),
        max_voltage_bus=place("max_voltage_bus"),
        reference_excess_mw=figure(excess[0]),
        reference_excess_mvar=figure(excess[1]),
        iterations=rows["steps"].astype(np.int64),
        max_mismatch_pu=figure(rows["mismatch"]),
        islanded_start=islanded_start,
        islanded_bus=islanded_bus,
        violations=violations,
        inherited=plan.limits.in_base_case(),
        retried=retried,
        sweep_seconds=0.0,
    )


def _violations(limits: Limits, hits: Records) -> Violations:
    outage, element = hits["outage"].astype(np.int64), hits["element"].astype(np.int64)
    found = limits.charged(outage, element, np.sqrt(hits["square"]))
    # The bits of a positive float32 sort as the number does, which spares a sort by two keys.
    falling = 0x7FFFFFFF - found.points.astype(np.float32).view(np.int32)
    return found.take(np.argsort(found.outage << 32 | falling, kind="stable"))


def _islanded(plan: Plan) -> tuple[Ints, Ints]:
    events, buses = plan.fast.events, plan.network.buses
    bus = plan.fast.model.order[events.cut_bus]
    outage = np.repeat(np.arange(len(plan.outages)), np.diff(events.cut_start))
    real = ~buses.is_star_point[bus]
    bus, outage = bus[real], outage[real]
    start = np.searchsorted(outage, np.arange(len(plan.outages) + 1))
    return start, bus[np.lexsort((buses.number[bus], outage))]


def _reference_excess_pu(plan: Plan, power_pu: Complexes) -> Floats:
    """[P or Q, outage]: how far the reference buses are past the limits of their units."""
    model: Model = plan.fast.model
    units, references = model.units, plan.fast.events.references
    limits_pu = np.array([units.p_min_pu, units.q_min_pu, units.p_max_pu, units.q_max_pu])
    per_bus_pu = np.array([units.per_bus(limit, len(model.order)) for limit in limits_pu])
    bounds_pu = per_bus_pu[:, model.order[references]]
    for outage in plan.special:
        tripped = plan.outages.elements(outage) - len(plan.network.branches)
        tripped = tripped[(tripped >= 0) & units.live[np.maximum(tripped, 0)]]
        at_reference = model.position[units.bus[tripped], None] == references[outage]
        bounds_pu[:, outage] -= limits_pu[:, tripped] @ at_reference
    produced_pu = np.array([power_pu.real, power_pu.imag])
    excess_pu = produced_pu - np.clip(produced_pu, bounds_pu[:2], bounds_pu[2:])
    summed_pu: Floats = (excess_pu * (references >= 0)).sum(axis=2)
    return summed_pu
