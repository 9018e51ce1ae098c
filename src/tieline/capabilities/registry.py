"""The one registry through which Python, the command line, MCP and the agents reach a solver."""

import difflib
import importlib
import importlib.metadata
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from tieline.capabilities.result import Result
from tieline.common.errors import InputError

ENTRY_POINT_GROUP = "tieline.capabilities"
INVALID_CALL = "Invalid call"

Area = Literal["opf", "contingency", "hydro", "study", "blind", "batch"]


@dataclass(frozen=True)
class Capability:
    function: Callable[..., Result]
    area: Area  # whose specialist offers it; every specialist has "study"
    changes: bool  # whether it edits the study's cases or writes a file
    phrasings: Sequence[str]  # requests that ask for it; docs/extending.md gives their syntax
    options: Sequence[str]  # phrases that may stand anywhere in such a request
    examples: Sequence[str]  # whole requests, for help and completion

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def headline(self) -> str:
        return " ".join(self.description.partition("\n\n")[0].split())

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """All but the first, which is the context."""
        return dict(list(inspect.signature(self.function, eval_str=True).parameters.items())[1:])

    @cached_property
    def result_type(self) -> type[Result]:
        return cast(type[Result], get_type_hints(self.function)["return"])

    @cached_property
    def arguments_type(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (p.annotation, ... if p.default is p.empty else p.default)
            for name, p in self.parameters.items()
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)

    def validate(self, arguments: Mapping[str, Any]) -> BaseModel:
        try:
            return self.arguments_type.model_validate(arguments)
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
            taken = ", ".join(self.parameters) or "no arguments"
            raise InputError(
                f"{INVALID_CALL} of {self.name}: {faults}. It takes {taken}."
            ) from None


_REGISTERED: dict[str, Capability] = {}


def capability[Function: Callable[..., Result]](
    area: Area,
    *,
    changes: bool = False,
    phrasings: Sequence[str] = (),
    options: Sequence[str] = (),
    examples: Sequence[str] = (),
) -> Callable[[Function], Function]:
    """Register a typed function that takes a `Context` and returns a `Result`."""

    def register(function: Function) -> Function:
        if function.__name__ in _REGISTERED:
            raise ValueError(f"There is a capability named {function.__name__} already.")
        _REGISTERED[function.__name__] = Capability(
            function, area, changes, phrasings, options, examples
        )
        return function

    return register


@cache
def _import_all() -> None:
    package = importlib.import_module(__package__)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


def all_capabilities() -> Mapping[str, Capability]:
    _import_all()
    return _REGISTERED


def find_capability(name: str) -> Capability:
    known = all_capabilities()
    if name not in known:
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {near[0]}?" if near else "`tieline call` lists them."
        raise InputError(f"There is no capability named {name}. {hint}")
    return known[name]
