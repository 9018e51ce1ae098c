"""The syntax of phrasings, parsed into trees. docs/extending.md describes it."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cache

from tieline.agents.builtin.words import FILLER_FORMS, form_of
from tieline.capabilities.vocabulary import PARTS


@dataclass(frozen=True)
class Word:
    form: str


@dataclass(frozen=True)
class Slot:
    """Reads an argument from the request or, with `fixed`, sets it."""

    name: str
    negated: bool
    fixed: str | None


@dataclass(frozen=True)
class Choice:
    sequences: tuple[tuple["Node", ...], ...]


@dataclass(frozen=True)
class Repeat:
    body: "Node"


@dataclass(frozen=True)
class Within:
    """The slots of `body` are fields of the argument `name`."""

    name: str
    body: "Node"


Node = Word | Slot | Choice | Repeat | Within

_PIECE = re.compile(r"\{[^}]*\}|<[\w:]+>|[()\[\]|+]|[^\s()\[\]|+{]+")
_CLOSING = {"(": ")", "[": "]"}


@cache
def parse(phrasing: str) -> Choice:
    pieces = deque(_PIECE.findall(phrasing))
    tree = _choice(pieces)
    if pieces:
        raise ValueError(f"Unbalanced brackets in the phrasing {phrasing!r}.")
    return tree


def _choice(pieces: deque[str]) -> Choice:
    sequences: list[list[Node]] = [[]]
    while pieces and pieces[0] not in _CLOSING.values():
        piece = pieces.popleft()
        if piece == "|":
            sequences.append([])
        elif piece == "+":
            sequences[-1].append(Repeat(sequences[-1].pop()))
        else:
            sequences[-1].append(_node(piece, pieces))
    return Choice(tuple(map(tuple, sequences)))


def _node(piece: str, rest: deque[str]) -> Node:
    if piece in _CLOSING:
        inner = _choice(rest)
        if not rest or rest.popleft() != _CLOSING[piece]:
            raise ValueError(f"A phrasing lacks a {_CLOSING[piece]}")
        return inner if piece == "(" else Choice((*inner.sequences, ()))
    if piece.startswith("{"):
        name, equals, fixed = piece[1:-1].partition("=")
        return Slot(name.lstrip("-"), name.startswith("-"), fixed if equals else None)
    if piece.startswith("<") and len(piece) > 2:
        part, _, argument = piece[1:-1].partition(":")
        return Within(argument, parse(PARTS[part])) if argument else parse(PARTS[part])
    return _word(piece)


@cache
def _word(piece: str) -> Node:
    word = Word(form_of(piece.removesuffix("!")))
    return Choice(((word,), ())) if word.form in FILLER_FORMS and piece[-1] != "!" else word


@cache
def words_in(phrasing: str) -> frozenset[str]:
    """The words that a phrasing can meet, found without parsing it."""
    words: set[str] = set()
    for piece in set(_PIECE.findall(phrasing)):
        if piece.startswith("<") and len(piece) > 2:
            words |= words_in(PARTS[piece[1:-1].partition(":")[0]])
        elif piece[0] not in "{()[]|+":
            words.add(form_of(piece.removesuffix("!")))
    return frozenset(words)
