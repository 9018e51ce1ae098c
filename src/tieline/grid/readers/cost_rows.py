"""Between `Costs` and MATPOWER's cost rows: model, startup, shutdown, n, then the curve in MW."""

from collections.abc import Sequence

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.grid.network import Costs
from tieline.grid.readers.columns import whole_numbers
from tieline.grid.readers.matpower_columns import PIECEWISE, POLYNOMIAL

MAX_COST_POINTS = 1000
CURVE_START = 4
# A model, then coefficients from the highest power down, or each point's power and cost in turn.
Curve = tuple[float, Sequence[float]]


def costs_from_rows(rows: Floats, base_mva: float, table: str) -> Costs:
    if rows.shape[1] < CURVE_START:
        raise InputError(
            f"{table} needs the columns model, startup, shutdown and n, then the curve."
        )
    model, count = rows[:, 0], whole_numbers(rows[:, 3], f"n of {table}")
    curve = np.c_[rows[:, CURVE_START:], np.zeros(len(rows))]  # the zero is read as padding
    is_piecewise = model == PIECEWISE
    for wrong, cause in (
        (~is_piecewise & (model != POLYNOMIAL), "its model must be 1 (points) or 2 (polynomial)"),
        (count < 0, "n is negative"),
        (count * (1 + is_piecewise) >= curve.shape[1], "it has fewer values than its n asks for"),
        (is_piecewise & (count < 2), "a piecewise linear cost needs two points or more"),
    ):
        if wrong.any():
            raise InputError(f"row {wrong.argmax() + 1} of {table} cannot be used: {cause}.")

    term_count, point_count = count * ~is_piecewise, count * is_piecewise
    power = np.arange(max(term_count.max(initial=0), 3))
    place = np.maximum(term_count[:, None] - 1 - power, -1)  # the highest power comes first
    point = np.arange(point_count.max(initial=0))
    is_point = point < point_count[:, None]
    return Costs(
        polynomial=np.take_along_axis(curve, place, axis=1) * base_mva**power,
        point_count=point_count,
        point_power_pu=np.ascontiguousarray(np.where(is_point, curve[:, 2 * point] / base_mva, 0)),
        point_cost_per_hour=np.ascontiguousarray(np.where(is_point, curve[:, 2 * point + 1], 0)),
    )


def costs_from_curves(curves: Sequence[Curve], base_mva: float, table: str) -> Costs:
    return costs_from_rows(rows_from_curves(curves), base_mva, table)


def rows_from_curves(curves: Sequence[Curve]) -> Floats:
    longest = max((len(values) for _, values in curves), default=0)
    if longest > 2 * MAX_COST_POINTS:
        raise InputError(f"a cost curve is over the limit of {MAX_COST_POINTS} points.")
    rows = np.zeros((len(curves), CURVE_START + longest))
    for row, (model, values) in zip(rows, curves, strict=True):
        row[0], row[3] = model, len(values) / (2 if model == PIECEWISE else 1)
        row[CURVE_START : CURVE_START + len(values)] = values
    return rows


def curves_from_costs(costs: Costs, base_mva: float) -> list[Curve]:
    coefficients = (costs.polynomial / base_mva ** np.arange(costs.polynomial.shape[1]))[:, ::-1]
    points = np.stack([costs.point_power_pu * base_mva, costs.point_cost_per_hour], axis=2)
    return [
        (PIECEWISE, points[row, :count].ravel().tolist())
        if count
        else (POLYNOMIAL, coefficients[row].tolist())
        for row, count in enumerate(costs.point_count)
    ]
