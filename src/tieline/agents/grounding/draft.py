"""From a model's draft to an answer. Nothing of a draft is shown unless all of it passes."""

import re
from collections.abc import Iterator, Sequence

from tieline.agents.grounding.elements import mentions
from tieline.agents.grounding.facts import Fact, Facts
from tieline.agents.grounding.numbers import Quote, check_numbers
from tieline.agents.grounding.prose import MARK, Fault, Passage
from tieline.agents.grounding.references import check_references, repeated_unit
from tieline.agents.grounding.swaps import check_elements
from tieline.agents.grounding.verdicts import check_verdicts
from tieline.capabilities.registry import find_capability
from tieline.capabilities.result import Result
from tieline.capabilities.runner import Outcome
from tieline.capabilities.study.status import selected_cases
from tieline.common.text import printable
from tieline.grid.readers.builtin import BUILTIN_NAMES
from tieline.report.answer import Answer, Paragraph, Role
from tieline.report.figures import Figure
from tieline.study.study import Study

LONGEST_DRAFT_CHARACTERS = 8000

_REFERENCE = re.compile(r"\{+\s*(r\d+)\.([^{}]+?)\s*\}+")
_SUMMARY = re.compile(r"\{+\s*(r\d+)(?:\.summary)?\s*\}+\.?")
_LIST_MARKER = re.compile(r"[-*•]\s+|\d\d?[.)]\s+(?=[A-Z{])")
_MARKUP = re.compile(rf"\*\*|`|^#+\s*|{MARK}")


class Ungrounded(Exception):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(" ".join(fault.cause for fault in faults))
        self.faults = faults


