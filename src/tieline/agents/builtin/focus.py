"""What a conversation is about, which settles what a request leaves unsaid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from tieline.capabilities.registry import Capability, all_capabilities
from tieline.common.errors import AmbiguousError
from tieline.study.study import Study

Field = Literal["grid", "hydro"]

RECALLED = "@"  # as a fixed value in a phrasing: the element that was named last
_FIELDS: dict[str, Field] = {"opf": "grid", "contingency": "grid", "hydro": "hydro"}
_ELEMENT_ARGUMENTS = ("from_bus", "to_bus", "circuit", "bus", "unit")
_CALLS_RECALLED = 10


@dataclass(frozen=True)
class Focus:
    """The field of the last call, and the last element that one named."""

    subject: Field = "grid"
    element: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study) -> "Focus":
        focus, known = cls(), all_capabilities()
        for call in study.calls(last=_CALLS_RECALLED):
            if call.capability in known:
                focus = focus.after(known[call.capability], call.arguments)
        return focus

    def after(self, capability: Capability, arguments: Mapping[str, Any]) -> "Focus":
        named = {name: arguments[name] for name in _ELEMENT_ARGUMENTS if name in arguments}
        if len(buses := arguments.get("buses") or []) == 1:
            named["bus"] = buses[0]
        element = named or ({} if "case" in arguments else self.element)
        return Focus(_FIELDS.get(capability.area, self.subject), element)

    def is_foreign(self, capability: Capability) -> bool:
        """The words "demand" and "marginal cost" belong to both fields: the one at hand wins."""
        return _FIELDS.get(capability.area, self.subject) != self.subject

    def can_recall(self, arguments: Mapping[str, Any]) -> bool:
        return all(name in self.element for name, value in arguments.items() if value == RECALLED)

    def recall(self, capability: Capability, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if RECALLED not in arguments.values():
            return dict(arguments)
        if not self.can_recall(arguments):
            raise AmbiguousError('Which one do you mean? Name it, as in "line 1-2" or "bus 4".')
        element = {k: v for k, v in self.element.items() if k in capability.parameters}
        return element | {name: value for name, value in arguments.items() if value != RECALLED}


def suits_case(capability: Capability, arguments: Mapping[str, Any]) -> bool:
    """Whether a case that the request names is of this capability's field."""
    if "case" not in arguments or capability.area not in _FIELDS:
        return True
    case = PurePath(arguments["case"].casefold())
    is_hydro = case.suffix == ".toml" if case.suffix else case.name.startswith("sin")
    if case.suffix or len(case.parts) == 1:
        return is_hydro == (capability.area == "hydro")
    return capability.area == "hydro"  # a folder
