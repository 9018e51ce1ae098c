"""The secure dispatch as one nonlinear program that holds the state after every outage.

It is written symbolically from the network's data and shares nothing with the code under test.
Stations hold their voltage after an outage, as they do without reactive limits.
"""

import casadi
import numpy as np


class _Program:
    def __init__(self):
        self.variables, self.rows = [], []

    def add(self, lower, upper, start):
        x = casadi.SX.sym("x", len(start))
        self.variables.append((x, *np.broadcast_arrays(lower, upper, start)))
        return x

    def require(self, values, lower, upper):
        self.rows.append((values, *(np.full(values.numel(), end) for end in (lower, upper))))

    def minimum(self, objective):
        x, lower, upper, start = zip(*self.variables, strict=True)
        rows, row_lower, row_upper = zip(*self.rows, strict=True)
        problem = {"x": casadi.vertcat(*x), "f": objective, "g": casadi.vertcat(*rows)}
        options = {"ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-7}, "print_time": False}
        options["ipopt"]["bound_relax_factor"] = 0  # else each excess goes below zero, at its price
        solver = casadi.nlpsol("all_states", "ipopt", problem, options)
        given = map(np.concatenate, (start, lower, upper, row_lower, row_upper))
        found = solver(**dict(zip(("x0", "lbx", "ubx", "lbg", "ubg"), given, strict=True)))
        assert solver.stats()["success"]
        return float(found["f"])


def _state(program, network, closed, live, vm_bounds):
    """The voltages, what each bus must be fed, and the squared flows at both ends."""
    b, buses, n = network.branches, network.buses, len(network.buses)
    vm = program.add(*vm_bounds, np.ones(n))
    fixed = ~live | (np.arange(n) == live.argmax())
    va = program.add(np.where(fixed, 0, -np.inf), np.where(fixed, 0, np.inf), np.zeros(n))
    p = buses.p_load_pu + buses.g_shunt_pu * vm**2
    q = buses.q_load_pu - buses.b_shunt_pu * vm**2
    squares = {}
    for k in np.flatnonzero(closed & live[b.from_bus]).tolist():
        y, f, t = 1 / complex(b.r_pu[k], b.x_pu[k]), int(b.from_bus[k]), int(b.to_bus[k])
        inner, angle = vm[f] / b.ratio[k], va[f] - va[t] - b.shift_rad[k]
        for bus, own, other, turn in ((f, inner, vm[t], angle), (t, vm[t], inner, -angle)):
            cos, sin = own * other * casadi.cos(turn), own * other * casadi.sin(turn)
            active = y.real * (own**2 - cos) - y.imag * sin
            reactive = y.imag * (cos - own**2) - y.real * sin - b.b_pu[k] / 2 * own**2
            p[bus] += active
            q[bus] += reactive
            squares.setdefault(k, []).append(active**2 + reactive**2)
    return vm, p, q, squares


def _largest_part(network, closed):
    b, part = network.branches, np.arange(len(network.buses))
    for _ in part:
        for one, other in ((b.from_bus, b.to_bus), (b.to_bus, b.from_bus)):
            np.minimum.at(part, one[closed], part[other[closed]])
    return part == np.bincount(part).argmax()


def least_objective(network, price_per_pu, with_generators):
    """Cost plus penalty. No unit may reach a limit of its output while making up lost power."""
    b, g, buses, program = network.branches, network.generators, network.buses, _Program()
    n, everything = len(buses), np.ones(len(network.buses), bool)
    at_bus = casadi.DM(np.eye(n)[:, g.bus])
    output = program.add(g.p_min_pu, g.p_max_pu, g.p_pu)
    reactive = program.add(g.q_min_pu, g.q_max_pu, 0 * g.p_pu)
    band = buses.vm_min_pu, buses.vm_max_pu
    set_points, p, q, squares = _state(program, network, b.in_service, everything, band)
    program.require(casadi.vertcat(at_bus @ output - p, at_bus @ reactive - q), 0, 0)
    for k, ends in squares.items():
        program.require(casadi.vertcat(*ends), -np.inf, b.rate_a_pu[k] ** 2)
    terms = network.active_costs.polynomial.T
    objective = sum(casadi.dot(casadi.DM(term), output**k) for k, term in enumerate(terms))

    for outage in range(len(b) + len(g) * with_generators):
        closed, on = np.split(np.arange(len(b) + len(g)) != outage, [len(b)])
        live = _largest_part(network, closed)
        on &= live[g.bus]
        deficit = casadi.dot(casadi.DM(1.0 * ~on), output) - buses.p_load_pu[~live].sum()
        made = (output + deficit * g.p_max_pu / g.p_max_pu[on].sum()) * (1.0 * on)
        vm, p, q, squares = _state(program, network, closed, live, (0.5, 1.5))
        holds = np.isin(np.arange(n), g.bus[on])
        reference = np.lexsort(
            (-np.bincount(g.bus, g.p_max_pu * on, n), ~(holds & (buses.kind == 3)))
        )[0]
        for chosen, balance in (
            (live & (np.arange(n) != reference), at_bus @ made - p),
            (live & ~holds, q),
            (holds | ~live, vm - set_points),
        ):
            program.require(balance[np.flatnonzero(chosen).tolist()], 0, 0)
        # The penalty starts at half of each tolerance.
        outside = program.add(0, np.inf, np.zeros(n))
        program.require(vm - outside - buses.vm_max_pu, -np.inf, 0.0005)
        program.require(buses.vm_min_pu - vm - outside, -np.inf, 0.0005)
        objective += 10 * price_per_pu * casadi.sum1(outside)
        for k, ends in squares.items():
            rating = b.rate_b_pu[k] if np.isfinite(b.rate_b_pu[k]) else b.rate_a_pu[k]
            if np.isfinite(rating):
                over = program.add(0, np.inf, np.zeros(1))
                program.require(casadi.vertcat(*ends) - (1.0005 * rating + over) ** 2, -np.inf, 0)
                objective += price_per_pu * over
    return program.minimum(objective)
