"""The bus, reservoir or area that a request names, which a small model swaps or leaves out."""

import re
from collections.abc import Mapping
from typing import Any

from tieline.agents.grounding.elements import mentions
from tieline.agents.grounding.prose import any_of
from tieline.agents.llm.arguments import bus_part, numbers_in
from tieline.agents.llm.directions import has_clauses
from tieline.capabilities.hydro.selection import case_meant
from tieline.capabilities.registry import Capability
from tieline.capabilities.runner import Runner
from tieline.common.errors import InputError

_WIDER = any_of(r"all | every\w* | each | others? | rest | except | elsewhere | than | compar\w+")
_POINTS_BACK = any_of(r"it | there | that | those | same | both | instead")


def check_buses(arguments: Mapping[str, Any], request: str) -> None:
    """Refuse a bus from earlier in the conversation, where the request names its own."""
    if not mentions(request) or has_clauses(request) or _POINTS_BACK.search(request):
        return
    named = numbers_in(bus_part(request))
    for name, value in arguments.items():
        if name.endswith("bus") and value not in named:
            raise InputError(f"The call had {name}={value}, but the request names another bus.")


def place_left_out(
    capability: Capability, arguments: Mapping[str, Any], request: str, runner: Runner
) -> dict[str, str]:
    """A question is narrowed to it. An edit is refused: the place may be only where to look."""
    slot = next((each for each in ("reservoir", "area") if each in capability.parameters), None)
    if capability.area != "hydro" or not slot or slot in arguments:
        return {}
    if has_clauses(request) or _WIDER.search(request):
        return {}
    case = case_meant(runner.study, runner.files, arguments.get("case"))
    names = {*case.areas.name, *(case.reservoirs.name if slot == "reservoir" else ())}
    named = [name for name in names if _is_in(name, request)]
    if len(named) != 1:
        return {}
    if capability.changes:
        raise InputError(
            f"The request names {named[0]}, but the call edits every {slot}. Which is meant?"
        )
    return {slot: named[0]}


def _is_in(name: str, request: str) -> bool:
    flags = re.IGNORECASE if len(name) > 2 else re.NOFLAG  # a short one may be a common word
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", request, flags))
