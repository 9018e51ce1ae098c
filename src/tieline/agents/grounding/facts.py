"""A reference such as `r3.buses[11].vm_pu`, looked up: its value, its element and its age."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from tieline.agents.grounding.elements import Key, identifies, keys_of, name_columns, row_names
from tieline.capabilities.context import load_result
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.common.text import printable
from tieline.report.figures import field_name, format_value, heading, resolve, unit_text
from tieline.study.study import Study

_POSITION = re.compile(r"\[([^\]]+)\]")
_WORDS = {"vm_pu": "voltage", "va_deg": "angle", "p_mw": "power", "q_mvar": "reactive power"}
_PLACE_ENDINGS = ("bus", "branch", "name", "element", "at")


@dataclass(frozen=True)
class Fact:
    result: Result
    path: str
    value: Any
    elements: list[str]  # outermost first: an outage, then what it overloads
    fields: Mapping[str, Any]  # those that stand beside it, in its row or its result
    table: Table[Any] | None  # the innermost one on the path
    is_earlier: bool  # whether it is of another state than the current one

    @property
    def name(self) -> str:
        return field_name(self.path)

    @property
    def reference(self) -> str:
        return f"{{{self.result.result_id}.{self.path}}}"

    @property
    def unit(self) -> str:
        return unit_text(self.name, getattr(self.result, "currency", ""))

    @property
    def is_number(self) -> bool:
        is_numeric = isinstance(self.value, int | float) and not isinstance(self.value, bool)
        return is_numeric and not identifies(self.name)

    @property
    def is_change(self) -> bool:
        return self.is_number and ("change" in self.name or self.path.startswith("change."))

    @property
    def keys(self) -> set[Key]:
        return {key for element in self.elements for key in keys_of(element)}

    @property
    def value_text(self) -> str:
        style = "+" if self.is_change else ""
        return format_value(self.value, self.name, style, getattr(self.result, "currency", ""))

    @property
    def label(self) -> str:
        """What the value is, of which element and, unless it is the current one, of which state."""
        parts = []
        speaks_for_itself = isinstance(self.value, str) and " " in self.value
        if not identifies(self.name) and not speaks_for_itself:
            groups = re.findall(r"(?:^|\.)(\w+)(?=\.)", self.path)
            parts = [
                " ".join(_WORDS.get(name) or heading(name).lower() for name in (*groups, self.name))
            ]
            parts[0] = f"number of {parts[0]}" if isinstance(self.value, Table) else parts[0]
            if not self.unit and self.fields.get("unit") and "bus" not in self.fields:
                parts[0] += f" in {self.fields['unit']}"
            parts += self.elements
            if getattr(self.result, "kept", True) is False and "before" not in self.path:
                parts.append("only tried")
        if self.is_earlier:
            parts.append(f"earlier result {getattr(self.result, 'case_name', '')}".strip())
        return printable(", ".join(parts))

    def rival_names(self) -> set[str]:
        """The names in other rows, for which this one could be mistaken."""
        if self.table is None:
            return set()
        names = {name for column in name_columns(self.table.columns) for name in self.table[column]}
        return {name for name in names if isinstance(name, str) and not re.search(r"\s\d", name)}


class Facts:
    """The stored results of a study, as it stands now."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._current = study.current_fingerprints()
        self._loaded: dict[str, Result] = {}

    def result(self, result_id: str) -> Result:
        """Raises `LookupError`, with words for the model."""
        try:
            if result_id not in self._loaded:
                self._loaded[result_id] = load_result(self._study, result_id)
        except InputError as error:
            raise LookupError(str(error)) from None
        return self._loaded[result_id]

    def is_earlier(self, result: Result) -> bool:
        stored = self._study.result(result.result_id)
        if stored.fingerprint:
            return stored.fingerprint not in self._current
        states = [call.state_after for call in self._study.calls() if call.id == stored.call_id]
        return any(state != self._study.states.head for state in states)

    def fact(self, result_id: str, path: str) -> Fact:
        """Raises `LookupError`, with words for the model."""
        result = self.result(result_id)
        try:
            value = resolve(result, path)
        except LookupError as error:
            names = ", ".join(name for name, _ in result if name != "result_id")
            raise LookupError(f"{error} The fields of {result_id}: {names}.") from None
        if isinstance(value, Mapping | BaseModel):
            raise LookupError(f"{path} holds several values. Name one, as in rows[0].name.")
        owner = path.rpartition(".")[0]
        fields = dict(resolve(result, owner) if owner else result)
        elements = [*_elements_on(result, path), *_place_of(field_name(path), fields)]
        containers = [resolve(result, path[: at.start()]) for at in _POSITION.finditer(path)]
        table = next((each for each in reversed(containers) if isinstance(each, Table)), None)
        elements = list(dict.fromkeys(elements))
        is_before_an_edit = getattr(result, "kept", False) and "before" in path
        is_earlier = is_before_an_edit or self.is_earlier(result)
        return Fact(result, path, value, elements, fields, table, is_earlier)


def _elements_on(result: Result, path: str) -> Iterator[str]:
    for position in _POSITION.finditer(path):
        item = resolve(result, path[: position.end()])
        if isinstance(item, Mapping | BaseModel) and (names := row_names(dict(item))):
            yield from names
        elif isinstance(resolve(result, path[: position.start()]), Mapping):
            yield position[1]
        elif not isinstance(item, str):
            yield f"entry {int(position[1]) + 1}"


def _place_of(name: str, fields: Mapping[str, Any]) -> Iterator[str]:
    """The element of `min_voltage_pu` is in the field `min_voltage_bus` beside it."""
    stem = heading(name).lower().replace(" ", "_")
    for ending in _PLACE_ENDINGS:
        if place := fields.get(f"{stem}_{ending}"):
            yield f"bus {place}" if ending == "bus" else str(place)
    if identifies(name) and name.endswith("_bus") and name not in ("from_bus", "to_bus"):
        yield f"bus {fields.get(name)}"
