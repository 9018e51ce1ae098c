"""A request as tokens, with words in the form that phrasings use."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from string import ascii_lowercase
from typing import Literal

from tieline.capabilities.vocabulary import (
    CONNECTORS,
    COURTESIES,
    FILLERS,
    MODIFIERS,
    NEVER_CORRECTED,
    QUESTION_FILLERS,
    REWORDINGS,
    SYNONYMS,
)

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
      )(?:'s\b)?
    | (?P<sign>-+>|\S)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_LIST_MARK = re.compile(r"(?:^|(?<=\s))(?:step )?\(?(\d{1,2})[.):](?=\s)", re.IGNORECASE)
_LINE_BREAK = re.compile(r"^\s*[-*•] |[\r\n]+(?: *[-*•] )?")
_THAT_IS = re.compile(r"\b(?:i\.e|e\.g)\b\.?", re.IGNORECASE)  # no file names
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
QUESTION_FORMS = frozenset(map(form_of, QUESTION_FILLERS))
PASSED_FORMS = FILLER_FORMS.union(QUESTION_FORMS, map(form_of, MODIFIERS))
_REWORDED = {
    tuple(form_of(word) for word in run.split()): standard
    for standard, runs in {"": " | ".join(COURTESIES), **REWORDINGS}.items()
    for run in runs.split("|")
}
_LONGEST_REWORDED = max(map(len, _REWORDED))


def tokenize(request: str) -> list[Token]:
    tokens: list[Token] = []
    end = -1
    text = _without_numbering(request.translate(_TYPOGRAPHY))
    text = _THAT_IS.sub(" that means ", _LINE_BREAK.sub(" ; ", text))
    for found in _TOKEN.finditer(text):
        kind: Kind = found.lastgroup  # type: ignore[assignment]
        typed = found[kind]
        if kind == "word" and typed.casefold() != "let's":
            typed = typed.removesuffix("'s")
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
    return _reworded(tokens)


def _without_numbering(text: str) -> str:
    """Part the items of "1. this 2. that" as sentences, if they count up from the start."""
    marks = list(_LIST_MARK.finditer(text))
    counted = [int(mark[1]) for mark in marks] == list(range(1, len(marks) + 1))
    if len(marks) > 1 and counted and text[: marks[0].start()].rstrip()[-1:] in ("", ":"):
        return _LIST_MARK.sub(" ; ", text)
    return text


def _reworded(tokens: list[Token]) -> list[Token]:
    """Without courtesies, and with one word for each run that has a standard one."""
    forms = tuple("-" if token.text == "-" else token.form for token in tokens)
    reworded, start = [], 0
    while start < len(tokens):
        runs = (forms[start : start + n] for n in range(_LONGEST_REWORDED, 0, -1))
        run = next((run for run in runs if run in _REWORDED), ())
        if not run:
            reworded.append(tokens[start])
        elif standard := _REWORDED[run]:
            reworded.append(Token("word", standard, form_of(standard)))
        start += len(run) or 1
    return reworded


def correct_spelling(tokens: list[Token], known: Collection[str]) -> list[Token]:
    """Mend each unknown word that is an inflection of a single known word, or one slip from it."""

    @cache
    def meaning(word: str) -> str | None:
        meant = _candidates(word, known)
        return meant[0] if len(meant) == 1 else None

    def corrected(token: Token) -> Token:
        word = token.text.casefold()
        if token.kind != "word" or token.form in known or word in NEVER_CORRECTED:
            return token
        return replace(token, form=meaning(word) or token.form)

    mended = [corrected(token) for token in tokens]
    return tokens if mended == tokens else _reworded(mended)


def respellings(tokens: list[Token], known: Collection[str]) -> list[list[Token]]:
    """Each way to mend the only unknown word, where it is one slip from several known ones."""
    unknown = [n for n, t in enumerate(tokens) if t.kind == "word" and t.form not in known]
    if len(unknown) != 1:
        return []
    before, token, after = tokens[: unknown[0]], tokens[unknown[0]], tokens[unknown[0] + 1 :]
    word = token.text.casefold()
    if len(word) < _SHORTEST_CORRECTED or word in NEVER_CORRECTED:
        return []
    forms = [form for form in _candidates(word, known) if form not in PASSED_FORMS]
    return [_reworded([*before, replace(token, form=form), *after]) for form in forms]


def _candidates(word: str, known: Collection[str]) -> list[str]:
    for guesses in _guesses(word):
        stems = {_STANDARD.get(stem, stem) for stem in map(_singular, guesses)}
        if meant := sorted(stem for stem in stems if stem in known):
            return meant
    return []


def _guesses(word: str) -> Iterator[set[str]]:
    """What may have been meant, the likeliest kind of slip first."""
    if not 3 <= len(word) <= 20:
        return
    if len(word) >= _SHORTEST_CORRECTED and (stem := re.sub("(ing|ed)$", "", word)) != word:
        yield {stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem)}
    splits = [(word[:i], word[i:]) for i in range(len(word) + 1)]
    yield {head + tail[1] + tail[0] + tail[2:] for head, tail in splits if len(tail) > 1}
    # Most short words are one letter from another real word: "not" and "now".
    if len(word) >= _SHORTEST_CORRECTED - 1:
        yield {head + c + tail for head, tail in splits[1:] for c in ascii_lowercase}
    if len(word) >= _SHORTEST_CORRECTED:
        yield {head + c + tail[1:] for head, tail in splits for c in ["", *ascii_lowercase]}