class Grounding:
    """Checks and renders drafts that answer one request, given the calls made for it."""

    def __init__(self, study: Study, request: str, outcomes: Sequence[Outcome] = ()) -> None:
        self._facts, self._request, self._outcomes = Facts(study), request, outcomes
        cases = selected_cases(study)
        self._cases = [case.case_name for case in cases]
        edits = [edit for case in cases for edit in case.edits]
        self._known = {each.key for text in (request, *edits) for each in mentions(text)}
        self._result_ids = [stored.result_id for stored in study.results()]
        self._cited: dict[str, Result] = {}
        self._summarized: set[str] = set()

    def render(self, draft: str) -> Answer:
        """Raises `Ungrounded`, with every fault."""
        if len(draft) > LONGEST_DRAFT_CHARACTERS:
            raise Ungrounded([Fault("bad_reference", "The answer is too long. Be brief.")])
        self._cited, self._summarized = {}, set()
        lines = [text for line in draft.splitlines() if (text := _MARKUP.sub("", line).strip())]
        answer, faults = Answer(), list[Fault]()
        for line in lines:
            try:
                answer.extend(self._render_line(line, is_first=not answer.blocks))
            except LookupError as error:
                faults.append(Fault("bad_reference", str(error)))
            except Ungrounded as error:
                faults += error.faults
        if faults:
            raise Ungrounded(list(dict.fromkeys(faults)))
        return answer

    def complete(self, answer: Answer) -> Answer:
        """Add what no draft may leave out: edits, failures, and what each result assumes."""
        for outcome in self._outcomes:
            own = {each.result_id for each in (outcome.result, *outcome.companions)}
            changes, is_cited = find_capability(outcome.capability).changes, own & set(self._cited)
            is_passed_over = not is_cited and (changes or not self._cited)
            if own & self._summarized:
                answer.blocks += [Paragraph("note", printable(text)) for text in outcome.notices]
            elif is_passed_over or outcome.result.has_no_solution:
                answer.extend(outcome.answer())
            elif is_cited or outcome is self._outcomes[-1]:
                answer.extend(_only(outcome.answer(), ("text", "note") if changes else ("note",)))
        shown = " ".join(block.text for block in answer.blocks if isinstance(block, Paragraph))
        for result in self._cited.values():
            case, edition = getattr(result, "case_name", ""), getattr(result, "edition", "")
            if edition and edition not in shown:
                answer.blocks.append(Paragraph("note", printable(f"Case: {case} ({edition}).")))
        return answer

    @property
    def cites_results(self) -> bool:
        """Whether the last draft did."""
        return bool(self._cited)

    def _render_line(self, line: str, is_first: bool) -> Answer:
        if whole := _SUMMARY.fullmatch(line):
            return self._summary(whole[1])
        role: Role = "finding" if is_first else "text"
        if marker := _LIST_MARKER.match(line):
            role, line = "item", line[marker.end() :]
        passage = self._passage(line)
        found = list(self._check(passage))
        if faults := [each for each in found if isinstance(each, Fault)]:
            raise Ungrounded(faults)
        text, figures = _fill(passage, [each for each in found if isinstance(each, Quote)])
        return Answer([Paragraph(role, printable(text))], figures)

    def _summary(self, result_id: str) -> Answer:
        result = self._cited[result_id] = self._facts.result(result_id)
        self._summarized.add(result_id)
        answer = result.answer()
        if self._facts.is_earlier(result):
            answer.blocks.insert(
                0, Paragraph("text", "An earlier result, not of the current state:")
            )
        return answer

    def _passage(self, line: str) -> Passage:
        facts = [self._facts.fact(*found.groups()) for found in _REFERENCE.finditer(line)]
        self._cited |= {fact.result.result_id: fact.result for fact in facts}
        text = _REFERENCE.sub(MARK, line)
        if stray := re.search(r"\{[^{}]{0,60}\}?|\}", text):
            raise LookupError(
                f"{stray[0]} is no reference. Write {{r1.field}} or {{r1.table[0].column}} in a "
                "sentence, or {r1} on a line of its own."
            )
        places = [found.start() for found in re.finditer(MARK, text)]
        return Passage(text, dict(zip(places, facts, strict=True)))

    def _check(self, passage: Passage) -> Iterator[Fault | Quote]:
        results = [*self._cited.values(), *(each.result for each in self._outcomes)]
        fresh = [result for result in results if not self._facts.is_earlier(result)]
        cases = {*self._cases, *(getattr(result, "case_name", "") for result in results)}
        # With nothing to report, a draft is a question, and may offer any built-in case.
        names = [*cases, *self._result_ids, *(() if results else (*BUILTIN_NAMES, "sin4"))]
        for start, sentence in passage.sentences():
            for found in check_numbers(sentence, self._request, names, self._known):
                if isinstance(found, Quote):
                    found = Quote(start + found.start, start + found.end)
                yield found
            yield from check_references(sentence, self._cases)
            yield from check_elements(sentence)
            if not sentence.text.rstrip().endswith("?"):
                yield from check_verdicts(sentence, fresh, self._request)


def _fill(passage: Passage, quotes: list[Quote]) -> tuple[str, list[Figure]]:
    """Print each figure with what it is, so that the words around it cannot disguise it."""
    spans: list[tuple[int, int, Fact | None]] = [(start, end, None) for start, end in quotes]
    spans += [(at, at + 1 + repeated_unit(passage, at), f) for at, f in passage.facts.items()]
    text, figures, done = "", [], 0
    for start, end, fact in sorted(spans, key=lambda span: span[0]):
        shown = fact.value_text if fact else passage.text[start:end]
        label = fact.label if fact else "as you put it"
        text += passage.text[done:start] + (f"{shown} ({label})" if label else shown)
        source = (fact.result.result_id, fact.path) if fact else ("", "request")
        figures.append(Figure(shown, *source))
        done = end
    return text + passage.text[done:], figures


def _only(answer: Answer, roles: tuple[Role, ...]) -> Answer:
    kept = [each for each in answer.blocks if isinstance(each, Paragraph) and each.role in roles]
    text = " ".join(each.text for each in kept)
    return Answer([*kept], [figure for figure in answer.figures if figure.text in text])
