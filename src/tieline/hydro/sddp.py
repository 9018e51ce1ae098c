"""Stochastic dual dynamic programming: one forward path and one backward sweep an iteration.

The cost of the stages from t on, as a function of the state s in which t starts, is

    V(t, s) = risk over the openings of  min (cost of stage t + discount × V(t + 1, next state)).

It is convex, so its value and gradient at one state give a cut that stays below it everywhere.
"""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.hydro.case import HydroCase
from tieline.hydro.infeasibility import explain_failure
from tieline.hydro.inflows import InflowModel
from tieline.hydro.options import SolverChoice
from tieline.hydro.policy import Policy, Training
from tieline.hydro.stage import StageBuilder, final_cut, stage_parameters
from tieline.numerics.lp.pool import CutPool
from tieline.numerics.lp.program import Solutions, pack_cuts
from tieline.numerics.lp.solver import Solver, UnsolvedError

_MOST_OPENINGS_TO_TOUR = 500
_PICKS_AT_ONCE = 128


def _in_touring_order(openings: Floats) -> Floats:
    """From the driest opening on to the nearest one each time, so that few pivots part two."""
    if len(openings) > _MOST_OPENINGS_TO_TOUR:
        return openings[np.argsort(openings.sum(axis=1), kind="stable")]
    left, tour = np.zeros(len(openings)), [int(openings.sum(axis=1).argmin())]
    for _ in range(len(openings) - 1):
        left[tour[-1]] = np.inf
        tour.append(int((np.abs(openings - openings[tour[-1]]).sum(axis=1) + left).argmin()))
    return openings[tour]


class Sddp:
    """Improves a policy that has a `Training`, on the model that it names."""

    def __init__(
        self,
        case: HydroCase,
        model: InflowModel,
        policy: Policy,
        solver: SolverChoice = "auto",
    ) -> None:
        assert policy.training is not None
        self.solver, self.bounds = Solver(solver), list[float](policy.training.bounds)
        self._model, self._training, self._reported = model, policy.training, policy.stages
        builder = StageBuilder(case, with_shortfall=model.lags > 0)
        self.stages = [builder.build(index) for index in range(len(model.openings))]
        tours = {id(rows): rows for rows in model.openings}
        tours = {key: _in_touring_order(rows) for key, rows in tours.items()}
        self._openings = [tours[id(rows)] for rows in model.openings]
        self._reservoirs = len(case.reservoirs.name)
        self._initial = np.append(case.reservoirs.initial_gwh, np.zeros(model.coefficients[0].size))
        self._units = self.stages[0].cut_units(1 + len(self._initial))
        self._final = pack_cuts(final_cut(case, len(self._units)) / self._units)
        self._pools = [
            CutPool(terms / self._units, points, policy.training.cut_selection)
            for terms, points in zip(policy.cuts[:-1], policy.training.points[:-1], strict=True)
        ]
        self._picks: dict[int, tuple[int, Ints]] = {}

    def iterate(self) -> None:
        self.improve(0, self._initial, len(self.bounds))
        bound = 1000 * self._risk_and_gradient(0, self._initial)[0]
        # Cut selection can lower the bound a little, but every bound so far still holds.
        self.bounds.append(max([bound, *self.bounds[-1:]]))

    def improve(self, first: int, state: Floats, round_number: int) -> None:
        """Go forward from a state in which stage `first` starts, then add cuts on the way back."""
        states = [state]
        for index in range(first, len(self.stages) - 1):
            pick = self._pick(index, round_number)
            solutions, parameters = self._solve(index, states[-1], slice(pick, pick + 1))
            storage = solutions.value[0, : self._reservoirs].clip(0)
            states.append(np.concatenate([storage, parameters[0, self._openings[0].shape[1] :]]))
        for index in range(len(self.stages) - 1, max(first, 1) - 1, -1):
            self.add_cut(index - 1, states[index - first])

    def add_cut(self, index: int, state: Floats) -> None:
        """Make a cut for a stage at a state in which it ends."""
        risk, gradient = self._risk_and_gradient(index + 1, state)
        cut = np.concatenate([[risk - gradient @ state], gradient])
        self._pools[index].add(cut / self.stages[index].program.price_scale, state)

    def _pick(self, index: int, round_number: int) -> int:
        """A stage goes through its openings in shuffled rounds, so that none waits long."""
        count = len(self._openings[index])
        repeats = -(-_PICKS_AT_ONCE // count)
        batch, place = divmod(round_number, repeats * count)
        if self._picks.get(index, (-1,))[0] != batch:
            seed = np.random.SeedSequence(self._training.seed, spawn_key=(0, index, batch))
            rounds = np.tile(np.arange(count), (repeats, 1))
            self._picks[index] = batch, np.random.default_rng(seed).permuted(rounds, axis=1).ravel()
        return int(self._picks[index][1][place])

    def _solve(self, index: int, state: Floats, chosen: slice) -> tuple[Solutions, Floats]:
        draws, lags = self._openings[index][chosen], self._model.lags
        storage, past = state[: self._reservoirs], state[self._reservoirs :]
        if lags:
            draws = draws.copy()
            explained = self._model.coefficients[index] * past.reshape(lags, -1)
            draws[:, : self._reservoirs] += explained.sum(axis=0)
        parameters = stage_parameters(draws, storage, past, lags)
        cuts = self._pools[index].cuts if index < len(self._pools) else self._final
        try:
            solutions = self.solver.solve(self.stages[index].program, cuts, parameters, True)
        except UnsolvedError as error:
            raise explain_failure(self.stages[index], error.parameters) from None
        return solutions, parameters

    def _risk_and_gradient(self, index: int, state: Floats) -> tuple[float, Floats]:
        """V(index, state) under the present cuts, in thousands, and its gradient per GWh.

        A past inflow acts through this stage's inflow, which is both water and the first lag of
        the next state, and directly as the next state's following lag.
        """
        solutions, _ = self._solve(index, state, slice(None))
        probabilities = self._training.risk.probabilities(solutions.objective)
        gradient = probabilities @ solutions.price[:, self.stages[index].water_rows]
        if lags := self._model.lags:
            through_cuts = (probabilities @ solutions.cut_gradient).reshape(lags, -1)
            by_lag = self._model.coefficients[index] * (gradient + through_cuts[0])
            by_lag[:-1] += through_cuts[1:]
            gradient = np.append(gradient, by_lag)
        return float(probabilities @ solutions.objective), gradient

    def policy(self) -> Policy:
        none, training = np.empty((0, len(self._units))), self._training
        points = (*(pool.points for pool in self._pools), none[:, 1:])
        return Policy(
            self._reported,
            (*(pool.terms * self._units for pool in self._pools), none),
            replace(training, bounds=np.array(self.bounds), points=points),
        )


def untrained_policy(case: HydroCase, model: InflowModel, training: Training) -> Policy:
    none = np.empty((0, 1 + len(case.reservoirs.name) * (1 + model.lags)))
    stages = len(model.openings)
    return Policy(case.stages, (none,) * stages, replace(training, points=(none[:, 1:],) * stages))
