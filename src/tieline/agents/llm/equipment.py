"""Whether an edit is of the equipment that the request is about: "add load" adds no generator."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tieline.agents.llm.arguments import amount_part, numbers_in
from tieline.agents.llm.directions import CLAUSE_END
from tieline.agents.llm.relevance import request_words, words_of
from tieline.capabilities.registry import Capability
from tieline.common.errors import InputError

_EITHER = "unit plant battery"  # a steel plant is a load
_WORDS = {
    "load": words_of(f"load draw {_EITHER}"),
    "generator": words_of(f"generator generation peaker wind solar pv {_EITHER}"),
    "line": words_of("line transformer circuit cable"),
    "shunt": words_of("shunt capacitor reactor compensation"),
}
# Neither is equipment.
_LOAD_IN_PASSING = re.compile(r"(?i)\bload[\s-]?flows?\b|\bload(?:ed|ing)\b")


def _kinds_in(text: str) -> set[str]:
    words = request_words(_LOAD_IN_PASSING.sub(" ", text))
    return {kind for kind, known in _WORDS.items() if words & known}


def _kind_edited(capability: Capability) -> str | None:
    words = words_of(capability.name) if capability.changes and capability.area == "opf" else set()
    return next((kind for kind, known in _WORDS.items() if words & known), None)


def asked_for(capabilities: Sequence[Capability], request: str) -> list[Capability]:
    """Without edits of other equipment than is named, and without new equipment that is not."""
    named = _kinds_in(request)

    def fits(capability: Capability) -> bool:
        kind = _kind_edited(capability)
        return kind is None or kind in named or not (named or capability.name.startswith("add_"))

    return list(filter(fits, capabilities))


def fitting(values: Sequence[Any], request: str) -> list[Any]:
    """Without those of other equipment than is named: a line has no "load"."""
    named = _kinds_in(request)
    kinds = [_kinds_in(str(value).replace("_", " ")) for value in values]
    kept = [v for v, own in zip(values, kinds, strict=True) if not (named and own) or own & named]
    return kept or list(values)


def check_equipment(capability: Capability, arguments: Mapping[str, Any], request: str) -> None:
    """Refuse an amount that the request gives only to other equipment.

    A request with no amount may leave the means open, as "relieve that line" does.
    """
    if not (kind := _kind_edited(capability)):
        return
    clauses = [(numbers_in(amount_part(each)), each) for each in CLAUSE_END.split(request)]
    for name, value in arguments.items():
        if isinstance(value, float) and value and name.endswith(("_mw", "_percent")):
            owners = [_kinds_in(text) for amounts, text in clauses if abs(value) in amounts]
            # A line may be only the place or the purpose: "shed 5 MW to relieve line 1-2".
            if owners and all(each - {"line"} and kind not in each for each in owners):
                owner = " or a ".join(sorted(owners[0] - {"line"}))
                raise InputError(
                    f"The request gives {abs(value):g} for a {owner}, and {capability.name} edits "
                    f"a {kind}. Which is meant?"
                )
