"""Spelling out what a request says only once, or says last: "take 1-2 and 2-3 out"."""

import re
from collections.abc import Sequence

from tieline.agents.builtin.words import CONNECTOR_FORMS, FILLER_FORMS, Token, tokenize

_ELEMENT_WORDS = {"bus", "line", "transformer", "generator", "unit"}
_SHAPES = {"-": "-", ",": ",", "and": "&", "between": "!"} | dict.fromkeys(_ELEMENT_WORDS, "e")
# In the shapes of tokens: a list of branches or of buses, then the rest of its clause.
_LIST = re.compile(
    r"(?<![!\d-])(?<!!e)((?:e?0-0,){0,20}e?0-0,?&e?0-0|e(?:0,){0,20}0,?&e?0)([we][we0-]*)"
)
_BOTH_SHAPES = {"both": "b", "circuit": "c", "line": "c", "bus": "e", "of": "p", "on": "p"}
_BOTH_SHAPES |= {"the": "p", "between": "p", "from": "p", "-": "-", "to": "-", "and": "&"}
_BOTH_CIRCUITS = re.compile(r"bp*(?:cp+c?|cc?(?=0-0(?!&c?0)))e?0[-&]e?0(?![-c&])|bp*0-0c")
_CONDITIONS = {"with", "without", "after", "if", "when", "assuming"}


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


def with_both_circuits(tokens: list[Token]) -> list[Token]:
    """With "both circuits of 1-2" as its circuits 1 and 2."""
    shapes = ("0" if t.kind == "number" else _BOTH_SHAPES.get(t.form, "w") for t in tokens)
    found = _BOTH_CIRCUITS.search("".join(shapes))
    if not found:
        return tokens
    pair = "-".join(t.text for t in tokens[slice(*found.span())] if t.kind == "number")
    circuits = tokenize(f"{pair} circuit 1 and {pair} circuit 2")
    return tokens[: found.start()] + circuits + tokens[found.end() :]


def with_condition_first(tokens: list[Token]) -> list[Token] | None:
    """From "run N-1 with 1-2 out", "with 1-2 out, run N-1"; None unless it is one such clause."""
    while tokens and tokens[-1].form in CONNECTOR_FORMS | FILLER_FORMS:
        tokens = tokens[:-1]
    place = next((n for n, token in enumerate(tokens) if token.form in _CONDITIONS), 0)
    if not place or any(token.form in CONNECTOR_FORMS - {",", "and"} for token in tokens):
        return None
    return [*tokens[place:], Token("sign", ",", ","), *tokens[:place]]


def _shape(token: Token) -> str:
    if token.kind == "number":
        return "0"
    return _SHAPES.get(token.form, "." if token.form in CONNECTOR_FORMS else "w")
