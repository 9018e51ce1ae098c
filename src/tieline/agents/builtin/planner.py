"""From a request to a plan. Every word but the fillers must be accounted for, or it asks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tieline.agents.builtin.ellipsis import (
    names_element,
    openings,
    with_both_circuits,
    with_condition_first,
    with_ending_repeated,
)
from tieline.agents.builtin.focus import Focus, suits_case
from tieline.agents.builtin.matcher import Matcher, words_of
from tieline.agents.builtin.sequence import LEADING, SUPPOSED_TOO, Clause, steps_of
from tieline.agents.builtin.slots import SLOT_WORDS, UNIT_WORDS
from tieline.agents.builtin.words import (
    CONNECTOR_FORMS,
    FILLER_FORMS,
    PASSED_FORMS,
    Token,
    correct_spelling,
    respellings,
    tokenize,
)
from tieline.agents.workflow import Step
from tieline.capabilities.registry import Capability, all_capabilities
from tieline.common.errors import AmbiguousError

MOST_TOKENS = 400
MOST_PARTS = 50
_IDLE = FILLER_FORMS | CONNECTOR_FORMS
_ASKING = {"is", "are", "what", "whats", "which", "where"}
_DEFINITION = re.compile(
    r"\s*what(?:'s| is) (?:an? [\w-]+(?: \w+)?|sddp|(?:ac|sc)?opf|n-1)\W*", re.IGNORECASE
)
_SENTENCE_ENDS = {".", "?", "!", ";"}
_LONGEST_SHORTENED = 24  # tokens


@dataclass(frozen=True)
class _Reading:
    clauses: tuple[Clause, ...]
    focus: Focus
    doubts: int = 0  # clauses of the other field, or with nothing for "it" to refer to
    words: int = 0

    @property
    def rank(self) -> tuple[int, int, int, int]:
        trials = sum(clause.is_trial for clause in self.clauses)
        return len(self.clauses), self.doubts, -self.words, -trials

    @property
    def meaning(self) -> str:
        return str(
            [(each.capability.name, sorted(each.arguments.items())) for each in self.clauses]
        )

    def followed_by(self, clause: Clause, words: int) -> _Reading:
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
    if _DEFINITION.fullmatch(request):
        raise AmbiguousError("I run studies, and define no terms. What would you like computed?")
    capabilities = [each for each in all_capabilities().values() if each.phrasings]
    reader = _Reader(capabilities)
    tokens = with_both_circuits(correct_spelling(tokens, reader.known))
    readings = reader.read(tokens, focus)
    best = readings.get(len(tokens))
    if not best and (longer := with_ending_repeated(tokens, max(readings))):
        best = reader.read(longer, focus).get(len(longer))
    if not best and (turned := with_condition_first(tokens)):
        best = list(filter(_is_conditional, reader.read(turned, focus).get(len(turned), [])))
    if not best:
        respelt = respellings(tokens, reader.known)
        best = [one for each in respelt for one in reader.read(each, focus).get(len(each), [])]
    if not best or not best[0].clauses:
        raise AmbiguousError(_not_understood(tokens[max(readings) :], reader.known, capabilities))
    plans = [steps_of(reading.clauses, focus) for reading in best]
    if any(other != plans[0] for other in plans):
        choices = " or as ".join(map(describe, plans))
        raise AmbiguousError(f"That can be read as {choices}. Which do you mean? Nothing was done.")
    return plans[0]


def _is_conditional(reading: _Reading) -> bool:
    """Whether it supposes edits, and then asks one thing."""
    *edits, last = reading.clauses
    asks = not last.capability.changes and last.capability.area != "study"
    return asks and bool(edits) and all(edit.is_trial for edit in edits)


def describe(steps: Sequence[Step]) -> str:
    return ", then ".join(step.call_text for step in steps)


class _Reader:
    def __init__(self, capabilities: list[Capability]):
        self._capabilities = capabilities
        words: dict[bool, set[str]] = {False: set(), True: set()}
        for each in capabilities:
            words[each.area == "hydro"].update(words_of(each))
        self._field_words = {"grid": words[False], "hydro": words[True]}
        self.known = _IDLE.union(PASSED_FORMS, SLOT_WORDS, *words.values())

    def read(self, tokens: list[Token], focus: Focus) -> dict[int, list[_Reading]]:
        """For each place where a clause can start, the best readings of all before it."""
        readings = {0: [_Reading((), focus)]}
        matchers = [Matcher(each, tokens, self.known) for each in self._capabilities]
        for start in range(len(tokens)):
            if start not in readings:
                continue
            if len(readings) > MOST_PARTS:
                raise AmbiguousError(f"That has over {MOST_PARTS} parts. Can you ask it in pieces?")
            opening = _past_connectors(tokens, start)
            found = self._shortened(tokens, opening, readings[start][0].clauses)
            for clause, words, following in found or _clauses(tokens, opening, matchers):
                rivals = readings.get(following, []) + [
                    before.followed_by(clause, words)
                    for before in readings[start]
                    if self._can_follow(before, clause)
                ]
                if rivals:
                    rank = min(rival.rank for rival in rivals)
                    best = {rival.meaning: rival for rival in rivals if rival.rank == rank}
                    readings[following] = list(best.values())[:3]
        return readings

    def _can_follow(self, before: _Reading, clause: Clause) -> bool:
        supposes = not clause.starts_sentence and any(each.is_trial for each in before.clauses)
        if clause.arguments.get("keep") == SUPPOSED_TOO and not supposes:
            return False
        # In "run N-1, with 1-2 out", the condition belongs to what stands before it.
        if (
            clause.arguments.get("keep") in LEADING
            and before.clauses
            and not clause.starts_sentence
        ):
            return False
        if not before.focus.is_foreign(clause.capability) or "case" in clause.arguments:
            return True
        # To leave the field at hand takes a word that this field does not have.
        shared = self._field_words[before.focus.subject] | _IDLE | PASSED_FORMS | UNIT_WORDS
        return any(
            token.kind in ("path", "quoted")
            or (
                token.kind == "word"
                and token.form not in shared
                and (token.form in self.known or not token.text.islower())
            )
            for token in clause.tokens
        )

    def _shortened(
        self, tokens: list[Token], start: int, before: Sequence[Clause]
    ) -> list[tuple[Clause, int, int]]:
        """Read the second half of "open 1-2 and 2-3" with the opening words of the first."""
        rest = tokens[start : start + _LONGEST_SHORTENED]
        first = next((token for token in rest if token.form not in _IDLE), None)
        if not before or not first or tokens[start - 1].form not in (",", "and"):
            return []
        for head in openings(before[-1].tokens) if names_element(first) else ():
            whole = [*head, *rest]
            kin = (each for each in self._capabilities if each.area == before[-1].capability.area)
            found = [
                (_continuing(clause, before[-1]), words, start + following - len(head))
                for clause, words, following in _clauses(
                    whole, 0, [Matcher(each, whole, self.known) for each in kin]
                )
                if following > len(head)
                and (following < len(whole) or start + len(rest) == len(tokens))
            ]
            if found:
                return found
        return []


def _continuing(clause: Clause, before: Clause) -> Clause:
    both_tried = clause.is_trial and before.is_trial
    arguments = clause.arguments | ({"keep": SUPPOSED_TOO} if both_tried else {})
    return replace(clause, arguments=arguments)


def _clauses(
    tokens: list[Token], start: int, matchers: list[Matcher]
) -> Iterator[tuple[Clause, int, int]]:
    """Each clause that starts here, with the words that it met and the start of the next."""
    opening = start
    while opening and tokens[opening - 1].form in _IDLE:
        opening -= 1
    starts_sentence = any(token.form in _SENTENCE_ENDS for token in tokens[opening:start])
    for matcher in matchers:
        capability = matcher.capability
        for match in matcher.matches(start):
            clause = Clause(capability, match.arguments, starts_sentence, tokens[start : match.end])
            changes = capability.changes and not clause.is_trial
            if changes and (match.loose or _is_question(clause, tokens[match.end :])):
                continue
            following = _next_clause(tokens, match.end)
            if following is not None and suits_case(capability, match.arguments):
                yield clause, match.words, following


def _is_question(clause: Clause, rest: list[Token]) -> bool:
    """Whether the words of a change only ask about it, as in "is the load at bus 4 = 50 MW"."""
    is_edit = "keep" in clause.capability.parameters
    if clause.tokens[0].form in _ASKING or (is_edit and clause.tokens[0].form in ("show", "list")):
        return True
    first = next((token for token in clause.tokens if token.form not in _IDLE), clause.tokens[0])
    has_verb = not names_element(first) and first.form != "load"
    return is_edit and not has_verb and [token.form for token in rest[:1]] == ["?"]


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
