"""Which case a model's call is for: the one that the user meant, with its edits or without."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from tieline.agents.builtin.slots import read_slot
from tieline.agents.builtin.words import tokenize
from tieline.agents.workflow import Work
from tieline.capabilities.registry import Capability
from tieline.capabilities.study.status import selected_cases
from tieline.common.errors import InputError
from tieline.grid.readers.builtin import builtin_name

_SUBJECT_OF_AREA = {"opf": "grid", "contingency": "grid", "hydro": "hydro"}
# A file that a request names may as well be one to write.
_PLAIN_NAME = {"grid": re.compile(r"ieee\d+|case\d\d+"), "hydro": re.compile(r"sin\d+")}


def cases_in(text: str) -> list[str]:
    tokens = tokenize(text)
    readings = (read_slot("case", str, tokens, start, ()) for start in range(len(tokens)))
    return list(dict.fromkeys(case for each in readings for case, _ in each))


def names_case(text: str, case: str) -> bool:
    """Whether a text names that case. "IEEE 118" does not name the other edition, case118."""
    named = cases_in(text)
    builtin = builtin_name(case)
    if (builtin or case) in named:
        return True
    if builtin is None:
        return PurePath(case).stem.casefold() in text.casefold()
    size = re.sub(r"\D", "", builtin)
    is_other_named = any(re.sub(r"\D", "", name) == size for name in named)
    return not is_other_named and bool(
        re.search(rf"(?i)\b{size}[ -]?(bus|node)|[a-z]{size}\b", text)
    )


class Cases:
    """For one request."""

    def __init__(self, work: Work) -> None:
        self._study, self._request = work.runner.study, work.workflow.request
        self._outcomes = work.outcomes

    @property
    def _used(self) -> list[str]:
        """The cases that its calls have named."""
        cases = (each.arguments.get("case") for each in self._outcomes)
        return [builtin_name(case) or case for case in cases if case]

    def vetted(self, capability: Capability, given: Mapping[str, Any]) -> dict[str, Any]:
        """`case` is dropped where it would undo edits, and added where only one can be meant."""
        arguments, case = dict(given), given.get("case")
        selected = {each.subject: each.case_name for each in selected_cases(self._study)}
        subject = _SUBJECT_OF_AREA.get(capability.area)
        if "case" not in capability.parameters:
            if case in selected.values():
                del arguments["case"]
        elif case is None:
            if subject:
                arguments |= self._left_out(subject, selected.get(subject))
        elif isinstance(case, str | int | float):
            case = str(case)  # as validation will read it
            name, is_named = builtin_name(case) or case, names_case(self._request, case)
            if subject and name in selected.values() and name != selected.get(subject):
                raise InputError(f"{capability.name} needs a {subject} case, which {case} is not.")
            # Naming a case sets its edits aside, which only the user may ask for, and only once.
            if name in self._used[-1:] or (name in selected.values() and not is_named):
                if capability.parameters["case"].default is None:
                    del arguments["case"]
            elif not is_named and not any(names_case(t.request, case) for t in self._study.turns()):
                named = " and ".join(cases_in(self._request))
                advice = f"It names {named}." if named else "Which case is meant?"
                raise InputError(f"The request does not name the case {case}. {advice}")
        return arguments

    def _left_out(self, subject: str, selected: str | None) -> dict[str, str]:
        named = [each for each in cases_in(self._request) if _PLAIN_NAME[subject].fullmatch(each)]
        if not named or selected in named or {*named} & {*self._used}:
            return {}
        if selected is None:
            return {"case": named[0]} if len(named) == 1 else {}
        raise InputError(
            f"The request names {' and '.join(named)}, but the call named no case, and {selected} "
            "is selected. Which case is meant?"
        )
