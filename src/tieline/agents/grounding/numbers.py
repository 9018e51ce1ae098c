"""Numbers that a model typed. One stands only as a name, or as a quotation from the user."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tieline.agents.grounding.elements import Key, mentions
from tieline.agents.grounding.prose import Fault, Passage, any_of
from tieline.agents.grounding.references import UNIT, last_quantity

_SPELLED = any_of(
    r"""
    zero | two | three | four | five | six | seven | eight | nine | ten | eleven | twelve
    | (?:thir|four|fif|six|seven|eigh|nine)teen | (?:twen|thir|for|fif|six|seven|eigh|nine)ty
    | (?:hundred|thousand|[mb]illion|trillion|dozen)(?:th)?s? | tens | \w+fold
    | half | halve[sd]? | twice | thrice | (?:doubl|tripl|trebl|quadrupl)(?:e[sd]?|ing)(?!.circuit)
    | (?:a|one)[ -](?:third|quarter|fifth|sixth|eighth|tenth) | (?:third|quarter|fifth|tenth)s
    | (?<!the\s)(?<!this\s)(?<!that\s)(?<!any\s)(?<!which\s)one(?=[ -]\w)(?!\s(?:of|that|is|to)\b)
    """
)
_TYPED = re.compile(
    rf"(?P<number>(?:(?<!\w)[-−])?\d+(?:[.,]\d+)*|{_SPELLED.pattern})(?:\s*(?P<unit>{UNIT}))?",
    re.IGNORECASE,
)
_TERMS = r"N\s?[-−–‑]\s?[12](?:[-−–‑]1)?|CO2"
_SPELLINGS = {"percent": "%", "per cent": "%", "p.u": "pu", "per unit": "pu", "megawatt": "mw"}


class Quote(NamedTuple):
    start: int
    end: int


class _Typed(NamedTuple):
    number: str
    unit: str
    neighbours: set[str]  # the word before it and the word after it
    start: int
    end: int


def check_numbers(
    sentence: Passage, request: str, names: Collection[str], known: Collection[Key]
) -> Iterator[Quote | Fault]:
    """`names` are those of cases and results; `known`, the elements that may be typed anywhere."""
    allowed = {*known, *(key for fact in sentence.facts.values() for key in fact.keys)}
    text = _without_names(sentence.text, names, allowed)
    asked = list(_typed(_without_names(request, names, known)))
    for typed in _typed(text):
        quantity = last_quantity(sentence.lead_in(typed.start))
        is_about_the_same = not quantity or quantity.words.search(request)
        if not (is_about_the_same and any(_quotes(typed, each) for each in asked)):
            yield _loose(text[typed.start : typed.end])
        elif typed.unit:
            yield Quote(typed.start, typed.end)
    # Fractions, superscripts and the numerals of other scripts.
    yield from (_loose(sign) for sign in text if sign.isnumeric() and not sign.isdecimal())


def _loose(text: str) -> Fault:
    return Fault("loose_number", f'"{text}" is typed in. Write a reference, or leave it out.')


def _without_names(text: str, names: Collection[str], keys: Collection[Key]) -> str:
    """Blank out names that have digits in them, keeping every position."""
    for key, start, end in mentions(text):
        if key in keys:
            text = text[:start] + "_" * (end - start) + text[end:]
    spellings = (r"[\s_-]?".join(map(re.escape, re.findall(r"\d+|[^\d\s_-]+", n))) for n in names)
    named = "|".join([_TERMS, *(each for each in spellings if re.search("[A-Za-z]", each))])
    pattern = rf"(?i)(?<!\w)(?:{named})(?!\w|[.,]\d|\s*(?:{UNIT}))"
    return re.sub(pattern, lambda found: "_" * len(found[0]), text)


def _typed(text: str) -> Iterator[_Typed]:
    for found in _TYPED.finditer(text):
        unit = (found["unit"] or "").casefold().rstrip("s.")
        before = re.findall(r"([a-z]+)\W{0,2}$", text[: found.start()][-30:].casefold())
        after = re.findall(r"^\W{0,2}([a-z]+)", text[found.end() :][:30].casefold())
        number = found["number"].casefold().replace(",", "")
        neighbours = {*before, *after} - {"is", "are", "of", "to", "by", "the", "and", "at", "in"}
        yield _Typed(number, _SPELLINGS.get(unit, unit), neighbours, *found.span())


def _quotes(typed: _Typed, asked: _Typed) -> bool:
    """The 10 of "top 10" is no licence for "10 MW", nor for "10 violations"."""
    if (typed.number, typed.unit) != (asked.number, asked.unit):
        return False
    return bool(typed.unit or typed.neighbours & asked.neighbours)
