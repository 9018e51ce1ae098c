"""Arguments that are valid but that nobody asked for: a guessed bus, file or amount."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tieline.agents.builtin.slots import read_slot
from tieline.agents.builtin.words import tokenize
from tieline.agents.grounding.elements import mentions
from tieline.agents.grounding.references import UNIT
from tieline.common.errors import InputError

FILE_ENDINGS = ("path", "paths", "file")
SHARE_ENDINGS = ("_percent", "factor")

_AMOUNT_ENDINGS = ("_mw", "_mvar", "_mva", "_gwh", "_per_mwh")
_CASE_OR_TERM = re.compile(r"(?i)\b(?:ieee|case|sin)[-_ ]?\d\w*|\b\d+-bus\b|\bn\s?-\s?1(?:-1)?")
_WITH_UNIT = re.compile(rf"(?i)(?<![\d.])\d+(?:\.\d+)?\s*(?:{UNIT})")
_PROPORTIONS = {
    r"doubl|twice": 2,
    r"tripl|trebl": 3,
    r"quadrupl": 4,
    r"half|halv": 1 / 2,
    r"third": 1 / 3,
    r"quarter": 1 / 4,
    r"fifth": 1 / 5,
    r"tenth": 1 / 10,
    r"full|fill": 1,
}


def bus_part(text: str) -> str:
    """A text without the numbers that cannot be a bus: those of amounts and cases."""
    return _WITH_UNIT.sub(" ", _CASE_OR_TERM.sub(" ", text))


def amount_part(text: str) -> str:
    """A text without the numbers that cannot be an amount: those of elements and cases."""
    for _, start, end in reversed(mentions(text)):
        text = f"{text[:start]} {text[end:]}"
    return _CASE_OR_TERM.sub(" ", text)


def proportions_in(text: str) -> set[float]:
    return {value for words, value in _PROPORTIONS.items() if re.search(rf"(?i)\b({words})", text)}


def check_values(arguments: Mapping[str, Any], sources: Sequence[str], is_edit: bool) -> None:
    """Buses, files and an edit's amounts come from the user or a result, never from the model.

    The first source is the request, whose numbers may be in words.
    """
    request, text = sources[0], " ".join(sources)
    buses = numbers_in(bus_part(text)) | _spelled_in(bus_part(request))
    amounts = numbers_in(amount_part(text)) | _spelled_in(amount_part(request))
    for name, value in _leaves(arguments):
        if name.endswith(FILE_ENDINGS):
            if PurePath(str(value)).stem not in text:
                raise InputError(
                    f"The request does not name the file {value}. Which file is meant?"
                )
        elif isinstance(value, int | float):
            if name.endswith("bus"):
                is_given = value in buses
            elif is_edit and value and name.endswith(_AMOUNT_ENDINGS):
                is_given = _is_near(value, _with_prefixes(amounts))
            elif is_edit and value and name.endswith(SHARE_ENDINGS):
                factor = value / 100 if name.endswith("_percent") else value
                is_given = _is_near(factor, _factors(amounts, request))
            else:
                continue
            if not is_given:
                raise InputError(
                    f"The call had {name}={value:g}, which is neither in the request nor in a "
                    "result. What is meant?"
                )


def numbers_in(text: str) -> set[float]:
    # Commas part both thousands and lists, so read them both ways.
    spellings = (text, text.replace(",", ""))
    return {float(number) for each in spellings for number in re.findall(r"\d+(?:\.\d+)?", each)}


def _spelled_in(text: str) -> set[float]:
    tokens = tokenize(text)
    readings = (read_slot("count", int, tokens, start, ()) for start in range(len(tokens)))
    return {float(value) for each in readings for value, _ in each}


def _with_prefixes(amounts: set[float]) -> set[float]:
    """The user may have written GW or kW."""
    return {amount * factor for amount in amounts for factor in (1, 1e3, 1e-3)}


def _factors(amounts: set[float], request: str) -> set[float]:
    """Each way to pass a share on: "up 5%" is 0.05 or 1.05, but neither 5 nor 0.05%."""
    parts = {amount / 100 for amount in amounts} | proportions_in(request)
    parts |= numbers_in(amount_part(_WITH_UNIT.sub(" ", request)))
    return {each for part in parts for each in (part, 1 + part, abs(1 - part))}


def _is_near(value: float, given: set[float]) -> bool:
    return any(math.isclose(abs(value), each, rel_tol=1e-3) for each in given)


def _leaves(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping):
                yield from _leaves(item)
            else:
                yield name, item
