"""A draft's sentences and clauses, with one mark standing for each reference."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tieline.agents.grounding.elements import Mention, identifies, keys_of, mentions
from tieline.agents.grounding.facts import Fact

MARK = "\ufffc"

_SENTENCE_END = re.compile(r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?]\s+")
_CLAUSE_END = re.compile(r"[,;]\s|\s(?:and|but|while|whereas|although|because|so)\s(?!(?:bus )?\d)")
_LONGEST_OPENING_WORDS = 3  # "At bus 10," belongs to the clause after it

FaultKind = Literal[
    "loose_number", "bad_reference", "wrong_element", "wrong_field", "earlier_result", "verdict"
]


class Fault(NamedTuple):
    kind: FaultKind
    cause: str  # written so that the model can mend it


@dataclass(frozen=True)
class Passage:
    text: str
    facts: dict[int, Fact]  # by the position of their mark

    def part(self, start: int, end: int) -> Passage:
        inside = {at - start: fact for at, fact in self.facts.items() if start <= at < end}
        return Passage(self.text[start:end], inside)

    def sentences(self) -> Iterator[tuple[int, Passage]]:
        """Each with the position where it starts."""
        starts = [0, *(found.end() for found in _SENTENCE_END.finditer(self.text))]
        for start, end in zip(starts, [*starts[1:], len(self.text)], strict=True):
            yield start, self.part(start, end)

    def clauses(self) -> Iterator[Passage]:
        start = 0
        for found in _CLAUSE_END.finditer(self.text):
            clause = self.text[start : found.start()]
            is_opening = re.match(r"(?i)\s*(at|for|on|in|before|earlier|previously)\b", clause)
            if not is_opening or len(clause.split()) > _LONGEST_OPENING_WORDS:
                yield self.part(start, found.start())
                start = found.end()
        yield self.part(start, len(self.text))

    @property
    def numbers(self) -> dict[int, Fact]:
        return {at: fact for at, fact in self.facts.items() if fact.is_number}

    def lead_in(self, position: int) -> str:
        """The words between a position and the figure before it."""
        start = max((at + 1 for at in self.numbers if at < position), default=0)
        return self.text[start:position]

    def mentions(self) -> list[Mention]:
        """The elements that it names, in words or by a reference to their name."""
        found = mentions(self.text)
        for at, fact in self.facts.items():
            if fact.name.endswith("bus") and fact.name not in ("from_bus", "to_bus"):
                found += [Mention(key, at, at + 1) for key in keys_of(f"bus {fact.value}")]
            elif isinstance(fact.value, str) and (identifies(fact.name) or mentions(fact.value)):
                found += [Mention(key, at, at + 1) for key in keys_of(fact.value)]
        return sorted(found, key=lambda mention: mention.start)


def any_of(words: str) -> re.Pattern[str]:
    """A pattern for whole words, from alternatives that are parted by `|` and any line breaks."""
    alternatives = "|".join(each.strip() for each in words.split("|"))
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)
