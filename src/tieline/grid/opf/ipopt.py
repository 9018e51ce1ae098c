"""Ipopt, as casadi ships it, on any sparse nonlinear program that brings its own derivatives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.clock import not_timed

with not_timed():
    import casadi

_OPTIONS = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-8,
    "constr_viol_tol": 1e-6,
    "acceptable_constr_viol_tol": 1e-6,
    "max_iter": 400,
    "honor_original_bounds": "yes",
    # Relaxed voltage bounds, put back afterwards, would unbalance buses with short lines.
    "bound_relax_factor": 1e-10,
}
_OUTCOMES = {
    "Solve_Succeeded": "solved",
    "Solved_To_Acceptable_Level": "solved",
    "Infeasible_Problem_Detected": "found no feasible point",
    "Maximum_Iterations_Exceeded": "reached the iteration limit",
}


class Program(Protocol):
    """Minimise cost(x) with lower ≤ x ≤ upper and row_lower ≤ rows(x) ≤ row_upper.

    A pattern is (rows, columns). Repeated entries add up. The Hessian's pattern names each pair of
    variables on one side of the diagonal only, either side.
    """

    lower: Floats
    upper: Floats
    row_lower: Floats
    row_upper: Floats
    jacobian_pattern: tuple[Ints, Ints]
    hessian_pattern: tuple[Ints, Ints]

    def cost(self, x: Floats) -> float: ...

    def gradient(self, x: Floats) -> Floats: ...

    def rows(self, x: Floats) -> Floats: ...

    def jacobian(self, x: Floats) -> Floats: ...

    def hessian(self, x: Floats, cost_factor: float, multipliers: Floats) -> Floats:
        """Of cost_factor·cost + multipliersᵀ·rows."""
        ...


class IpoptResult(NamedTuple):
    """Multipliers are positive at an upper bound and negative at a lower one."""

    x: Floats
    row_multipliers: Floats
    bound_multipliers: Floats
    iterations: int
    outcome: str  # "solved", or what went wrong


def run_ipopt(
    program: Program, start: Floats, options: Mapping[str, str | float] | None = None
) -> IpoptResult:
    n, m = len(program.lower), len(program.row_lower)
    jacobian, sum_jacobian = _compressed(m, n, *program.jacobian_pattern)
    one, other = program.hessian_pattern
    hessian, sum_hessian = _compressed(n, n, np.minimum(one, other), np.maximum(one, other))
    x, none, number, rows = (casadi.Sparsity.dense(size, 1) for size in (n, 0, 1, m))

    functions = _Callback([x, none], [number, rows], program.cost, program.rows)
    derivatives = {
        "grad_f": _Callback([x, none], [number, x], program.cost, program.gradient),
        "jac_g": _Callback(
            [x, none], [rows, jacobian], program.rows, lambda x: sum_jacobian(program.jacobian(x))
        ),
        "hess_lag": _Callback(
            [x, none, number, rows],
            [hessian],
            lambda x, factor, multipliers: sum_hessian(program.hessian(x, factor[0], multipliers)),
        ),
    }
    settings = {
        "ipopt": _OPTIONS | dict(options or {}),
        "no_nlp_grad": True,
        "calc_lam_p": False,
        "print_time": False,
        "inputs_check": False,  # it warns of too many equalities, which the outcome says too
        "show_eval_warnings": False,
    }
    with not_timed():
        casadi.has_nlpsol("ipopt")  # loads the library
    solver = casadi.nlpsol("opf", "ipopt", functions, settings | derivatives)
    found = solver(
        x0=start, lbx=program.lower, ubx=program.upper, lbg=program.row_lower, ubg=program.row_upper
    )
    status, iterations = (solver.stats()[key] for key in ("return_status", "iter_count"))
    if status == "NonIpopt_Exception_Thrown":  # how casadi reports Ctrl-C
        raise KeyboardInterrupt
    x, row_multipliers, bound_multipliers = (
        found[key].full().ravel() for key in ("x", "lam_g", "lam_x")
    )
    outcome = _OUTCOMES.get(status, status.replace("_", " ").lower())
    return IpoptResult(x, row_multipliers, bound_multipliers, iterations, outcome)


def _compressed(
    height: int, width: int, rows: Ints, columns: Ints
) -> tuple[Any, Callable[[Floats], Floats]]:
    """A pattern by columns, and the function that adds a list of entries into it."""
    keys, place = np.unique(columns * height + rows, return_inverse=True)
    start = np.searchsorted(keys, np.arange(width + 1) * height)
    sparsity = casadi.Sparsity(height, width, start.tolist(), (keys % height).tolist())
    return sparsity, lambda entries: np.bincount(place, entries, len(keys)).astype(float)


class _Callback(casadi.Callback):  # type: ignore[misc]
    """One function for each output. The second input is casadi's parameters, which are unused."""

    def __init__(
        self, inputs: Sequence[Any], outputs: Sequence[Any], *functions: Callable[..., Any]
    ) -> None:
        super().__init__()
        self._inputs, self._outputs, self._functions = inputs, outputs, functions
        self.construct("callback", {})

    def get_n_in(self) -> int:
        return len(self._inputs)

    def get_n_out(self) -> int:
        return len(self._outputs)

    def get_name_in(self, index: int) -> str:
        return ("x", "p", "lam_f", "lam_g")[index]

    def get_name_out(self, index: int) -> str:
        return "fg"[index]  # `nlpsol` insists on these names for the program itself

    def get_sparsity_in(self, index: int) -> Any:
        return self._inputs[index]

    def get_sparsity_out(self, index: int) -> Any:
        return self._outputs[index]

    def has_eval_buffer(self) -> bool:
        return True

    def eval_buffer(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
        arguments = [np.frombuffer(buffer) for buffer in (inputs[0], *inputs[2:])]
        for buffer, function in zip(outputs, self._functions, strict=True):
            if buffer is not None:
                np.frombuffer(buffer)[:] = function(*arguments)
        return 0
