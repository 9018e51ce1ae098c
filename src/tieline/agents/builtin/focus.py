"""What a conversation is about, which settles what a request leaves unsaid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from tieline.capabilities.registry import Capability, all_capabilities
from tieline.common.errors import AmbiguousError
from tieline.study.study import Study

Field = Literal["grid", "hydro"]

# As fixed values in a phrasing: what was named last, and the same if the very last step named it.
_RECALLED, _JUST_NAMED = "@", "@@"
_FIELDS: dict[str, Field] = {"opf": "grid", "contingency": "grid", "hydro": "hydro"}
_ELEMENT_ARGUMENTS = ("from_bus", "to_bus", "circuit", "bus", "unit")
_BUS_IS_A_GENERATOR = {"modify_generator", "analyze_specific_contingency", "propose_remedies"}
_MAIN_TABLES = {
    "run_n1_contingency_analysis": "outages",
    "run_n1_1_analysis": "outages",
    "list_worst_contingencies": "outages",
    "get_water_values": "water_values",
    "get_area_marginal_costs": "marginal_costs",
}
_BASE_STUDIES = {"solve_acopf_case", "solve_base_case", "solve_secure_dispatch"}
_OUTAGE_STUDIES = {
    "run_n1_contingency_analysis",
    "run_n1_1_analysis",
    "analyze_specific_contingency",
    "analyze_outage_group",
}
_CALLS_RECALLED = 10


@dataclass(frozen=True)
class Focus:
    """The field of the last call, and the last element, study and kind of edit."""

    subject: Field = "grid"
    element: Mapping[str, Any] = field(default_factory=dict)
    just_named: Mapping[str, Any] = field(default_factory=dict)
    last_study: tuple[Capability, Mapping[str, Any]] | None = None
    last_edit: str | None = None

    @classmethod
    def of(cls, study: Study) -> Focus:
        focus, known = cls(), all_capabilities()
        for call in study.calls(last=_CALLS_RECALLED):
            if call.capability in known:
                focus = focus.after(known[call.capability], call.arguments)
        return focus

    def after(self, capability: Capability, arguments: Mapping[str, Any]) -> Focus:
        named = {name: arguments[name] for name in _ELEMENT_ARGUMENTS if name in arguments}
        if len(buses := arguments.get("buses") or []) == 1:
            named["bus"] = buses[0]
        if "bus" in named and capability.name in _BUS_IS_A_GENERATOR:
            named.setdefault("unit", None)
        table = {"table": _MAIN_TABLES[capability.name]} if capability.name in _MAIN_TABLES else {}
        element = named or ({} if "case" in arguments else self.element)
        is_edit = "keep" in capability.parameters and str(arguments.get("keep")).lower() != "false"
        return Focus(
            _FIELDS.get(capability.area, self.subject),
            element,
            named | table,
            self._study_after(capability, arguments),
            capability.name if is_edit else self.last_edit,
        )

    def _study_after(
        self, capability: Capability, arguments: Mapping[str, Any]
    ) -> tuple[Capability, Mapping[str, Any]] | None:
        if capability.name in _BASE_STUDIES | _OUTAGE_STUDIES:
            return capability, {name: value for name, value in arguments.items() if name != "case"}
        if not self.last_study or "case" in arguments:
            return None
        is_over = capability.changes and self.last_study[0].name in _OUTAGE_STUDIES
        return None if is_over else self.last_study

    def is_foreign(self, capability: Capability) -> bool:
        """The words "demand" and "marginal cost" belong to both fields: the one at hand wins."""
        return _FIELDS.get(capability.area, self.subject) != self.subject

    def can_recall(self, arguments: Mapping[str, Any]) -> bool:
        return all(
            name in (self.element if value == _RECALLED else self.just_named)
            for name, value in arguments.items()
            if value in (_RECALLED, _JUST_NAMED)
        )

    def recall(self, capability: Capability, arguments: Mapping[str, Any]) -> dict[str, Any]:
        given = {k: v for k, v in arguments.items() if v not in (_RECALLED, _JUST_NAMED)}
        if len(given) == len(arguments):
            return given
        if not self.can_recall(arguments):
            raise AmbiguousError('Which one do you mean? Name it, as in "line 1-2" or "bus 4".')
        named = {**self.element, **self.just_named}
        return {
            k: v for k, v in named.items() if k in capability.parameters and v is not None
        } | given


def suits_case(capability: Capability, arguments: Mapping[str, Any]) -> bool:
    """Whether a case that the request names is of this capability's field."""
    if "case" not in arguments or capability.area not in _FIELDS:
        return True
    case = PurePath(arguments["case"].casefold())
    is_hydro = case.suffix == ".toml" if case.suffix else case.name.startswith("sin")
    if case.suffix or len(case.parts) == 1:
        return is_hydro == (capability.area == "hydro")
    return capability.area == "hydro"  # a folder
