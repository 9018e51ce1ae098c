"""The optimal power flow from a network to a checked result, with recovery."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from tieline.common.clock import Stopwatch, not_timed
from tieline.common.errors import InputError
from tieline.grid.check import check_point
from tieline.grid.network import Network
from tieline.grid.opf import elastic, interior_point
from tieline.grid.opf.explain import contradiction, describe_optimum, read_remedy, shortfall
from tieline.grid.opf.model import Problem, Solution, formulate
from tieline.grid.opf.result import OpfResult, Optimum, Remedy, Solver
from tieline.grid.point import Attempt, OperatingPoint
from tieline.grid.topology import find_topology

_CLOSED_GAP = 1e-7
_NO_POINT = "No dispatch was found that serves the load within every limit."
_GAVE_UP = "The solvers gave up. That does not show the case to be infeasible."
_GAVE_UP_ON_FEASIBLE = (
    "The solvers gave up on the least cost, although an operating point within every limit exists."
)


class _Method(NamedTuple):
    solver: str
    settings: str
    run: Callable[[Problem], Solution]


def _ipopt(problem: Problem, **options: str) -> Solution:
    with not_timed():
        from tieline.grid.opf.program import solve_with_ipopt
    return solve_with_ipopt(problem, options)


_NATIVE = [
    _Method("native", name, partial(interior_point.solve, settings=settings))
    for name, settings in (("default", interior_point.BOLD), ("careful", interior_point.CAREFUL))
]
_IPOPT = [
    _Method("ipopt", "default", _ipopt),
    _Method("ipopt", "adaptive barrier", partial(_ipopt, mu_strategy="adaptive")),
]
METHODS = {"native": _NATIVE, "ipopt": _IPOPT, "auto": _NATIVE + _IPOPT}


def solve_opf(network: Network, solver: Solver = "auto") -> OpfResult:
    """The dispatch of least cost, or why there is none.

    If the first method fails, the elastic problem decides whether there is anything to find before
    slower methods are tried: most failures are infeasible cases. If there is, they start from the
    feasible point that it found.
    """
    if network.active_costs is None:
        raise InputError(
            f"{network.name} has no generator costs, so there is nothing to optimise. "
            "Give a table of costs with --costs FILE.csv, or run a power flow (`tieline flow`)."
        )
    search = _Search(network, METHODS[solver])
    first, *others = search.methods
    if reason := contradiction(network, search.topology):
        return search.result("infeasible", reason=reason)
    proof = shortfall(network, search.topology)
    if not proof and (optimum := search.optimise(first)):
        return search.result("solved", optimum)
    remedies = search.find_remedies()
    feasible = next((remedy.point for remedy in remedies if _changes_nothing(remedy)), None)
    if proof or (remedies and not feasible):
        return search.result("infeasible", None, proof or _NO_POINT, _distinct(remedies))
    for method in others:
        if optimum := search.optimise(method, feasible):
            return search.result("solved", optimum)
    return search.result("diverged", reason=_GAVE_UP_ON_FEASIBLE if feasible else _GAVE_UP)


class _Search:
    """The attempts on one network."""

    def __init__(self, network: Network, methods: list[_Method]) -> None:
        self._stopwatch = Stopwatch()
        self._attempts: list[Attempt] = []
        self._network, self.methods = network, methods
        self.topology = find_topology(network)

    def optimise(self, method: _Method, guess: OperatingPoint | None = None) -> Optimum | None:
        problem = replace(formulate(self._network, self.topology), guess=guess)
        solution = method.run(problem)
        optimum, outcome = None, solution.outcome
        if outcome == "solved":
            point = problem.operating_point(solution.state)
            check = check_point(self._network, point)
            if check.failure:
                outcome = f"failed the check: {check.failure}"
            else:
                optimum = describe_optimum(problem, solution, point, check)
        self._attempts.append(Attempt(method.solver, method.settings, solution.iterations, outcome))
        return optimum

    def find_remedies(self) -> list[Remedy]:
        """By shedding load, and by relaxing limits. Each is a second opinion on the other."""
        shedding = self._relax("least load shed", elastic.SHED_LOAD, self.methods)
        if shedding and _changes_nothing(shedding):
            return [shedding]
        # An alternative is not worth a slower solver.
        methods = self.methods[:2] if shedding else self.methods
        relaxing = self._relax("least limits passed", elastic.RELAX_LIMITS, methods)
        return [remedy for remedy in (shedding, relaxing) if remedy]

    def _relax(self, aim: str, prices: elastic.Prices, methods: list[_Method]) -> Remedy | None:
        problem = elastic.elastic_problem(self._network, self.topology, prices)
        for method in methods:
            solution = method.run(problem)
            remedy, outcome = None, solution.outcome
            # The elastic problem has many optima, and a run can drift among them until it stops.
            is_least = outcome == "solved" or solution.gap < _CLOSED_GAP
            if is_least and not (remedy := read_remedy(problem, solution)):
                outcome = "failed the check: power does not balance"
            settings = f"{method.settings}, {aim}"
            self._attempts.append(Attempt(method.solver, settings, solution.iterations, outcome))
            if remedy:
                return remedy
        return None

    def result(
        self,
        status: Literal["solved", "infeasible", "diverged"],
        optimum: Optimum | None = None,
        reason: str = "",
        remedies: list[Remedy] | None = None,
    ) -> OpfResult:
        solver = (self._attempts or self.methods[:1])[-1].solver
        attempts, seconds = tuple(self._attempts), self._stopwatch.seconds
        return OpfResult(status, solver, attempts, seconds, optimum, reason, remedies or [])


def _distinct(remedies: list[Remedy]) -> list[Remedy]:
    """The second is an alternative only if it serves all the load and the first does not."""
    differ = [remedy.shed_pu.any() for remedy in remedies] == [True, False]
    return remedies if differ else remedies[:1]


def _changes_nothing(remedy: Remedy) -> bool:
    return not any(change.any() for change in (remedy.shed_pu, *remedy.relaxed_pu.values()))
