"""Arguments that are valid but that nobody asked for: another case, a guessed bus or amount."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tieline.agents.builtin.slots import read_slot
from tieline.agents.builtin.words import tokenize
from tieline.common.errors import InputError
from tieline.grid.readers.builtin import builtin_name

_AMOUNTS = ("_mw", "_mvar", "_mva", "_gwh")
_PREFIX_FACTORS = (1, 1e3, 1e-3)  # the user may have written GW or kW


def cases_in(text: str) -> list[str]:
    tokens = tokenize(text)
    readings = (read_slot("case", str, tokens, start, ()) for start in range(len(tokens)))
    return list(dict.fromkeys(case for each in readings for case, _ in each))


def names_case(text: str, case: str) -> bool:
    """Whether a text names that case. "IEEE 118" does not name the other edition, case118."""
    named = cases_in(text)
    builtin = builtin_name(case)
    if (builtin or case) in named:
        return True
    if builtin is None:
        return PurePath(case).stem.casefold() in text.casefold()
    size = re.sub(r"\D", "", builtin)
    is_other_named = any(re.sub(r"\D", "", name) == size for name in named)
    return not is_other_named and bool(
        re.search(rf"(?i)\b{size}[ -]?(bus|node)|[a-z]{size}\b", text)
    )


def check_values(arguments: Mapping[str, Any], sources: Sequence[str]) -> None:
    """An edit's buses, amounts and files come from the user or a result, never from the model."""
    text = " ".join(sources)
    for name, value in arguments.items():
        if name.endswith(("path", "file")) and PurePath(str(value)).stem not in text:
            raise InputError(f"The request does not name the file {value}. Which file is meant?")
    # Commas part both thousands and lists, so read them both ways.
    given = {
        float(number)
        for spelling in (text, text.replace(",", ""))
        for number in re.findall(r"\d+(?:\.\d+)?", spelling)
    }
    given |= {
        float(value)
        for tokens in [tokenize(sources[0])]
        for start in range(len(tokens))
        for value, _ in read_slot("count", int, tokens, start, ())
    }
    for name, value in _numbers(arguments):
        if name.endswith("bus"):
            is_given = value in given
        elif name.endswith(_AMOUNTS) and value:
            scaled = (number * factor for number in given for factor in _PREFIX_FACTORS)
            is_given = any(math.isclose(abs(value), each, rel_tol=1e-3) for each in scaled)
        else:
            continue
        if not is_given:
            raise InputError(
                f"{name}={value:g} is neither in the request nor in a result. What is meant?"
            )


def _numbers(arguments: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in arguments.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping):
                yield from _numbers(item)
            elif isinstance(item, int | float) and not isinstance(item, bool):
                yield name, item
