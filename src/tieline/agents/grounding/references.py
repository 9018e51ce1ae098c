"""Whether the words around a reference fit it: its quantity, its unit and its age."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tieline.agents.grounding.prose import MARK, Fault, Passage, any_of

UNIT = (
    r"%|(?:[kMGT](?:Wh?|VA|var|V)|(?:kilo|mega|giga)watts?|per\s?cent|pu|p\.u|per\sunit|deg(?:rees)?"
    r"|(?:per\s|an?\s|/)(?:hour|hr?|day|month|year|[kMG]Wh)|dollars|euros|USD|EUR|BRL)\b"
)
_BEFORE_FIGURE = re.compile(rf"(?i)(?<!{MARK})([-−+$€£]|minus |negative )$")
_AFTER_FIGURE = re.compile(rf"\s*({UNIT}|[$€£])|[^\W_]+|[.,]?{MARK}", re.IGNORECASE)


class Quantity(NamedTuple):
    words: re.Pattern[str]
    fields: str  # a pattern that the path of a figure fits, if it is of this quantity


_QUANTITIES = [
    Quantity(any_of("costs? | prices? | worth"), "cost|bound|_per_|percent"),
    Quantity(any_of("losses"), "loss|percent"),
    Quantity(any_of("voltages?"), "_pu|_kv|_deg|percent"),
    Quantity(any_of("loading | loaded"), "percent|_mva"),
    Quantity(any_of("storage"), "_gwh|percent"),
]
# These often stand before a figure of another quantity: "more load raises it to …".
_OTHER_SUBJECT = any_of("loads? | demand | output | generation | flows? | rating | limit | water")
LOWEST = any_of("lowest | minimum | min | smallest | least | cheapest")
HIGHEST = any_of("highest | maximum | max | largest | greatest | most")
WORST = any_of(r"(?<!second.)(?<!third.)(?<!next.)(?:worst | most (?:critical|severe))")
_PAST = any_of(
    """was | were | had | from | than | before | earlier | previous(?:ly)? | original(?:ly)?
    | formerly | against | versus | vs | compared | unedited | without | instead"""
)
_PAST_AFTERWARDS = re.compile(rf"(?i)[^{MARK}]{{0,12}}\b(before|earlier|previously)")
_PRESENT = any_of("now | current(?:ly)? | is | are | to | new | after")


def last_quantity(words: str) -> Quantity | None:
    """The quantity that some words name last, if it is one that can be checked."""
    found = [(m.start(), each) for each in _QUANTITIES for m in each.words.finditer(words)]
    start, quantity = max(found, key=lambda pair: pair[0], default=(0, None))
    return None if _OTHER_SUBJECT.search(words, start) else quantity


def repeated_unit(passage: Passage, at: int) -> int:
    """The length of a unit that is typed after a figure which prints the same one."""
    unit = passage.facts[at].unit
    found = unit and re.match(rf"(?i)\s*{re.escape(unit)}(?!\w)", passage.text[at + 1 :])
    return found.end() if found else 0


def check_references(sentence: Passage, current_cases: Collection[str]) -> Iterator[Fault]:
    for clause in sentence.clauses():
        for at, fact in clause.facts.items():
            if fact.is_earlier and not _is_called_earlier(clause, at, current_cases):
                yield Fault(
                    "earlier_result",
                    f"{fact.reference} is of an earlier state. Use a fresh result, or say that "
                    'it "was" so before.',
                )
            yield from _check_notation(clause, at)
            if fact.is_number:
                yield from _check_quantity(clause, at)


def _is_called_earlier(clause: Passage, at: int, current_cases: Collection[str]) -> bool:
    case = getattr(clause.facts[at].result, "case_name", "")
    if case and case not in current_cases and _names_case(clause, case):
        return True
    before = clause.text[:at].replace("compared to", "compared with")
    past = [found.end() for found in _PAST.finditer(before)]
    if past and not _PRESENT.search(before, past[-1]):
        return True
    return bool(_PAST_AFTERWARDS.match(clause.text, at + 1))


def _names_case(clause: Passage, case: str) -> bool:
    is_typed = _squeezed(case) in _squeezed(clause.text)
    return is_typed or any(fact.name == "case_name" for fact in clause.facts.values())


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).casefold()


def _check_notation(clause: Passage, at: int) -> Iterator[Fault]:
    """A sign, a prefix or another unit would change what the figure says."""
    fact = clause.facts[at]
    if isinstance(fact.value, str):
        return
    after = _AFTER_FIGURE.match(clause.text, at + 1 + repeated_unit(clause, at))
    sign = fact.is_number and _BEFORE_FIGURE.search(clause.text[:at])
    if added := (after or sign):
        yield Fault(
            "wrong_field",
            f'Drop "{added[0].strip().replace(MARK, "{…}")}" at {fact.reference}, which is printed '
            f'with its sign and unit: "{fact.value_text}".',
        )


def _check_quantity(clause: Passage, at: int) -> Iterator[Fault]:
    fact, words = clause.facts[at], clause.lead_in(at)
    quantity = last_quantity(words)
    has_unit = isinstance(fact.value, float) and (fact.unit or "cost" in fact.name)
    lowest, highest = LOWEST.search(words), HIGHEST.search(words)
    if (
        (quantity and has_unit and not re.search(quantity.fields, fact.path))
        or (fact.name.startswith("max_") and lowest and not highest)
        or (fact.name.startswith("min_") and highest and not lowest and not WORST.search(words))
    ):
        yield Fault("wrong_field", f'{fact.reference} is the {fact.label}, not "{words.strip()}".')
