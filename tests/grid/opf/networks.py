"""Small random networks that use every part of the model."""

from dataclasses import replace

import numpy as np

from tests.grid.plain_newton import random_network
from tieline.grid.network import Costs, DcLines


def polynomial_costs(coefficients):
    none = np.zeros((len(coefficients), 0))
    return Costs(np.array(coefficients, float), np.zeros(len(coefficients), int), none, none)


def priced_network(seed):
    """With cubic, piecewise and reactive costs, angle limits, a load that bids and a DC line."""
    network, random = random_network(seed), np.random.default_rng(seed)
    units, branches, last = network.generators, network.branches, len(network.buses) - 1
    bidder = {"bus": last, "unit": "L", "in_service": True, "p_pu": 0, "q_pu": 0, "vm_set_pu": 1}
    bidder |= {"p_min_pu": -0.1, "p_max_pu": 0, "q_min_pu": -0.03, "q_max_pu": 0}
    units = replace(
        units, q_max_pu=units.q_max_pu + 0.3 * (seed % 2), p_max_pu=1.5 * units.p_max_pu
    )
    units = replace(units, **{k: np.append(getattr(units, k), v) for k, v in bidder.items()})
    count = len(units)

    polynomial = random.uniform([0, 1500, 0, 0], [100, 3000, 900, 90], (count, 4))
    point_count = np.where(random.random(count) < 0.4, 4, 0)
    power = np.linspace(units.p_min_pu, units.p_max_pu, 4, axis=1)
    slopes = np.sort(random.uniform(1500, 4000, (count, 3)))
    cost = np.c_[np.zeros(count), np.cumsum(slopes * np.diff(power), axis=1)]
    swing = random.uniform(0.03, 0.1, len(branches))
    line = [0.02, 0, 0.05, 0.001, 0.02, 0, 0, -0.01, 0.01, -0.02, 0.02, 1, 1]
    return replace(
        network,
        generators=units,
        branches=replace(branches, angle_min_rad=-swing, angle_max_rad=swing),
        dc_lines=DcLines(np.array([0]), np.array([last]), np.array([True]), *np.c_[line]),
        active_costs=Costs(polynomial * (point_count == 0)[:, None], point_count, power, cost),
        reactive_costs=polynomial_costs(random.uniform(0, [1, 10, 200], (count, 3))),
        dc_line_costs=polynomial_costs([[0, 5, 0]]),
    )
