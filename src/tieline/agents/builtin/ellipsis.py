"""Words that a list of elements says only once: "take 1-2 and 2-3 out of service"."""

import re
from collections.abc import Sequence

from tieline.agents.builtin.words import CONNECTOR_FORMS, FILLER_FORMS, Token

_ELEMENT_WORDS = {"bus", "line", "transformer", "generator", "unit"}
_SHAPES = {"-": "-", ",": ",", "and": "&", "between": "!"} | dict.fromkeys(_ELEMENT_WORDS, "e")
# In the shapes of tokens: a list of branches or of buses, then the rest of its clause.
_LIST = re.compile(
    r"(?<![!\d-])(?<!!e)((?:e?0-0,){0,20}e?0-0,?&e?0-0|e(?:0,){0,20}0,?&e?0)([we][we0-]*)"
)


def names_element(token: Token) -> bool:
    return token.kind == "number" or token.form in _ELEMENT_WORDS


def openings(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """The beginnings of a clause that end where it names its element, the longest first."""
    found = []
    for position, token in enumerate(tokens):
        if names_element(token) and any(t.form not in FILLER_FORMS for t in tokens[:position]):
            found.append(tokens[:position])
        if token.kind == "number":
            break
    return found[::-1]


def with_ending_repeated(tokens: list[Token], start: int) -> list[Token] | None:
    """With the words after the next list put after each of its items; None without a list."""
    found = _LIST.search("".join(map(_shape, tokens)), start)
    if not found:
        return None
    ending, spelt_out = tokens[slice(*found.span(2))], tokens[: found.start()]
    for item in re.finditer(r"[^,&]+", found[1]):
        spelt_out += tokens[found.start() + item.start() : found.start() + item.end()] + ending
        spelt_out.append(Token("word", "and", "and"))
    return spelt_out[:-1] + tokens[found.end() :]


def _shape(token: Token) -> str:
    if token.kind == "number":
        return "0"
    return _SHAPES.get(token.form, "." if token.form in CONNECTOR_FORMS else "w")
