"""The blind state: a case and its cuts, apart from all else that the study holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.result import Result
from tieline.common.arrays import Floats
from tieline.common.packing import unpack
from tieline.common.text import counted
from tieline.hydro.case import HydroCase
from tieline.hydro.paths import TablePaths, table_paths
from tieline.hydro.policy import Policy, myopic_policy
from tieline.study.states import States, subject

if TYPE_CHECKING:
    from tieline.hydro.simulation import Simulator


class BlindResult(Result):
    # An id would tell how much the study holds, and would depend on the order of the calls.
    result_id: str = Field("", exclude=True)


@dataclass(frozen=True)
class BlindState:
    """The digests of the study's inputs that hold the case, and the cuts of each stage.

    Every change selects a new one of these. As a log of edits, the state would take longer to
    rebuild with each of the thousands of revisions that an analyst makes.
    """

    case: str
    cuts: tuple[str, ...]


BLIND = subject("blind", BlindState, "No case is loaded. Call load_hydro_case first.")


@dataclass(frozen=True, eq=False)
class System:
    """A case, with what is worked out from it once."""

    case: HydroCase

    @cached_property
    def paths(self) -> TablePaths:
        """Numbered from 1: the years of a history would tell a model where its droughts are."""
        paths = table_paths(self.case)
        return replace(paths, scenario=np.arange(1, len(paths.scenario) + 1))

    @cached_property
    def simulator(self) -> Simulator:
        from tieline.hydro.simulation import Simulator

        return Simulator(self.case)


@dataclass(frozen=True, eq=False)
class Loaded:
    state: BlindState
    system: System
    policy: Policy


_LAST_LOADED: WeakKeyDictionary[States, Loaded] = WeakKeyDictionary()


def loaded(context: Context) -> Loaded:
    """The current blind state. Only what has changed since the last call is read."""
    states, state = context.study.states, context.current(BLIND)
    last = _LAST_LOADED.get(states)
    if last and last.state == state:
        return last
    if last and last.state.case == state.case:
        system, known = last.system, dict(zip(last.state.cuts, last.policy.cuts, strict=True))
    else:
        system, known = System(unpack(HydroCase, states.input(state.case))), {}
    for key in set(state.cuts) - known.keys():
        known[key] = unpack(np.ndarray, states.input(key))
    policy = Policy(system.case.stages, tuple(known[key] for key in state.cuts))
    _LAST_LOADED[states] = Loaded(state, system, policy)
    return _LAST_LOADED[states]


def start_afresh(context: Context, case: HydroCase) -> None:
    states, system, policy = context.study.states, System(case), myopic_policy(case)
    system.paths  # noqa: B018  (a case without whole paths is refused here)
    no_cuts = states.keep_input(policy.cuts[0])
    state = BlindState(states.keep_input(case), (no_cuts,) * case.stages)
    _select(context, Loaded(state, system, policy))


def change_policy(context: Context, before: Loaded, policy: Policy) -> None:
    def key_of(old_key: str, old: Floats, new: Floats) -> str:
        return old_key if new is old else context.study.states.keep_input(new)

    keys = tuple(map(key_of, before.state.cuts, before.policy.cuts, policy.cuts, strict=True))
    _select(context, Loaded(replace(before.state, cuts=keys), before.system, policy))


def cut_count(policy: Policy) -> int:
    return sum(map(len, policy.cuts))


def _select(context: Context, now: Loaded) -> None:
    cuts = counted(cut_count(now.policy), "cut")
    context.select(BLIND, now.state, f"{now.system.case.name} (blind, {cuts})")
    _LAST_LOADED[context.study.states] = now
