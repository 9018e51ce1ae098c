"""From a request to a plan. Every word but the fillers must be accounted for, or it asks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from tieline.agents.builtin.matcher import Matcher, option_phrases
from tieline.agents.builtin.patterns import parse, words_in
from tieline.agents.builtin.slots import SLOT_WORDS
from tieline.agents.builtin.words import (
    CONNECTOR_FORMS,
    FILLER_FORMS,
    Token,
    correct_spelling,
    tokenize,
)
from tieline.agents.workflow import Step
from tieline.capabilities.registry import Capability, all_capabilities
from tieline.common.errors import AmbiguousError

MOST_TOKENS = 400
_IDLE = FILLER_FORMS | CONNECTOR_FORMS
_SUBJECT_OF_AREA = {"opf": "grid", "contingency": "grid", "hydro": "hydro"}
_HYDRO_CASE = re.compile(r"(?i).*\.toml|.*[/\\][^./\\]*|(?!ieee|case|pglib)[^.]+")


@dataclass(frozen=True)
class _Reading:
    steps: tuple[Step, ...]
    words: int
    subject: str  # what the talk is about by now
    turns: int = 0  # how often it changed subject without naming a case

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.steps), -self.words, self.turns

    def then(self, step: Step, words: int, subject: str | None) -> "_Reading":
        turns = subject not in (None, self.subject) and "case" not in step.arguments
        steps = (*self.steps, step)
        return _Reading(steps, self.words + words, subject or self.subject, self.turns + turns)


def plan(request: str, subject: str = "grid") -> list[Step]:
    """Raises `AmbiguousError`, with a question, unless all of it is understood in one way.

    What fits the grid and a hydrothermal case alike, such as more demand, goes to `subject`.
    """
    tokens = tokenize(request)
    if len(tokens) > MOST_TOKENS:
        raise AmbiguousError(f"That is over {MOST_TOKENS} words. Can you ask it in parts?")
    capabilities = [each for each in all_capabilities().values() if each.phrasings]
    known = _IDLE.union(SLOT_WORDS, *(_words(each.name) for each in capabilities))
    tokens = correct_spelling(tokens, known)
    matchers = [(each, Matcher(each, tokens, known)) for each in capabilities]
    readings = _read(tokens, matchers, subject)
    best = readings.get(len(tokens))
    if not best or not best[0].steps:
        raise AmbiguousError(_not_understood(tokens, readings, known, capabilities))
    if len(best) > 1:
        choices = " or as ".join(describe(reading.steps) for reading in best[:3])
        raise AmbiguousError(f"That can be read as {choices}. Which do you mean? Nothing was done.")
    return list(_naming_each_case_once(best[0].steps))


def describe(steps: Sequence[Step]) -> str:
    return ", then ".join(step.call_text for step in steps)


@cache
def _words(name: str) -> frozenset[str]:
    capability = all_capabilities()[name]
    phrases = [*capability.phrasings, *option_phrases(capability)]
    return frozenset(word for phrase in phrases for word in words_in(parse(phrase)))


def _read(
    tokens: list[Token], matchers: list[tuple[Capability, Matcher]], subject: str
) -> dict[int, list[_Reading]]:
    """For each place where a step can start, the best readings of all that comes before it."""
    readings = {0: [_Reading((), 0, subject)]}
    for start in range(len(tokens)):
        if start not in readings:
            continue
        for capability, matcher in matchers:
            for match in matcher.matches(_past_connectors(tokens, start)):
                if (following := _next_step(tokens, match.end)) is None:
                    continue
                about = _SUBJECT_OF_AREA.get(capability.area)
                if not _can_be_about(about, match.arguments.get("case")):
                    continue
                step = Step(capability=capability.name, arguments=match.arguments)
                rivals = readings.get(following, []) + [
                    before.then(step, match.words, about) for before in readings[start]
                ]
                rank = min(rival.rank for rival in rivals)
                best = {_meaning(rival): rival for rival in rivals if rival.rank == rank}
                readings[following] = list(best.values())[:3]
    return readings


def _can_be_about(subject: str | None, case: str | None) -> bool:
    """A hydrothermal case is sin4, a TOML file or a folder. Any other is a grid."""
    return not (subject and case) or (subject == "hydro") == bool(_HYDRO_CASE.fullmatch(case))


def _meaning(reading: _Reading) -> str:
    return str([(step.capability, sorted(step.arguments.items())) for step in reading.steps])


def _past_connectors(tokens: list[Token], start: int) -> int:
    """Past the last connector that stands before any word with a meaning."""
    position = start
    while position < len(tokens) and tokens[position].form in _IDLE:
        position += 1
        if tokens[position - 1].form in CONNECTOR_FORMS:
            start = position
    return start


def _next_step(tokens: list[Token], end: int) -> int | None:
    """Where the next step starts, if one can end here."""
    if all(token.form in _IDLE for token in tokens[end:]):
        return len(tokens)
    following = _past_connectors(tokens, end)
    return following if following > end else None


def _naming_each_case_once(steps: Sequence[Step]) -> Iterator[Step]:
    """Naming a case selects it unedited, which must not undo the request's own earlier steps."""
    named = None
    for step in steps:
        arguments = dict(step.arguments)
        if "case" in arguments and arguments["case"] == named:
            del arguments["case"]
        named = arguments.get("case", named)
        yield Step(capability=step.capability, arguments=arguments)


def _not_understood(
    tokens: list[Token],
    readings: dict[int, list[_Reading]],
    known: frozenset[str],
    capabilities: list[Capability],
) -> str:
    rest = tokens[max(readings) :]
    if all(token.form in _IDLE for token in rest):
        return 'What would you like to know? For example: "Solve IEEE 118".'
    text = "".join(("" if token.attached else " ") + token.text for token in rest).strip()
    message = f'I could not read "{text if len(text) < 200 else text[:200] + "…"}"'
    if unknown := [t.text for t in rest if t.kind == "word" and t.form not in known]:
        message += f" (unknown words: {', '.join(list(dict.fromkeys(unknown))[:5])})"
    forms = {token.form for token in rest} - _IDLE

    def likeness(example: str) -> float:
        words = {token.form for token in tokenize(example)} - _IDLE
        return len(forms & words) / len(forms | words)

    examples = [example for each in capabilities for example in each.examples]
    nearest = " or ".join(f'"{text}"' for text in sorted(examples, key=likeness, reverse=True)[:2])
    return f"{message}, so nothing was done. Can you put it another way, such as {nearest}?"
