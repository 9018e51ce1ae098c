"""Which capabilities, and which specialist, a request's words suggest."""

import math
import re
from collections.abc import Sequence
from functools import cache

from tieline.agents.builtin.planner import MOST_TOKENS
from tieline.agents.builtin.words import (
    CONNECTOR_FORMS,
    FILLER_FORMS,
    correct_spelling,
    form_of,
    tokenize,
)
from tieline.agents.llm.specialists import SPECIALISTS, Specialist
from tieline.capabilities.registry import Capability, all_capabilities
from tieline.capabilities.vocabulary import PARTS

_EXAMPLE_WEIGHT = 8
_LEAST_SHARE = 0.5
# Parts of phrasings that tell capabilities apart. The others, such as <trial>, are in most edits.
_VERBS = ("switch_off", "switch_on")
_IDLE = FILLER_FORMS | CONNECTOR_FORMS | {"case", "ieee"}


def by_relevance(capabilities: Sequence[Capability], text: str) -> list[Capability]:
    """Those that share the rarest words with a text come first, and those with a like example.

    Those that score under a share of the best are left out.

    score = Σ ln(1 + N / n_word) / (0.75 + 0.25 × length / mean length) + weight × likeness

    The sum is BM25 with each word once; the likeness is the best example's Jaccard index.
    """
    vocabularies = [_vocabulary(each.name) for each in capabilities]
    asked = request_words(text)
    mean_length = sum(map(len, vocabularies)) / len(vocabularies)
    counts = {word: sum(word in words for words in vocabularies) for word in asked}

    def score(capability: Capability) -> float:
        words = _vocabulary(capability.name)
        shared = sum(math.log(1 + len(vocabularies) / counts[word]) for word in asked & words)
        examples = _examples(capability.name)
        likeness = max(len(asked & each) / (len(asked | each) or 1) for each in examples)
        return shared / (0.75 + 0.25 * len(words) / mean_length) + _EXAMPLE_WEIGHT * likeness

    scored = sorted(((score(each), each) for each in capabilities), key=lambda pair: -pair[0])
    return [each for points, each in scored if points >= _LEAST_SHARE * scored[0][0]]


def likeliest_specialist(text: str) -> Specialist:
    """Of those who know most of a text's words, the one with the most relevant capability."""
    asked = request_words(text)
    known = {
        one: len(asked & frozenset().union(*(_vocabulary(each.name) for each in one.capabilities)))
        for one in SPECIALISTS.values()
    }
    able = [one for one, count in known.items() if count == max(known.values())]
    offered = {each.name: each for one in able for each in one.capabilities}
    best = by_relevance(list(offered.values()), text)[0]
    return next(one for one in able if best in one.capabilities)


def is_foreign(text: str) -> bool:
    """Whether a text is about something else: two words, and half of all, are no capability's."""
    words = request_words(text)
    return len(words - _known_words()) >= max(2, len(words) / 2)


def request_words(text: str) -> set[str]:
    tokens = correct_spelling(tokenize(text)[:MOST_TOKENS], _known_words())
    return {token.form for token in tokens if token.kind == "word"} - _IDLE


def _known_words() -> frozenset[str]:
    return _words_of_all(tuple(all_capabilities()))  # by name, since a plug-in may add to them


@cache
def _words_of_all(names: tuple[str, ...]) -> frozenset[str]:
    return _IDLE.union(*map(_vocabulary, names))


@cache
def _vocabulary(name: str) -> frozenset[str]:
    each = all_capabilities()[name]
    text = " ".join([name, each.description, *each.examples, *each.phrasings])
    return words_of(" ".join([text, *(PARTS[part] for part in _VERBS if f"<{part}>" in text)]))


@cache
def _examples(name: str) -> list[frozenset[str]]:
    """Read as a request is, in which "optimal power flow" is the one word "opf"."""
    examples = all_capabilities()[name].examples
    return [frozenset(request_words(each)) for each in examples] or [words_of(name)]


def words_of(text: str) -> frozenset[str]:
    without_slots = re.sub(r"\{.*?\}", " ", text)
    return frozenset(map(form_of, re.findall(r"(?i)n-?1(?:[-_]1)?|[a-z]+", without_slots))) - _IDLE
