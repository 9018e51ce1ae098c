"""A right figure on the wrong element."""

import re
from collections.abc import Iterator

import numpy as np

from tieline.agents.grounding.elements import Key, Mention
from tieline.agents.grounding.prose import Fault, Passage
from tieline.agents.grounding.references import HIGHEST, LOWEST, WORST, repeated_unit

_LINK = re.compile(r"(?i)\s*(\(|at|on|for|in|under|with)\s*(the )?(bus |generator at )?")
_ONE_OF_SEVERAL = re.compile(r"(?i)\b(second|third|next|other|among|of the|are)\b")


def check_elements(sentence: Passage) -> Iterator[Fault]:
    for clause in sentence.clauses():
        for at in clause.numbers:
            yield from _check_element(clause, at)
        if not _ONE_OF_SEVERAL.search(clause.text):
            yield from _check_worst(clause)
            yield from _check_extremes(clause)


def _check_element(clause: Passage, at: int) -> Iterator[Fault]:
    fact = clause.facts[at]
    kinds = {key.kind for key in fact.keys}
    for mention in _attributed(clause, at):
        if mention.key.kind in kinds and mention.key not in fact.keys:
            yield Fault(
                "wrong_element",
                f"{fact.reference} is of {', '.join(fact.elements)}, not of "
                f"{mention.key}. Find the right row with query_result.",
            )


def _attributed(clause: Passage, at: int) -> list[Mention]:
    """The elements that the words give a figure to: "… at bus 3", or else "bus 3 has …"."""
    fact = clause.facts[at]
    named = [*clause.mentions(), *_typed_names(clause.text, fact.rival_names())]
    if following := [each for each in named if _follows(clause, at, each)]:
        return following
    start = at - len(clause.lead_in(at))
    if start:  # "… at bus 3" belongs to the figure before
        named = [each for each in named if not _follows(clause, start - 1, each)]
    # In "more load at bus 10 takes the lowest voltage to …", the figure is not of bus 10.
    if fact.table is None and fact.name.startswith(("min_", "max_")):
        extremes = (word for each in (LOWEST, HIGHEST) for word in each.finditer(clause.text[:at]))
        start = max([start, *(word.end() for word in extremes)])
    return [each for each in named if start <= each.start < at]


def _typed_names(text: str, names: set[str]) -> Iterator[Mention]:
    for name in names:
        # A short name, such as the area "N", is one only in its own letter case.
        flags = re.IGNORECASE if len(name) > 3 else re.NOFLAG
        for found in re.finditer(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, flags):
            yield Mention(Key("name", name.casefold()), *found.span())


def _follows(clause: Passage, figure: int, mention: Mention) -> bool:
    end = figure + 1 + repeated_unit(clause, figure)
    return bool(_LINK.fullmatch(clause.text[end : mention.start]))


def _check_worst(clause: Passage) -> Iterator[Fault]:
    """Outages are stored worst first."""
    first = next((fact for fact in clause.facts.values() if fact.table is not None), None)
    if first and WORST.search(clause.text) and re.match(r"outages\[[1-9]", first.path):
        yield Fault("wrong_element", f"The worst outage is outages[0], not {first.reference}.")


def _check_extremes(clause: Passage) -> Iterator[Fault]:
    """A figure that is called the highest or the lowest must be so in its column."""
    for at, fact in clause.numbers.items():
        words = clause.lead_in(at)
        lowest, highest = bool(LOWEST.search(words)), bool(HIGHEST.search(words))
        if fact.table is None or lowest == highest or WORST.search(words):
            continue
        # Such a field is an extreme within its row, and a list has no one value to rank by.
        if re.search("min|max|lowest|highest|change", fact.name) or fact.path.endswith("]"):
            continue
        column = fact.table[fact.name].astype(float)
        best = int(np.nanargmin(column) if lowest else np.nanargmax(column))
        if not np.isclose(column[best], fact.value, rtol=1e-4):
            which = "lowest" if lowest else "highest"
            yield Fault("wrong_element", f"The {which} is in row [{best}], not {fact.reference}.")
