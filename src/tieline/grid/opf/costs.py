"""Cost curves: their values, and their split into pieces on which they are polynomials."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from tieline.common.arrays import Floats
from tieline.grid.network import Costs, Network
from tieline.grid.point import OperatingPoint

# Published curves dent by rounding. A slope may fall by this share before a curve is refused.
_DENT_SHARE = 2e-3


def cost_per_hour(network: Network, point: OperatingPoint) -> float:
    """The objective at an operating point, from the curves as the file gives them."""
    live = point.topology
    parts = (
        (network.active_costs, point.p_generator_pu, live.generators),
        (network.reactive_costs, point.q_generator_pu, live.generators),
        (network.dc_line_costs, point.p_dc_line_pu, live.dc_lines),
    )
    return sum(float(curve_values(costs, power)[on].sum()) for costs, power, on in parts if costs)


def curve_values(costs: Costs, power_pu: Floats) -> Floats:
    values = polynomial_values(costs.polynomial, power_pu)
    for element in map(int, np.flatnonzero(costs.point_count)):
        values[element] = piece_at(costs, element, power_pu[element])(power_pu[element])
    return values


def polynomial_values(coefficients: Floats, power_pu: Floats, derivative: int = 0) -> Floats:
    """Each row's polynomial, or one of its derivatives, at that row's power."""
    values = np.zeros(len(power_pu))
    for k in range(coefficients.shape[1] - 1, derivative - 1, -1):
        values = values * power_pu + math.perm(k, derivative) * coefficients[:, k]
    return values


def kinks_pu(costs: Costs, element: int) -> Floats:
    return costs.point_power_pu[element, 1 : max(costs.point_count[element] - 1, 1)]


def piece_at(costs: Costs, element: int, power_pu: float) -> Polynomial:
    """The polynomial that holds at this power. The outer segments run on without end."""
    if not costs.point_count[element]:
        return Polynomial(costs.polynomial[element])
    first = int(np.searchsorted(kinks_pu(costs, element), power_pu))
    x0, x1 = costs.point_power_pu[element, first : first + 2]
    y0, y1 = costs.point_cost_per_hour[element, first : first + 2]
    slope = (y1 - y0) / (x1 - x0)
    return Polynomial([y0 - slope * x0, slope])


def is_convex(costs: Costs, element: int) -> bool:
    """Whether the slopes of a piecewise-linear curve never fall."""
    count = costs.point_count[element]
    power, cost = costs.point_power_pu[element, :count], costs.point_cost_per_hour[element, :count]
    slopes = np.diff(cost) / np.diff(power)
    return bool((np.diff(slopes) >= -_DENT_SHARE * np.abs(slopes[1:])).all())
