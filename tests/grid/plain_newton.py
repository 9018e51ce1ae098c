"""A slow, dense, textbook power flow and outage study, as the oracle for the sweep.

It shares the `Network` with the code under test, and nothing else.
"""

from dataclasses import dataclass, replace

import numpy as np

from tieline.grid.network import Branches, Buses, DcLines, Generators, Network


def random_network(seed, most_buses=14):
    """A tree with a few more branches, so that there are loops, bridges and parallel circuits."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, most_buses + 1))
    pairs = [(int(rng.integers(bus)), bus) for bus in range(1, n)]
    pairs += [tuple(rng.choice(n, 2, replace=False)) for _ in range(rng.integers(1, n))]
    m, g = len(pairs), int(rng.integers(1, max(3, n // 2) + 1))
    at = np.r_[0, rng.integers(n, size=g - 1)]
    load = rng.uniform(0, 0.3, n) * (rng.random(n) < 0.8)
    kind = np.ones(n, int)
    kind[at], kind[0] = 2, 3
    tapped = rng.random(m) < 0.2
    p_max = load.sum() / g * rng.uniform(1.05, 2.5, g) + 0.01

    def texts(count):
        return np.array([str(k + 1) for k in range(count)], object)

    def spread(low, high, count):
        return rng.uniform(low, high, count)

    buses = Buses(
        rng.permutation(n) * 3 + 1, texts(n), kind, np.zeros(n, bool), kind * 0, kind * 0,
        np.full(n, 138.0), load, load * spread(0, 0.5, n), spread(0, 0.004, n),
        spread(-0.01, 0.03, n), np.ones(n), np.zeros(n), np.full(n, 0.97), np.full(n, 1.03),
    )  # fmt: skip
    generators = Generators(
        at, texts(g), np.ones(g, bool), np.full(g, load.sum() / g), np.zeros(g),
        spread(1, 1.03, n)[at], p_max * spread(0, 0.3, g), p_max, -spread(0.02, 0.2, g),
        spread(0.03, 0.3, g),
    )  # fmt: skip
    rating, zeros = spread(0.2, 1, m), np.zeros(m)
    branches = Branches(
        *np.array(pairs).T.copy(), texts(m), np.ones(m, bool), tapped, spread(0, 0.02, m),
        spread(0.02, 0.1, m), spread(0, 0.03, m), zeros, zeros, zeros, zeros,
        1 + tapped * spread(-0.02, 0.02, m), tapped * spread(-0.02, 0.02, m), rating,
        np.where(rng.random(m) < 0.5, 1.2 * rating, np.inf), zeros + np.inf, zeros - np.inf,
        zeros + np.inf,
    )  # fmt: skip
    no_lines = DcLines(np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool), *[np.zeros(0)] * 13)
    return Network(f"random{seed}", "generated", 100.0, buses, generators, branches, no_lines)


@dataclass
class State:
    voltage: np.ndarray
    live: np.ndarray
    p_generator: np.ndarray
    mva: np.ndarray  # per branch, at the larger end
    lost_load: float = 0.0
    lost_generation: float = 0.0


def solve(network, live, reference, q_limits, guess):
    """Newton in polar form; between solves, one round of switching at the reactive limits."""
    b, g, n = network.branches, network.generators, len(network.buses)
    closed = b.in_service & live[b.from_bus]
    series, tap = closed / (b.r_pu + 1j * b.x_pu), b.ratio * np.exp(1j * b.shift_rad)
    own = series + 0.5j * b.b_pu * closed
    f, t = np.eye(n)[b.from_bus], np.eye(n)[b.to_bus]
    y_from = (own / abs(tap) ** 2)[:, None] * f - (series / tap.conj())[:, None] * t
    y_to = own[:, None] * t - (series / tap)[:, None] * f
    y = (
        f.T @ y_from
        + t.T @ y_to
        + np.diag(network.buses.g_shunt_pu + 1j * network.buses.b_shunt_pu)
    )
    on = g.in_service & live[g.bus]
    p, least, most = (np.bincount(g.bus, v * on, n) for v in (g.p_pu, g.q_min_pu, g.q_max_pu))
    load = network.buses.p_load_pu + 1j * network.buses.q_load_pu
    set_point = np.zeros(n)
    set_point[g.bus[on]] = g.vm_set_pu[on]
    limit, v = np.zeros(n), np.where(live, guess, 1)
    others = live & (np.arange(n) != reference)
    for _ in range(20):
        holds = (set_point > 0) & (limit == 0)
        v = np.where(holds, v / abs(v) * set_point, v)
        wanted = p + 1j * (most * (limit > 0) + least * (limit < 0)) - load
        v = _newton(y, v, wanted, np.r_[others, live & ~holds])
        if v is None:
            return None
        made = v * (y @ v).conj() + load
        new = limit * (limit * (abs(v) - set_point) <= 1e-9)
        new += holds * others * (1 * (made.imag > most + 1e-9) - (made.imag < least - 1e-9))
        if not q_limits or (new == limit).all():
            p_generator = g.p_pu * on
            p_generator[np.flatnonzero(on & (g.bus == reference))[0]] += (made.real - p)[reference]
            mva = np.maximum(abs((f @ v) * (y_from @ v)), abs((t @ v) * (y_to @ v)))
            return State(v, live, p_generator, mva)
        limit = new
    return None


def _newton(y, v, wanted, free):
    for _ in range(30):
        s = v * (y @ v).conj()
        error = np.r_[(wanted - s).real, (wanted - s).imag][free]
        if abs(error).max(initial=0) < 1e-10:
            return v
        coupling = v[:, None] * (y * v).conj()
        both = np.c_[1j * (np.diag(s) - coupling), np.diag(s) + coupling]
        step = np.zeros(2 * len(v))
        step[free] = np.linalg.solve(np.r_[both.real, both.imag][np.ix_(free, free)], error)
        if abs(step).max() > 5:
            return None
        v = v * (1 + step[len(v) :]) * np.exp(1j * step[: len(v)])
    return None


def solve_base(network, q_limits):
    reference = int(np.flatnonzero(network.buses.kind == 3)[0])
    everything = np.ones(len(network.buses), bool)
    return solve(network, everything, reference, q_limits, everything + 0j)


def solve_outage(network, base, branches, generators, q_limits, shares):
    """Edit the network as the conventions say, and solve it. None if it has no solution."""
    b, g, buses, n = network.branches, network.generators, network.buses, len(network.buses)
    closed, on = b.in_service.copy(), g.in_service.copy()
    closed[branches], on[generators] = False, False
    part = np.arange(n)
    for _ in range(n):
        for one, other in ((b.from_bus, b.to_bus), (b.to_bus, b.from_bus)):
            np.minimum.at(part, one[closed], part[other[closed]])
    reference = int(np.flatnonzero(buses.kind == 3)[0])
    capacity = np.bincount(g.bus, g.p_max_pu * on, n)
    by_capacity = np.lexsort((buses.number, -capacity))
    fed = sorted(set(part[g.bus[on]]))
    kept = max(fed, key=lambda k: ((part == k).sum(), k == part[reference], -k), default=-1)
    live = part == kept
    on &= live[g.bus]
    lost_load, lost_generation = buses.p_load_pu[~live].sum(), base.p_generator[~on].sum()
    if not live.any():
        return State(
            base.voltage, live, base.p_generator * 0, b.x_pu * 0, lost_load, lost_generation
        )
    if not on[g.bus == reference].any():
        reference = next(bus for bus in by_capacity if live[bus])

    p, load_kept, deficit = base.p_generator * on, 1.0, lost_generation - lost_load
    if shares:
        room = np.maximum(g.p_max_pu - p if deficit > 0 else p - g.p_min_pu, 0) * on
        low, high = 0.0, 1e3
        for _ in range(80):
            level = (low + high) / 2
            moves = np.minimum(level * g.p_max_pu, room)
            low, high = (level, high) if moves.sum() < abs(deficit) else (low, level)
        p = p + np.sign(deficit) * moves
        shed = min(deficit - room.sum(), buses.p_load_pu[live].sum())
        if shed > 0:
            load_kept, lost_load = 1 - shed / buses.p_load_pu[live].sum(), lost_load + shed
    edited = replace(
        network,
        buses=replace(
            buses, p_load_pu=buses.p_load_pu * load_kept, q_load_pu=buses.q_load_pu * load_kept
        ),
        branches=replace(b, in_service=closed),
        generators=replace(g, in_service=on, p_pu=p),
    )
    state = solve(edited, live, reference, q_limits, base.voltage)
    return state and replace(state, lost_load=lost_load, lost_generation=lost_generation)
