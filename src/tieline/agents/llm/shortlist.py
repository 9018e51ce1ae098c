"""What a small model is offered: few tools, and only the arguments that a request bears on.

Such a model fills in every argument that it is shown, and its context is short.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic.json_schema import JsonSchemaValue
from pydantic_ai import AbstractToolset, FunctionToolset, ToolDefinition

from tieline.agents.builtin.slots import UNIT_WORDS, read_slot
from tieline.agents.builtin.words import tokenize
from tieline.agents.grounding.elements import mentions
from tieline.agents.grounding.prose import any_of
from tieline.agents.llm.arguments import (
    FILE_ENDINGS,
    SHARE_ENDINGS,
    amount_part,
    bus_part,
    proportions_in,
)
from tieline.agents.llm.cases import cases_in
from tieline.agents.llm.directions import (
    can_take_amount,
    is_plain_trial,
    percentages_for,
    statuses_for,
)
from tieline.agents.llm.equipment import asked_for, fitting
from tieline.agents.llm.relevance import by_relevance, is_foreign, request_words, words_of
from tieline.agents.llm.toolset import Invoke, schema_of, toolset
from tieline.capabilities.registry import Capability
from tieline.study.study import Turn

_MOST_TOOLS, _MOST_CHARACTERS = 3, 2000
_BRANCH_ENDS = ("from_bus", "to_bus")
_NEVER_LEFT_OUT = ("case", "in_service")  # if the request gives them
_SELDOM_NEEDED = ("name", "circuit", "unit")  # unlike other free text, such as a reservoir
_ABOUT_A_CASE = any_of(r"case | system | network | grid | \d+[\s-]?(?:bus|node)")
_TRIAL = any_of(
    r"""what | how | if | whether | would | could | try | suppos\w+ | assum\w+ | imagine | with
    | impact | effect | evaluate | assess | test | trial | temporar\w+ | without | not | don.t"""
)


class Shortlist:
    def __init__(
        self, capabilities: Sequence[Capability], request: str, last_turn: Turn | None
    ) -> None:
        self._capabilities, self._request = capabilities, request
        self._cues = _Cues(request, last_turn)
        self._offered: dict[str, Capability] = {}
        # The answer to a question may be as bare as "the second".
        self._is_narrow = not last_turn or last_turn.status != "needs_clarification"

    def toolsets(
        self, task: str, invoke: Invoke, before_search: Callable[[], None]
    ) -> list[AbstractToolset[Any]]:
        async def find_tools(need: str) -> list[str]:
            """Get more tools and arguments, if none of these fits."""
            before_search()
            self._is_narrow = False
            return self._offer(need)

        async def shown(_: Any, tools: list[ToolDefinition]) -> list[ToolDefinition]:
            by_name = {tool.name: tool for tool in tools}
            return [
                replace(
                    by_name[name],
                    description=each.headline,
                    parameters_json_schema=self._schema(each),
                )
                for name, each in self._offered.items()
            ]

        self._offer(task)
        return [toolset(self._capabilities, invoke).prepared(shown), FunctionToolset([find_tools])]

    def _offer(self, need: str) -> list[str]:
        others = [each for each in self._capabilities if each.name not in self._offered]
        if self._is_narrow:
            others = asked_for(others, self._request)
        best = by_relevance(others, need)[:_MOST_TOOLS] if others and not is_foreign(need) else []
        while len(best) > 1 and sum(map(self._characters, best)) > _MOST_CHARACTERS:
            best.pop()
        self._offered |= {each.name: each for each in best}
        return [each.name for each in best]

    def _characters(self, capability: Capability) -> int:
        return len(str(self._schema(capability))) + len(capability.headline)

    def _schema(self, capability: Capability) -> JsonSchemaValue:
        """Without optional groups of settings, such as criteria, and one sentence on the rest."""
        schema = schema_of(capability)
        kept = {}
        for name, argument in schema["properties"].items():
            if about := argument.pop("description", ""):
                argument["description"] = about.partition(". ")[0]
            if name in schema.get("required", ()) or (
                "$ref" not in argument
                and (not self._is_narrow or self._cues.bear_on(capability, name, argument))
            ):
                kept[name] = argument
        if "case" in kept:
            kept["case"] = {"type": "string"}  # the instructions say once what it is
        for name, argument in kept.items():
            argument.pop("default", None)  # which would be copied, whatever was asked
            if self._is_narrow and "enum" in argument:
                argument["enum"] = fitting(argument["enum"], self._request)
            if self._is_narrow and (choices := self._cues.choices(name)):
                argument["enum"] = choices
        if stated := [name for name in _NEVER_LEFT_OUT if "enum" in kept.get(name, ())]:
            schema["required"] = [*dict.fromkeys([*schema.get("required", ()), *stated])]
        definitions = schema.pop("$defs", {})
        used: dict[str, Any] = {}
        while more := set(re.findall(r"#/\$defs/(\w+)", str([kept, used]))) - used.keys():
            used |= {name: definitions[name] for name in sorted(more)}
        return schema | {"properties": kept} | ({"$defs": used} if used else {})


class _Cues:
    """What a request gives. The one before it counts too, for "now the same at bus 7"."""

    def __init__(self, request: str, last_turn: Turn | None) -> None:
        text = f"{request} . {last_turn.request}" if last_turn else request
        self._request = request
        self._words = request_words(text)
        self._amounts = tokenize(amount_part(text))
        self._has_proportion = bool(proportions_in(text))
        self._has_file = any(token.kind in ("path", "quoted") for token in tokenize(text))
        self._may_be_trial = "?" in text or bool(_TRIAL.search(text))
        self._kinds = _element_kinds(request) or ({"bus", "branch"} if last_turn else set())
        self._cases = [] if self._has_file else cases_in(request)
        self._may_name_case = bool(self._has_file or self._cases or _ABOUT_A_CASE.search(request))
        named = " ".join(request[each.start : each.end] for each in mentions(request))
        self._buses = list(dict.fromkeys(map(int, re.findall(r"\b\d{1,9}\b", named))))

    def choices(self, name: str) -> Sequence[str | float]:
        """The values that the request itself has for an argument."""
        if name == "case":
            return self._cases
        if name.endswith("_percent"):  # or it gives 5% as 0.05
            return percentages_for(name, self._request)
        if name == "in_service":
            return statuses_for(self._request)
        needed = 2 if name in _BRANCH_ENDS else 1
        return self._buses if name.endswith("bus") and len(self._buses) >= needed else []

    def bear_on(self, capability: Capability, name: str, argument: JsonSchemaValue) -> bool:
        kind = argument.get("type")
        if name == "case":  # a hydrothermal case may be any folder's name
            return self._may_name_case or capability.area == "hydro"
        if name == "keep":
            return self._may_be_trial and not is_plain_trial(self._request)  # which the desk sets
        if name == "in_service":
            return not re.search(r"\d", amount_part(self._request)) or "service" in self._words
        if name.endswith(FILE_ENDINGS):
            return self._has_file
        if name.endswith(("bus", "buses")):
            return ("branch" if name in _BRANCH_ENDS else "bus") in self._kinds
        is_setting = "enum" in argument or (kind == "boolean" and "default" in argument)
        is_number = kind in ("number", "integer")
        if name == "order":  # there are too many ways to say "lowest"
            return not self._buses
        if not (is_setting or is_number or name in _SELDOM_NEEDED):
            return True
        if is_number and self._has_value(capability, name, float if kind == "number" else int):
            return can_take_amount(name, capability.parameters, self._request)
        if kind == "number":
            return self._has_proportion and name.endswith(SHARE_ENDINGS)
        values = words_of(" ".join(map(str, argument.get("enum", ()))))
        return bool(self._words & (words_of(name) | values))

    def _has_value(self, capability: Capability, name: str, kind: type) -> bool:
        """A number does not count if the word after it gives it to another argument."""
        tokens = self._amounts
        foreign = UNIT_WORDS | (words_of(" ".join(capability.parameters)) - words_of(name))
        return any(
            end > start + 1 or end == len(tokens) or tokens[end].form not in foreign
            for start in range(len(tokens))
            for _, end in read_slot(name, kind, tokens, start, ())
        )


def _element_kinds(text: str) -> set[str]:
    """Numbers that are not plainly of a bus or a branch may be of either."""
    if re.search(r"\d", amount_part(bus_part(text))):
        return {"bus", "branch"}
    kinds = [each.key.kind for each in mentions(text) if each.key.kind in ("bus", "branch")]
    return {*kinds, "branch"} if kinds.count("bus") > 1 else {*kinds}
