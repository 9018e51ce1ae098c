"""Matching one capability's phrasings against a stretch of a request."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tieline.agents.builtin.patterns import (
    Group,
    Node,
    Slot,
    Word,
    alternatives,
    required_words,
    words_in,
)
from tieline.agents.builtin.slots import SLOT_WORDS, inner_type, read_slot, takes_words
from tieline.agents.builtin.words import CONNECTOR_FORMS, PASSED_FORMS, QUESTION_FORMS, Token
from tieline.capabilities.registry import Capability

# Any capability that has one of these arguments takes it anywhere in the request.
_SHARED_OPTIONS = {
    "case": "[using | with] [case | file] {case} [[-] bus] [test] [case | file | model]",
    "costs_file": "(using | with) [generator] costs [table | file] [from] {costs_file}",
}
_LONGEST_ASIDE = 40  # tokens of options and fillers in a row
_MOST_FILLERS = 12  # in a row
UNUSED = "_"  # the slot for a number that sets nothing: the 40 of "from 40 to 50 MW"
_NEW_ITEM = object()

Binding = tuple[tuple[str, ...], Any]  # the path of an argument or of its field, and a value


class Partial(NamedTuple):
    """How far a match has come."""

    end: int
    bindings: tuple[Binding, ...]
    words: int  # how many words of the phrasing it met: more means a closer fit
    loose: int = 0  # how many words it passed over that only a question may have


class Match(NamedTuple):
    end: int
    arguments: dict[str, Any]
    words: int
    loose: int


def _option_phrases(capability: Capability) -> list[str]:
    shared = (phrase for name, phrase in _SHARED_OPTIONS.items() if name in capability.parameters)
    return [*capability.options, *shared, "<aside>"]


def words_of(capability: Capability) -> frozenset[str]:
    return words_in(" ".join(capability.phrasings)) | words_in(
        " ".join(_option_phrases(capability))
    )


class Matcher:
    def __init__(self, capability: Capability, tokens: Sequence[Token], known: Collection[str]):
        self.capability = capability
        self._tokens = tokens
        self._known = known
        self._options = _option_phrases(capability)
        self._forms = {token.form for token in tokens}
        self._matched: dict[tuple[str, int, tuple[str, ...], bool], list[Partial]] = {}
        self._asides: dict[int, list[Partial]] = {}
        self._in_option = False

    def matches(self, start: int) -> Iterator[Match]:
        # Most phrasings lack some word of the request, which rules them out at little cost.
        needed = self._needed_words(start) - words_in(" ".join(self._options))
        if not self._can_meet(needed, " ".join(self.capability.phrasings)):
            return
        for phrasing in self.capability.phrasings:
            if not self._can_meet(needed, phrasing):
                continue
            for found in self._match(Group(phrasing), [Partial(start, (), 0)], ()):
                for whole in self._skip(found) if found.end > start else ():
                    if (arguments := self._arguments(whole.bindings)) is not None:
                        yield Match(whole.end, arguments, whole.words, whole.loose)

    def _can_meet(self, needed: set[str], text: str) -> bool:
        missing = needed - words_in(text)
        return not missing or len(missing) <= self._spare_words

    @cached_property
    def _spare_words(self) -> int:
        """A name, such as a reservoir's, may happen to be a word of some other phrasing."""
        parameters = self.capability.parameters
        return ("table" in parameters) + sum(
            takes_words(name, inner_type(parameter.annotation)[0])
            for name, parameter in parameters.items()
        )

    def _needed_words(self, start: int) -> set[str]:
        """The known words up to the first place where a clause could end."""
        words = set()
        for position, token in enumerate(self._tokens[start:], start):
            if token.form in CONNECTOR_FORMS:
                break
            joined = token.attached or any(t.attached for t in self._tokens[position + 1 :][:1])
            if token.kind == "word" and token.form in self._known and not joined:
                words.add(token.form)
        return words - PASSED_FORMS - SLOT_WORDS

    def _match(self, node: Node, partials: list[Partial], scope: tuple[str, ...]) -> list[Partial]:
        if isinstance(node, Slot) and node.fixed is not None:
            return [_bind(each, (*scope, *node.name.split(".")), node.fixed) for each in partials]
        found = [] if isinstance(node, Slot) or not node.optional else list(partials)
        if isinstance(node, Word) and node.form not in self._forms:
            return found
        if not isinstance(node, Group):
            for partial in partials:
                for at in self._skip(partial):
                    if at.end < len(self._tokens):
                        found += self._read(node, at, scope)
        elif node.within:
            opened = [_bind(partial, (node.within,), _NEW_ITEM) for partial in partials]
            found += self._match_once(node.text, opened, (node.within,))
        elif node.repeated:
            while partials:
                passed = min(partial.end for partial in partials)
                partials = [
                    p for p in self._match_once(node.text, partials, scope) if p.end > passed
                ]
                found += partials
        else:
            found += self._match_once(node.text, partials, scope)
        return _closest(found) if len(found) > 1 else found

    def _match_once(
        self, text: str, partials: list[Partial], scope: tuple[str, ...]
    ) -> list[Partial]:
        return [
            _joined(partial, rest)
            for partial in partials
            for rest in self._match_at(text, partial.end, scope)
        ]

    def _match_at(self, text: str, start: int, scope: tuple[str, ...]) -> list[Partial]:
        """Phrasings share their parts, so each is matched once at a place."""
        key = text, start, scope, self._in_option
        if key not in self._matched:
            found = []
            for sequence in alternatives(text):
                if not self._forms.issuperset(required_words(sequence)):
                    continue
                reached = [Partial(start, (), 0)]
                for node in sequence:
                    if not (reached := self._match(node, reached, scope)):
                        break
                found += reached
            self._matched[key] = found
        return self._matched[key]

    def _read(self, node: Word | Slot, at: Partial, scope: tuple[str, ...]) -> list[Partial]:
        if isinstance(node, Word):
            if self._tokens[at.end].form != node.form:
                return []
            return [Partial(at.end + 1, at.bindings, at.words + (not node.optional), at.loose)]
        if node.name == UNUSED:
            return [at._replace(end=at.end + 1)] * (self._tokens[at.end].kind == "number")
        path = (*scope, *node.name.split("."))
        kind = inner_type(self.annotation(path))[0]
        return [
            _bind(at._replace(end=end), path, -value if node.negated else value)
            for value, end in read_slot(node.name, kind, self._tokens, at.end, self._known)
        ]

    def _skip(self, partial: Partial) -> list[Partial]:
        """Every place that fillers and options lead to from here."""
        passable = self._past_fillers if self._in_option else self._asides_from
        return [_joined(partial, aside) for aside in passable(partial.end)]

    def _past_fillers(self, start: int) -> list[Partial]:
        places = [Partial(start, (), 0)]
        for token in self._tokens[start : start + _MOST_FILLERS]:
            if token.form not in PASSED_FORMS or self._opens_name(places[-1].end):
                break
            end, _, _, loose = places[-1]
            places.append(Partial(end + 1, (), 0, loose + (token.form in QUESTION_FORMS)))
        return places

    def _opens_name(self, position: int) -> bool:
        """The number of "case14" or "A1" is no value of its own."""
        token, *after = self._tokens[position : position + 2]
        if token.kind != "word" or not after or after[0].kind != "number":
            return False
        return after[0].attached or token.form == "case"

    def _asides_from(self, start: int) -> list[Partial]:
        if start not in self._asides:
            self._in_option = True
            here = [Partial(start, (), 0)]
            options = [
                p for o in self._options for p in self._match(Group(o), here, ()) if p.end > start
            ]
            self._in_option = False
            self._asides[start] = _closest(
                self._past_fillers(start)
                + [
                    _joined(option, rest)
                    for option in _closest(options)
                    for rest in self._asides_from(option.end)
                    if rest.end - start <= _LONGEST_ASIDE
                    and (option.bindings or not rest.words or rest.bindings)
                    and not dict(option.bindings).keys() & dict(rest.bindings).keys()
                ]
            )
        return self._asides[start]

    def annotation(self, path: tuple[str, ...]) -> Any:
        annotation = self.capability.parameters[path[0]].annotation
        for name in path[1:]:
            annotation = inner_type(annotation)[0].model_fields[name].annotation
        return annotation

    def _arguments(self, bindings: tuple[Binding, ...]) -> dict[str, Any] | None:
        """None if one argument was given two values."""
        arguments: dict[str, Any] = {}
        opened: dict[str, dict[str, Any]] = {}
        for path, value in bindings:
            if value is _NEW_ITEM:
                value = opened[path[0]] = {}
            elif len(path) > 1 and path[0] not in opened:
                arguments[path[0]] = opened[path[0]] = {}
            holder = opened[path[0]] if len(path) > 1 else arguments
            if inner_type(self.annotation(path))[1]:
                holder.setdefault(path[-1], []).append(value)
            elif holder.setdefault(path[-1], value) != value:
                return None
        return arguments


def _bind(partial: Partial, path: tuple[str, ...], value: Any) -> Partial:
    return partial._replace(bindings=(*partial.bindings, (path, value)))


def _joined(one: Partial, other: Partial) -> Partial:
    bindings = one.bindings + other.bindings
    return Partial(other.end, bindings, one.words + other.words, one.loose + other.loose)


def _closest(partials: list[Partial]) -> list[Partial]:
    """Of those that read the same tokens in the same way, the one that met most words."""
    by_fit = sorted(partials, key=lambda partial: (-partial.loose, partial.words))
    return list({(partial.end, partial.bindings): partial for partial in by_fit}.values())
