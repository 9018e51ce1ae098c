"""Time the AC optimal power flow beside Ipopt, on PGLib's typical cases of 1,000 to 14,000 buses.

    uv run --group peers python benchmarks/opf.py [PATTERN]

Our side is the whole of `solve_opf`: set-up, ordering, iterations and the check. Ipopt's side is
its solve alone, on a plain casadi model at tolerance 1e-6. It is given our starting point, since a
flat one takes it longer and sometimes fails. Both are CPU time on one thread.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import statistics
import time

import casadi
import numpy as np
from opf_cases import pglib_cases

from tieline.grid.admittance import two_ports
from tieline.grid.network import Network
from tieline.grid.opf.model import formulate
from tieline.grid.opf.newton import newton_system
from tieline.grid.opf.solve import solve_opf
from tieline.grid.opf.start import starting_state
from tieline.grid.readers import load_network
from tieline.grid.topology import find_topology


def ipopt_baseline(network: Network) -> tuple[float, int, float]:
    """Seconds, iterations and cost (NaN if it fails) of the textbook polar model."""
    live = find_topology(network)
    buses, units, branches = network.buses, network.generators, network.branches
    on, closed, fed = (np.flatnonzero(m) for m in (live.generators, live.branches, live.buses))
    va, vm = casadi.SX.sym("va", len(buses)), casadi.SX.sym("vm", len(buses))
    p, q = casadi.SX.sym("p", len(on)), casadi.SX.sym("q", len(on))

    def into_buses(at: np.ndarray, values: casadi.SX) -> casadi.SX:
        pattern = casadi.Sparsity.triplet(len(buses), len(at), at.tolist(), list(range(len(at))))
        return casadi.mtimes(casadi.DM(pattern, 1), values)

    p_net = into_buses(units.bus[on], p) - buses.p_load_pu - vm**2 * buses.g_shunt_pu
    q_net = into_buses(units.bus[on], q) - buses.q_load_pu + vm**2 * buses.b_shunt_pu
    ff, ft, tf, tt = (port[closed] for port in two_ports(branches))
    start, end = branches.from_bus[closed], branches.to_bus[closed]
    angle, both = va[start] - va[end], vm[start] * vm[end]
    cos, sin = both * casadi.cos(angle), both * casadi.sin(angle)
    loadings = []
    for at, own, mutual, sign in ((start, ff, ft, 1), (end, tt, tf, -1)):
        p_flow = vm[at] ** 2 * own.real + cos * mutual.real + sin * (sign * mutual.imag)
        q_flow = -(vm[at] ** 2) * own.imag - cos * mutual.imag + sin * (sign * mutual.real)
        p_net, q_net = p_net - into_buses(at, p_flow), q_net - into_buses(at, q_flow)
        loadings.append(p_flow**2 + q_flow**2)
    costs = network.active_costs.polynomial[on]
    model = {
        "x": casadi.vertcat(va, vm, p, q),
        "f": casadi.sum1(costs[:, 0] + p * costs[:, 1] + p**2 * costs[:, 2]),
        "g": casadi.vertcat(p_net[fed], q_net[fed], angle, *loadings),
    }
    settings = {"tol": 1e-6, "max_iter": 200, "print_level": 0, "sb": "yes"}
    options = {"ipopt": settings, "print_time": False}
    solver = casadi.nlpsol("opf", "ipopt", model, options)

    swing = np.where(live.buses, np.inf, 0)
    swing[live.references] = 0
    balanced, ratings = np.zeros(2 * len(fed)), np.tile(branches.rate_a_pu[closed] ** 2, 2)
    problem = formulate(network, live)
    guess = problem.operating_point(starting_state(problem, newton_system(problem)))
    began = time.process_time()
    found = solver(
        x0=np.r_[guess.va_rad, guess.vm_pu, guess.p_generator_pu[on], guess.q_generator_pu[on]],
        lbx=np.r_[-swing, buses.vm_min_pu, units.p_min_pu[on], units.q_min_pu[on]],
        ubx=np.r_[swing, buses.vm_max_pu, units.p_max_pu[on], units.q_max_pu[on]],
        lbg=np.r_[balanced, branches.angle_min_rad[closed], np.full(len(ratings), -np.inf)],
        ubg=np.r_[balanced, branches.angle_max_rad[closed], ratings],
    )
    seconds, stats = time.process_time() - began, solver.stats()
    return seconds, stats["iter_count"], float(found["f"]) if stats["success"] else np.nan


def native(network: Network) -> tuple[float, int, float]:
    began = time.process_time()
    result = solve_opf(network, "native")
    cost = result.optimum.cost_per_hour if result.optimum else np.nan
    return time.process_time() - began, result.iterations, cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="of case names, such as 2869")
    parser.add_argument("--repeats", type=int, default=1, help="of both sides; the best counts")
    arguments = parser.parse_args()
    native(load_network("case14"))  # compiles
    print("| case | Ipopt (s) | iterations | tieline (s) | iterations | ratio | cost differs by |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    ratios = []
    for case in pglib_cases(arguments.pattern, 1000, 14000):
        if "__" in case.name:
            continue
        network = load_network(str(case.path))
        runs = [(ipopt_baseline(network), native(network)) for _ in range(arguments.repeats)]
        theirs, ours = (min(side) for side in zip(*runs, strict=True))
        if np.isnan(theirs[2]):
            print(f"| {case.name} | not solved | {theirs[1]} | {ours[0]:.3f} | {ours[1]} | | |")
            continue
        ratios.append(theirs[0] / ours[0])
        print(
            f"| {case.name} | {theirs[0]:.2f} | {theirs[1]} | {ours[0]:.3f} | {ours[1]} "
            f"| {ratios[-1]:.0f} | {ours[2] / theirs[2] - 1:.0e} |",
            flush=True,
        )
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.0f}, least {min(ratios):.0f}.")


if __name__ == "__main__":
    main()
