"""The blind capabilities on one case, with a state of their own: all that an analyst can reach."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from tieline.capabilities.blind.state import loaded, start_afresh
from tieline.capabilities.blind.trajectory import Ending, Observation, Step, Work, observation_of
from tieline.capabilities.context import Context
from tieline.capabilities.files import Files
from tieline.capabilities.registry import Capability, all_capabilities
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.common.packing import pack
from tieline.common.workers import ONE_THREAD
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import Policy
from tieline.study.study import Study


class RunEnded(Exception):
    """The analyst may do no more. The cuts that stand are its policy."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending)
        self.ending = ending


def blind_capabilities(with_batches: bool = True) -> dict[str, Capability]:
    areas = ("blind", "batch") if with_batches else ("blind",)
    return {name: each for name, each in all_capabilities().items() if each.area in areas}


class Session:
    """It has a study of its own that holds nothing else, and it opens no file.

    The case is loaded from the start, and `load_hydro_case` loads it again under any name.
    `before_call` is told how many calls were made, and may raise `RunEnded`.
    """

    def __init__(
        self, case: HydroCase, before_call: Callable[[int], None] = lambda _: None
    ) -> None:
        self._case, self._packed_case, self._before_call = case, pack(case), before_call
        self._study, self._offered = Study(), blind_capabilities()
        self._steps: list[Step] = []
        start_afresh(self._context(), case)

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """Arguments may be arrays. The call is recorded, also if it raises `InputError`."""
        return self._recorded(name, arguments)[0]

    def observe(self, name: str, /, **arguments: Any) -> Observation:
        """The same, with the result as it is recorded."""
        return self._recorded(name, arguments)[1]

    @property
    def policy(self) -> Policy:
        return loaded(self._context()).policy

    def close(self) -> Work:
        with closing(self._study.database):
            return Work(self._case, self._steps, self.policy)

    def _recorded(self, name: str, arguments: Mapping[str, Any]) -> tuple[Result, Observation]:
        self._before_call(len(self._steps))
        try:
            result = self._run(name, arguments)
        except InputError as error:
            self._steps.append(Step.of(name, arguments, {"error": str(error)}, self._case.stages))
            raise
        seen = observation_of(result)
        self._steps.append(Step.of(name, arguments, seen, self._case.stages))
        return result, seen

    def _run(self, name: str, arguments: Mapping[str, Any]) -> Result:
        if not (capability := self._offered.get(name)):
            raise InputError(f"There is no tool {name}. Choose from: {', '.join(self._offered)}.")
        validated = capability.validate(as_lists(arguments))
        return capability.function(self._context(), **dict(validated))

    def _context(self) -> Context:
        return Context(self._study, ONE_THREAD, Files(), [self._packed_case])


def as_lists(value: Any) -> Any:
    """Arguments with their arrays as lists, which is how a client would send them."""
    if isinstance(value, Mapping):
        return {name: as_lists(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_lists(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value
