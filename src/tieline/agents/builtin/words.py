"""A request as tokens, with words in the form that phrasings use."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from tieline.capabilities.vocabulary import CONNECTORS, COURTESIES, FILLERS, SYNONYMS

Kind = Literal["word", "number", "path", "quoted", "sign"]

_TOKEN = re.compile(
    r"""
      (?<!\w)(?P<quote>["'`])(?P<quoted>.+?)(?P=quote)(?!\w)
    | (?<![^\s(])(?P<path>
          [^\s,;"']*\.(?!u\b)[a-z][a-z0-9]{0,7}(?![\w/\\])
        | (?:[.~]{0,2}/|[a-z]:\\|[a-z][\w.-]+[/\\](?!(?:mwh?|h|hr|hour)\b))[^\s,;"'?]*[\w/]
      )
    | (?P<word>\bn\s?-\s?1(?:\s?-\s?1)?\b|\bn1\b|p\.u\b\.?|[^\W\d_]+(?:'[a-z]+)?)
    | (?P<number>
          (?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+|(?<![\w%])(?=\.\d))(?:\.\d+)?(?:e[+-]?\d{1,3}\b)?
      )
    | (?P<sign>-+>|\S)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_SHORTEST_CORRECTED = 5


@dataclass(frozen=True)
class Token:
    kind: Kind
    text: str  # as typed
    form: str  # as phrasings have it
    attached: bool = False  # no space parts it from the token before


def _singular(word: str) -> str:
    if len(word) <= 3 or word.endswith(("ss", "us", "is", "'s")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "buses")) else word.removesuffix("s")


_STANDARD = {_singular(other): word for word, text in SYNONYMS.items() for other in text.split()}


@cache
def form_of(word: str) -> str:
    stem = _singular(word.casefold())
    return _STANDARD.get(stem, stem)


FILLER_FORMS = frozenset(map(form_of, FILLERS))
CONNECTOR_FORMS = frozenset(map(form_of, CONNECTORS))
_COURTESY_FORMS = sorted(
    ([form_of(word) for word in courtesy.split()] for courtesy in COURTESIES), key=len, reverse=True
)


def tokenize(request: str) -> list[Token]:
    tokens: list[Token] = []
    end = -1
    text = re.sub(r"[\r\n]+", " ; ", request.translate(_TYPOGRAPHY))
    for found in _TOKEN.finditer(text):
        kind: Kind = found.lastgroup  # type: ignore[assignment]
        typed = found[kind]
        # Brackets, and the hyphen in "power-flow", part words as a space does.
        around = text[max(0, found.start() - 1) : found.end() + 1]
        if typed in "():" or re.fullmatch(r"[^\W\d]-[^\W\d]", around):
            typed_form = ","
        elif re.fullmatch(r"[\s=(]?-[\d.]", around):
            typed_form = "minus"
        else:
            typed_form = typed.replace(" ", "").rstrip(".") if kind == "word" else typed
        form = form_of(typed_form) if kind in ("word", "sign") else typed
        tokens.append(Token(kind, typed, form, attached=found.start() == end))
        end = found.end()
    return _without_courtesies(tokens)


def _without_courtesies(tokens: list[Token]) -> list[Token]:
    present = {token.form for token in tokens}
    for forms in _COURTESY_FORMS:
        if forms[0] not in present:
            continue
        for start in reversed(range(len(tokens))):
            if [token.form for token in tokens[start : start + len(forms)]] == forms:
                del tokens[start : start + len(forms)]
    return tokens


def correct_spelling(tokens: list[Token], known: Collection[str]) -> list[Token]:
    """Mend each unknown word that is one slip of the finger from a single known word."""
    spellings = {*known, *_STANDARD}

    def corrected(token: Token) -> Token:
        word = token.text.casefold()
        if token.kind != "word" or token.form in known:
            return token
        meant = {form_of(slip) for slip in _slips(word) if _singular(slip) in spellings}
        return replace(token, form=meant.pop()) if len(meant) == 1 else token

    return [corrected(token) for token in tokens]


def _slips(word: str) -> set[str]:
    splits = [(word[:i], word[i:]) for i in range(len(word) + 1)]
    swaps = {head + tail[1] + tail[0] + tail[2:] for head, tail in splits if len(tail) > 1}
    if not _SHORTEST_CORRECTED <= len(word) <= 20:
        # Most short words are one letter from another real word: "not" and "now".
        return swaps if len(word) == 4 else set()
    letters = ["", *"abcdefghijklmnopqrstuvwxyz"]
    return swaps | {h + c + t[skip:] for h, t in splits for c in letters for skip in (0, 1)}
