"""The syntax of phrasings. docs/extending.md describes it.

A group is parsed only when a match gets that far: parsing them all takes longer than a solve.
"""

import re
from functools import cache
from typing import NamedTuple

from tieline.agents.builtin.words import FILLER_FORMS, form_of
from tieline.capabilities.vocabulary import PARTS


class Word(NamedTuple):
    form: str
    optional: bool


class Slot(NamedTuple):
    """Reads an argument from the request or, with `fixed`, sets it."""

    name: str
    negated: bool
    fixed: str | None


class Group(NamedTuple):
    text: str
    optional: bool = False
    repeated: bool = False
    within: str = ""  # the argument whose fields its slots are


Node = Word | Slot | Group

_PIECE = re.compile(r"\{[^}]*\}|<[\w:]+>|[()\[\]|+]|[^\s()\[\]|+{]+")
_BRACKET = re.compile(r"[()\[\]]")
_AS_SPACES = str.maketrans("()[]|+", " " * 6)


@cache
def alternatives(text: str) -> list[list[Node]]:
    sequences: list[list[Node]] = [[]]
    position = 0
    while found := _PIECE.search(text, position):
        piece, position = found[0], found.end()
        if piece in "([":
            position = _past_closing(text, found.start())
            sequences[-1].append(Group(text[found.end() : position - 1], optional=piece == "["))
        elif piece == "|":
            sequences.append([])
        elif piece == "+" and isinstance(group := sequences[-1][-1], Group):
            sequences[-1][-1] = group._replace(repeated=True)
        else:
            sequences[-1].append(_node(piece))
    return sequences


def required_words(sequence: list[Node]) -> list[str]:
    return [node.form for node in sequence if isinstance(node, Word) and not node.optional]


def _past_closing(text: str, opening: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(text, opening):
        depth += 1 if found[0] in "([" else -1
        if not depth:
            return found.end()
    raise ValueError(f"A bracket is not closed in the phrasing {text!r}.")


@cache
def _node(piece: str) -> Node:
    if piece in ")]+":
        raise ValueError(f"A phrasing has a stray {piece}")
    if piece.startswith("{"):
        name, equals, fixed = piece[1:-1].partition("=")
        return Slot(name.lstrip("-"), name.startswith("-"), fixed if equals else None)
    if piece.startswith("<") and len(piece) > 2:
        part, _, argument = piece[1:-1].partition(":")
        return Group(PARTS[part], within=argument)
    form = form_of(piece.removesuffix("!"))
    return Word(form, optional=form in FILLER_FORMS and piece[-1] != "!")


@cache
def words_in(phrasing: str) -> frozenset[str]:
    """The words that a phrasing can meet."""
    pieces = set(phrasing.translate(_AS_SPACES).split())
    return frozenset().union(*map(_words_of_piece, pieces))


@cache
def _words_of_piece(piece: str) -> frozenset[str]:
    node = _node(piece)
    if isinstance(node, Group):
        return words_in(node.text)
    return frozenset([node.form] if isinstance(node, Word) else [])
