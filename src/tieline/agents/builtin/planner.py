"""From a request to a plan. Every word but the fillers must be accounted for, or it asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tieline.agents.builtin.focus import Focus, suits_case
from tieline.agents.builtin.matcher import Matcher, phrases_of
from tieline.agents.builtin.patterns import words_in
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
_ASKING = {"is", "are", "what", "what's", "which", "where", "show", "list"}
_SENTENCE_ENDS = {".", "?", "!", ";"}
_SUPPOSED = "if"  # as the value of `keep`: the edit is only tried, and the sentence goes on with it


@dataclass(frozen=True)
class _Clause:
    capability: Capability
    arguments: dict[str, Any]
    starts_sentence: bool


@dataclass(frozen=True)
class _Reading:
    clauses: tuple[_Clause, ...]
    focus: Focus
    doubts: int = 0  # clauses of the other field, or with nothing for "it" to refer to
    words: int = 0

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.clauses), self.doubts, -self.words

    @property
    def meaning(self) -> str:
        return str(
            [(each.capability.name, sorted(each.arguments.items())) for each in self.clauses]
        )

    def followed_by(self, clause: _Clause, words: int) -> "_Reading":
        capability, arguments = clause.capability, clause.arguments
        recalls = self.focus.can_recall(arguments)
        return _Reading(
            (*self.clauses, clause),
            self.focus.after(
                capability, self.focus.recall(capability, arguments) if recalls else {}
            ),
            self.doubts + self.focus.is_foreign(capability) + (not recalls),
            self.words + words,
        )


def plan(request: str, focus: Focus | None = None) -> list[Step]:
    """Raises `AmbiguousError`, with a question, unless all of it is understood in one way."""
    tokens, focus = tokenize(request), focus or Focus()
    if len(tokens) > MOST_TOKENS:
        raise AmbiguousError(f"That is over {MOST_TOKENS} words. Can you ask it in parts?")
    capabilities = [each for each in all_capabilities().values() if each.phrasings]
    phrases = (phrase for each in capabilities for phrase in phrases_of(each))
    known = _IDLE.union(SLOT_WORDS, *map(words_in, phrases))
    tokens = correct_spelling(tokens, known)
    readings = _read(tokens, [Matcher(each, tokens, known) for each in capabilities], focus)
    best = readings.get(len(tokens))
    if not best or not best[0].clauses:
        raise AmbiguousError(_not_understood(tokens[max(readings) :], known, capabilities))
    plans = [_steps(reading.clauses, focus) for reading in best]
    if len(plans) > 1:
        choices = " or as ".join(map(describe, plans))
        raise AmbiguousError(f"That can be read as {choices}. Which do you mean? Nothing was done.")
    return plans[0]


def describe(steps: Sequence[Step]) -> str:
    return ", then ".join(step.call_text for step in steps)


def _read(tokens: list[Token], matchers: list[Matcher], focus: Focus) -> dict[int, list[_Reading]]:
    """For each place where a clause can start, the best readings of all that comes before it."""
    readings = {0: [_Reading((), focus)]}
    for start in range(len(tokens)):
        if start not in readings:
            continue
        for clause, words, following in _clauses(tokens, _past_connectors(tokens, start), matchers):
            rivals = readings.get(following, []) + [
                before.followed_by(clause, words) for before in readings[start]
            ]
            rank = min(rival.rank for rival in rivals)
            best = {rival.meaning: rival for rival in rivals if rival.rank == rank}
            readings[following] = list(best.values())[:3]
    return readings


def _clauses(
    tokens: list[Token], start: int, matchers: list[Matcher]
) -> Iterator[tuple[_Clause, int, int]]:
    """Each clause that starts here, with the words that it met and the start of the next."""
    opening = start
    while opening and tokens[opening - 1].form in _IDLE:
        opening -= 1
    starts_sentence = any(token.form in _SENTENCE_ENDS for token in tokens[opening:start])
    asks = start < len(tokens) and tokens[start].form in _ASKING
    for matcher in matchers:
        capability = matcher.capability
        for match in matcher.matches(start):
            # "Is the load at bus 4 = 50 MW" has the words of an edit, and is none.
            edits = capability.changes and "keep" in capability.parameters
            if asks and edits and match.arguments.get("keep", "true") == "true":
                continue
            following = _next_clause(tokens, match.end)
            if following is not None and suits_case(capability, match.arguments):
                yield _Clause(capability, match.arguments, starts_sentence), match.words, following


def _past_connectors(tokens: list[Token], start: int) -> int:
    """Past the last connector that stands before any word with a meaning."""
    position = start
    while position < len(tokens) and tokens[position].form in _IDLE:
        position += 1
        if tokens[position - 1].form in CONNECTOR_FORMS:
            start = position
    return start


def _next_clause(tokens: list[Token], end: int) -> int | None:
    """Where the next clause starts, if one can end here."""
    if all(token.form in _IDLE for token in tokens[end:]):
        return len(tokens)
    following = _past_connectors(tokens, end)
    return following if following > end else None


def _steps(clauses: Sequence[_Clause], focus: Focus) -> list[Step]:
    steps, named_case = [], None
    for clause in clauses:
        arguments = focus.recall(clause.capability, clause.arguments)
        # Naming a case selects it unedited, which must not undo the request's own earlier steps.
        if "case" in arguments and arguments["case"] == named_case:
            del arguments["case"]
        named_case = arguments.get("case", named_case)
        focus = focus.after(clause.capability, arguments)
        steps.append(Step(capability=clause.capability.name, arguments=arguments))
    return _with_suppositions(steps, clauses)


def _with_suppositions(steps: list[Step], clauses: Sequence[_Clause]) -> list[Step]:
    """Let "what if A and B, what is C" make both edits, answer on them, and undo them."""
    for position, step in enumerate(steps):
        supposed = step.arguments.get("keep") == _SUPPOSED
        if supposed:
            step.arguments["keep"] = "false"
        rest = list(zip(steps, clauses, strict=True))[position + 1 :]
        if step.arguments.get("keep") != "false" or not rest or "keep" in rest[0][0].arguments:
            continue
        if not supposed and not any(clause.capability.changes for _, clause in rest):
            continue
        if not supposed or not all(_is_under_supposition(*pair) for pair in rest):
            raise AmbiguousError(
                "Part of that only tries an edit. Is the rest about the network with that edit, "
                "or without it? Ask the two apart, or make the edit and undo it. Nothing was done."
            )
        del step.arguments["keep"]
        edits = 1 + sum(clause.capability.changes for _, clause in rest)
        return [*steps, Step(capability="undo", arguments={"steps": edits})]
    return steps


def _is_under_supposition(step: Step, clause: _Clause) -> bool:
    undoable = not clause.capability.changes or "keep" in clause.capability.parameters
    return undoable and not clause.starts_sentence and not step.arguments.keys() & {"case", "keep"}


def _not_understood(rest: list[Token], known: frozenset[str], offered: list[Capability]) -> str:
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

    examples = [example for each in offered for example in each.examples]
    nearest = " or ".join(f'"{text}"' for text in sorted(examples, key=likeness, reverse=True)[:2])
    return f"{message}, so nothing was done. Can you put it another way, such as {nearest}?"
