"""The whole state after an outage, for those who need more than its row of the sweep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.flow.batch import Workspace, solve_batch
from tieline.grid.flow.readout import checked_flow
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import BusKind, Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Outages, without_elements
from tieline.grid.security.sweep import Plan, plan_sweep
from tieline.grid.topology import find_topology
from tieline.numerics.lane_lu import LANES


@dataclass(frozen=True, eq=False)
class Aftermath:
    """A network and its power flow, which can be the base case of a further sweep.

    The network has the elements out, the islanded buses isolated, the reference marked, the lost
    power made up in its set points and the shed load taken off, whether or not its flow solved.
    """

    network: Network
    flow: PowerFlow
    lost_load_pu: float


def aftermaths(
    network: Network, base: PowerFlow, outages: Outages, criteria: Criteria
) -> Iterator[Aftermath]:
    """The states that `sweep` reduces to rows, in the order of `outages`."""
    plan = plan_sweep(network, base, outages, criteria)
    for first in range(0, len(outages), LANES):
        batch = np.arange(first, min(first + LANES, len(outages)))
        states: dict[int, Aftermath] = {}
        for problem in (plan.fast, plan.careful):
            outcome, work = solve_batch(problem, batch)
            for lane, outage in enumerate(batch.tolist()):
                states[outage] = _read(plan, outage, work, lane, outcome.rows[lane])
            batch = batch[~outcome.rows["solved"]]
            if not batch.size:
                break
        yield from states.values()


def _read(plan: Plan, outage: int, work: Workspace, lane: int, row: np.void) -> Aftermath:
    kept = work.lanes.load_kept.reshape(-1, LANES)[:, lane]
    after = _network_after(plan, outage, work.dispatch.p[lane], kept)
    topology, model = find_topology(after), plan.fast.model
    flow = checked_flow(after, topology, model, work, lane, row, "from the base case")
    return Aftermath(after, flow, float(row["lost_load"]))


def _network_after(plan: Plan, outage: int, p_pu: Floats, island_load_kept: Floats) -> Network:
    network = without_elements(plan.network, plan.outages.elements(outage))
    buses, generators, live = network.buses, network.generators, plan.base.topology.buses
    kept = np.where(live, island_load_kept[plan.base.topology.island], 1)
    kind = _kinds_after(plan, outage)
    kept[kind == BusKind.ISOLATED] = 1
    q_kept = np.where(generators.is_dispatchable_load, kept[generators.bus], 1)
    return replace(
        network,
        buses=replace(
            buses,
            kind=kind,
            p_load_pu=buses.p_load_pu * kept,
            q_load_pu=buses.q_load_pu * kept,
            vm_pu=np.where(live, plan.base.vm_pu, 1),
            va_rad=plan.base.va_rad,
        ),
        generators=replace(
            generators, p_pu=p_pu[: len(generators)].copy(), q_pu=generators.q_pu * q_kept
        ),
    )


def _kinds_after(plan: Plan, outage: int) -> Ints:
    events, order = plan.fast.events, plan.fast.model.order
    kind, references = plan.network.buses.kind.copy(), events.references[outage]
    kind[kind == BusKind.REFERENCE] = BusKind.VOLTAGE_CONTROLLED
    kind[plan.base.topology.references] = BusKind.VOLTAGE_CONTROLLED
    kind[order[references[references >= 0]]] = BusKind.REFERENCE
    cut = events.cut_bus[events.cut_start[outage] : events.cut_start[outage + 1]]
    kind[order[cut]] = BusKind.ISOLATED
    return kind
