"""Verdicts in a model's words (secure, solved, rose, fell), held against the stored fields."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tieline.agents.grounding.facts import Fact
from tieline.agents.grounding.prose import MARK, Fault, Passage, any_of
from tieline.agents.grounding.references import last_quantity
from tieline.capabilities.result import Result
from tieline.common.table import Table

Fields = Mapping[str, Any]

_NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|cannot|none|neither|nor|fails? to|far from)\b|n['’]t"
)
_OPEN_QUESTION = re.compile(r"(?i)\b(?:whether|if|until|unless|to (?:make|keep|be))\b")


def _is_secure(fields: Fields) -> bool | None:
    if isinstance(fields.get("secure"), bool):
        return bool(fields["secure"])
    if fields.get("status") in ("secure", "violations"):
        return bool(fields["status"] == "secure")
    outages = fields.get("outages")
    if isinstance(outages, Table) and "status" in outages.columns:
        return bool((outages["status"] == "secure").all())
    return False if fields.get("status") in ("diverged", "infeasible") else None


def _is_within_limits(fields: Fields) -> bool | None:
    if (secure := _is_secure(fields)) is not None:
        return secure
    if isinstance(fields.get("violations"), Table):
        return not len(fields["violations"])
    return (
        fields["status"] == "solved" if "objective_cost" in fields and "status" in fields else None
    )


def _is_solved(fields: Fields) -> bool | None:
    if "status" not in fields:
        return None
    return fields["status"] not in ("diverged", "infeasible", "failed")


class _Claim(NamedTuple):
    yes: re.Pattern[str]
    no: re.Pattern[str]
    stored: Callable[[Fields], bool | None]


_CLAIMS = [
    _Claim(
        any_of(
            r"""(?:secure|safe)(?!\s(?:dispatch|operation|opf|optim|solution|it|the))(?:ly)?
            | withstands? | survives? | (?:passe[sd]|meets|satisfies)\s(?:the\s)?N-1 | compliant"""
        ),
        any_of("insecure | unsafe | unsecure | non-compliant"),
        _is_secure,
    ),
    _Claim(
        any_of(
            r"""within\s(?:\w+\s){0,2}(?:limits|ratings|bounds)
            | limits\s(?:hold|are\s(?:met|respected))
            | (?:no|without|free\sof)\s(?:\w+\s){0,2}(?:violations?|overloads?|problems|issues)
            | no\s\w+\s(?:is|are)\s(?:violated|overloaded)"""
        ),
        any_of("(?!)"),
        _is_within_limits,
    ),
    _Claim(
        any_of("converge[sd]? | solve[sd] | feasible"),
        any_of(r"diverge[sd]? | infeasible | no\ssolution"),
        _is_solved,
    ),
]


def check_verdicts(sentence: Passage, results: Sequence[Result], request: str) -> Iterator[Fault]:
    """`results` are those that the answer is about, the latest last."""
    for clause in sentence.clauses():
        # The nearest evidence decides: a row that the clause cites, its result, then the others.
        cited = [*clause.facts.values(), *sentence.facts.values()]
        evidence = [
            *(fact.fields for fact in cited),
            *(dict(each) for each in (*(fact.result for fact in cited), *reversed(results))),
        ]
        for claim in _CLAIMS:
            yield from _check_claim(claim, clause, evidence)
        yield from _check_direction(clause, sentence, request)


def _check_claim(claim: _Claim, clause: Passage, evidence: list[Fields]) -> Iterator[Fault]:
    stored = next((v for fields in evidence if (v := claim.stored(fields)) is not None), None)
    for pattern, meaning in ((claim.yes, True), (claim.no, False)):
        for found in pattern.finditer(clause.text):
            before = clause.text[: found.start()]
            claimed = meaning != (len(_NEGATION.findall(before)) % 2 == 1)
            # "{count} outages are secure" counts some, and judges no whole.
            counts = any(
                type(f.value) is int for at, f in clause.numbers.items() if at < len(before)
            )
            if claimed != stored and not counts and not _OPEN_QUESTION.search(before):
                finding = "No result shows that" if stored is None else "The result says otherwise"
                yield Fault("verdict", f'"{before[-40:].replace(MARK, "…")}{found[0]}": {finding}.')


_DIRECTIONS = {
    1: any_of(
        """rose | risen? | rises | increase[sd]? | grew | grown? | grows | climb(?:s|ed)? | adds
        | raise[sd]? | (?:went|go|goes|gone|is|are) up | up(?= from| by) | higher | greater
        | more expensive | dearer | jump(?:s|ed)?"""
    ),
    -1: any_of(
        """fell | fall(?:s|en)? | decrease[sd]? | drop(?:s|ped)? | decline[sd]? | reduce[sd]?
        | (?:went|go|goes|gone|is|are) down | down(?= from| by) | cheaper | a reduction | a saving
        | lower(?:s|ed)?(?! bound| limit) | save[sd]?(?! to| as| in| the| it)"""
    ),
    0: any_of("unchanged | (?:stay(?:s|ed)?|remain(?:s|ed)?|is|are) the same | no change"),
}
# What stands before such a word where it is advice, or about the study, and no finding.
_NO_FINDING = re.compile(
    r"(?i)(^|\b(to|could|can|may|might|should|you|(network|case|study) (is|was|stays)))\s*$"
)
_BASE = any_of("from | than | was | were | against | versus | vs | compared")
_EDITED = any_of("load | demand | inflows? | rating | limit | output | capacity | storage")


def _check_direction(clause: Passage, sentence: Passage, request: str) -> Iterator[Fault]:
    found = [(m, sign) for sign, words in _DIRECTIONS.items() for m in words.finditer(clause.text)]
    if not found:
        return
    # In "higher load lowers the voltage", the last one is about the figures.
    first_figure = min(clause.numbers, default=len(clause.text))
    found.sort(key=lambda pair: pair[0].start())
    word, claimed = next((p for p in reversed(found) if p[0].start() < first_figure), found[0])
    echoes = not clause.numbers and _EDITED.search(clause.text) and not last_quantity(clause.text)
    if not sentence.numbers and _NO_FINDING.search(clause.text[: word.start()]):
        return
    if echoes and _EDITED.search(request):
        return  # "The load was raised": what the user asked for, and no finding
    stored = _direction(clause)
    if stored is None:
        stored = _direction(sentence)
    if stored is None:
        yield Fault(
            "verdict",
            f'"{word[0]}" needs its evidence in the same clause: references to the values '
            "before and after, or to the change.",
        )
    elif (stored == claimed) == bool(_NEGATION.search(clause.text[: word.start()])):
        went = {1: "rose", -1: "fell", 0: "did not change"}[stored]
        yield Fault("verdict", f'"{word[0]}" is wrong: by those references the value {went}.')


def _direction(passage: Passage) -> int | None:
    """Which way the passage's figures moved: by a pair of them, or by a stored change."""
    figures = list(passage.numbers.items())
    levels = [(at, fact) for at, fact in figures if not fact.is_change]
    for (at, one), (later_at, other) in pairwise(levels):
        if one.unit == other.unit:
            is_base = [bool(_BASE.search(passage.lead_in(place))) for place in (at, later_at)]
            old, new = (other, one) if is_base[1] else (one, other)
            return _sign(new.value - old.value, new.value_text == old.value_text)
    return next((way for _, fact in figures if (way := _stored_direction(fact)) is not None), None)


def _stored_direction(fact: Fact) -> int | None:
    """For "rose by {change}" and "rose to {after}"."""
    verdicts = getattr(fact.result, "verdict", None)
    if fact.table is None and isinstance(verdicts, Mapping) and fact.name in verdicts:
        return {"rose": 1, "fell": -1, "unchanged": 0}[verdicts[fact.name]]
    change = fact.value if fact.is_change else None
    if fact.name.startswith("saving"):
        change = -fact.value
    if fact.name.startswith("after_"):
        change = fact.fields.get(fact.name.replace("after_", "change_"))
    return None if change is None else _sign(change, math.isclose(change, 0, abs_tol=1e-6))


def _sign(change: float, is_too_small_to_show: bool) -> int:
    return 0 if is_too_small_to_show else int(math.copysign(1, change))
