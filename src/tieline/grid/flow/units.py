"""Everything that injects power at a bus, as one list: the generators, then DC terminals."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.network import BusKind, Network
from tieline.grid.topology import Topology

UNLIMITED_PU = 1e5  # stands in for infinity, so that limits can be added and taken away again


@dataclass(frozen=True, eq=False)
class Units:
    bus: Ints
    live: Bools
    is_source: Bools  # a generator proper: it can be the reference, and makes up lost power
    is_load: Bools
    regulates: Bools
    partner: Ints  # the other terminal of a DC line, else the unit itself
    p_pu: Floats
    q_pu: Floats
    vm_set_pu: Floats
    p_min_pu: Floats
    p_max_pu: Floats
    q_min_pu: Floats
    q_max_pu: Floats

    def per_bus(self, values: Floats | Bools, bus_count: int) -> Floats:
        return np.bincount(self.bus, values * self.live, bus_count).astype(np.float64)


def list_units(network: Network, topology: Topology, q_limits: bool = True) -> Units:
    generators, lines = network.generators, network.dc_lines
    count, terminals = len(generators), np.zeros(2 * len(lines), bool)

    def joined(*columns: Floats) -> Floats:
        return np.clip(np.concatenate(columns), -UNLIMITED_PU, UNLIMITED_PU)

    delivered_pu = lines.p_pu * (1 - lines.loss_share) - lines.loss_fixed_pu
    q_min_pu = joined(generators.q_min_pu, lines.q_from_min_pu, lines.q_to_min_pu)
    q_max_pu = joined(generators.q_max_pu, lines.q_from_max_pu, lines.q_to_max_pu)
    controlled = network.buses.kind != BusKind.LOAD
    controlled[topology.references] = True
    is_load = generators.is_dispatchable_load
    # Without reactive limits, as in MATPOWER, loads hold a controlled bus that has nothing else.
    keeps_factor = is_load & (q_limits | np.isin(generators.bus, generators.bus[~is_load]))
    terminal_regulates = (q_max_pu > q_min_pu)[count:] | (not q_limits)
    from_ends = count + np.arange(len(lines))
    return Units(
        bus=np.concatenate([generators.bus, lines.from_bus, lines.to_bus]),
        live=np.concatenate([topology.generators, topology.dc_lines, topology.dc_lines]),
        is_source=np.concatenate([~is_load, terminals]),
        is_load=np.concatenate([is_load, terminals]),
        regulates=np.concatenate([controlled[generators.bus] & ~keeps_factor, terminal_regulates]),
        partner=np.concatenate([np.arange(count), from_ends + len(lines), from_ends]),
        p_pu=joined(generators.p_pu, -lines.p_pu, delivered_pu),
        q_pu=joined(generators.q_pu, lines.q_from_pu, lines.q_to_pu),
        vm_set_pu=joined(generators.vm_set_pu, lines.vm_from_set_pu, lines.vm_to_set_pu),
        p_min_pu=joined(generators.p_min_pu, -lines.p_pu, delivered_pu),
        p_max_pu=joined(generators.p_max_pu, -lines.p_pu, delivered_pu),
        q_min_pu=q_min_pu,
        q_max_pu=q_max_pu,
    )


def voltage_set_points_pu(units: Units, bus_count: int) -> Floats:
    """Per bus, that of its last unit as in MATPOWER, where DC terminals come last; else 1."""
    set_pu = np.ones(bus_count)
    chosen = units.live & (units.regulates | units.is_source)
    set_pu[units.bus[chosen]] = units.vm_set_pu[chosen]
    return set_pu


def reactive_ranges_pu(units: Units, q_limits: bool) -> tuple[Floats, Floats]:
    """What each unit may give. One that does not regulate has no range around its set point."""
    if not q_limits:
        free_pu = UNLIMITED_PU * units.regulates
        return units.q_pu - free_pu, units.q_pu + free_pu
    within_pu = np.clip(units.q_pu, units.q_min_pu, units.q_max_pu)
    fixed_pu = np.where(units.is_load, units.q_pu, within_pu)
    return (
        np.where(units.regulates, units.q_min_pu, fixed_pu),
        np.where(units.regulates, units.q_max_pu, fixed_pu),
    )


def share_active_pu(units: Units, p_pu: Floats, references: Ints, produced_pu: Floats) -> Floats:
    """Give what each reference bus produces beyond its schedule to its first generator."""
    sources = np.flatnonzero(units.live & units.is_source & np.isin(units.bus, references))
    buses, first = np.unique(units.bus[sources], return_index=True)
    shared_pu = p_pu * units.live
    shared_pu[sources[first]] += (produced_pu - units.per_bus(p_pu, len(produced_pu)))[buses]
    return shared_pu


def share_reactive_pu(units: Units, fixed_pu: Floats, free: Bools, produced_pu: Floats) -> Floats:
    """Split each bus's output so that its free units stand at the same share of their ranges."""
    count, bus = len(produced_pu), units.bus
    to_share_pu = (produced_pu - units.per_bus(fixed_pu * ~free, count))[bus]
    # A missing limit counts as just wide enough for all that the bus could ask of the unit.
    limits_pu = np.array([units.q_min_pu, units.q_max_pu])
    finite_pu = (np.abs(limits_pu) * (np.abs(limits_pu) < UNLIMITED_PU)).sum(axis=0)
    wide_pu = np.abs(to_share_pu) + units.per_bus(finite_pu * free, count)[bus]
    low_pu, high_pu = np.clip(limits_pu, -wide_pu, wide_pu)
    weight = (high_pu - low_pu + 1e-12) * free
    above_pu = to_share_pu - units.per_bus(low_pu * free, count)[bus]
    share = weight / np.where(free & units.live, units.per_bus(weight, count)[bus], 1)
    return np.where(free, low_pu + above_pu * share, fixed_pu) * units.live
