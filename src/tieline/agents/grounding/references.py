"""Whether the words around a reference fit it: its element, its quantity, its unit and its age."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from tieline.agents.grounding.elements import Key, Mention
from tieline.agents.grounding.prose import MARK, Fault, Passage, any_of

UNIT = (
    r"%|(?:[kMGT](?:Wh?|VA|var|V)|(?:kilo|mega|giga)watts?|per\s?cent|pu|p\.u|per\sunit|deg(?:rees)?"
    r"|(?:per\s|an?\s|/)(?:hour|hr?|day|month|year|[kMG]Wh)|dollars|euros|USD|EUR|BRL)\b"
)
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
_LOWEST = any_of("lowest | minimum | min | smallest | least | cheapest")
_HIGHEST = any_of("highest | maximum | max | largest | greatest | most")
_WORST = any_of(r"(?<!second.)(?<!third.)(?<!next.)(?:worst | most (?:critical|severe))")
_PAST = any_of(
    """was | were | had | from | than | before | earlier | previous(?:ly)? | original(?:ly)?
    | formerly | against | versus | vs | compared | unedited | without | instead"""
)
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
                yield from _check_element(clause, at)
        yield from _check_superlative(clause)


def _is_called_earlier(clause: Passage, at: int, current_cases: Collection[str]) -> bool:
    case = getattr(clause.facts[at].result, "case_name", "")
    named = [
        re.sub(r"[\s_-]", "", clause.text).casefold(),
        *(f.value for f in clause.facts.values()),
    ]
    if case and case not in current_cases and (case.casefold() in named[0] or case in named):
        return True
    words = clause.text[:at]
    past = [found.end() for found in _PAST.finditer(words)]
    if past and not _PRESENT.search(words.replace("compared to", "compared at"), past[-1]):
        return True
    return bool(
        re.match(r"(?i)[^\ufffc]{0,12}\b(before|earlier|previously)", clause.text[at + 1 :])
    )


def _check_notation(clause: Passage, at: int) -> Iterator[Fault]:
    """A sign, a prefix or another unit would change what the figure says."""
    fact = clause.facts[at]
    if isinstance(fact.value, str):
        return
    after = _AFTER_FIGURE.match(clause.text, at + 1 + repeated_unit(clause, at))
    sign = fact.is_number and re.search(
        rf"(?i)(?<!{MARK})([-−+$€£]|minus |negative )$", clause.text[:at]
    )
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
    # In a row of a comparison, the row's name says what is measured.
    described = " ".join([fact.path, *fact.elements]).casefold()
    lowest, highest = _LOWEST.search(words), _HIGHEST.search(words)
    if (
        (quantity and has_unit and not re.search(quantity.fields, described))
        or (fact.name.startswith("max_") and lowest and not highest)
        or (fact.name.startswith("min_") and highest and not lowest and not _WORST.search(words))
    ):
        yield Fault("wrong_field", f'{fact.reference} is the {fact.label}, not "{words.strip()}".')


def _check_element(clause: Passage, at: int) -> Iterator[Fault]:
    fact = clause.facts[at]
    keys = fact.keys
    kinds = {key.kind for key in keys}
    for mention in _attributed(clause, at):
        if mention.key.kind in kinds and mention.key not in keys:
            yield Fault(
                "wrong_element",
                f"{fact.reference} is of {', '.join(fact.elements)}, not of "
                f"{mention.key.kind} {mention.key.name}. Find the right row with query_result.",
            )


def _attributed(clause: Passage, at: int) -> list[Mention]:
    """The elements that the words give a figure to: "… at bus 3", or else "bus 3 has …"."""
    named = clause.mentions()
    for name in clause.facts[at].rival_names():
        # A short name, such as the area "N", is one only in its own letter case.
        flags = re.IGNORECASE if len(name) > 3 else re.NOFLAG
        for found in re.finditer(rf"(?<![\w-]){re.escape(name)}(?![\w-])", clause.text, flags):
            named.append(Mention(Key("name", name.casefold()), *found.span()))

    def follows(mention: Mention, figure: int) -> bool:
        between = clause.text[figure + 1 + repeated_unit(clause, figure) : mention.start]
        link = r"(?i)\s*(\(|at|on|for|in|under|with)\s*(the )?(bus |generator at )?"
        return mention.start > figure and bool(re.fullmatch(link, between))

    if following := [each for each in named if follows(each, at)]:
        return following
    start = at - len(clause.lead_in(at))
    # In "more load at bus 10 takes the lowest voltage to …", the figure is not of bus 10.
    for extreme in (*_LOWEST.finditer(clause.text[:at]), *_HIGHEST.finditer(clause.text[:at])):
        if clause.facts[at].name.startswith(("min_", "max_")) and clause.facts[at].table is None:
            start = max(start, extreme.end())
    return [
        each
        for each in named
        if start <= each.start < at
        and not (start and follows(each, start - 1) if start - 1 in clause.facts else False)
    ]


def _check_superlative(clause: Passage) -> Iterator[Fault]:
    """One row that is called the worst, highest or lowest must be that in its table."""
    rows = [fact for fact in clause.facts.values() if fact.table is not None]
    if not rows or re.search(r"(?i)\b(second|third|next|other|among|of the|are)\b", clause.text):
        return
    first = rows[0]
    if _WORST.search(clause.text) and re.match(r"outages\[[1-9]", first.path):
        yield Fault("wrong_element", f"The worst outage is outages[0], not {first.reference}.")
    for at, fact in clause.numbers.items():
        if fact.table is None or fact.name not in fact.table.columns or fact.is_change:
            continue
        words = clause.lead_in(at)
        lowest, highest = bool(_LOWEST.search(words)), bool(_HIGHEST.search(words))
        if lowest == highest or _WORST.search(words) or re.search("min|max", fact.name):
            continue
        column = fact.table[fact.name].astype(float)
        best = int(np.nanargmin(column) if lowest else np.nanargmax(column))
        if not np.isclose(column[best], fact.value, rtol=1e-4):
            which = "lowest" if lowest else "highest"
            yield Fault("wrong_element", f"The {which} is in row [{best}], not {fact.reference}.")
