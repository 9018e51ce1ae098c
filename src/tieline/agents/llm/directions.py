"""Which way an edit goes: in or out, up or down, "to 40 MW" or "by 40 MW", made or only tried."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from tieline.agents.grounding.prose import any_of
from tieline.agents.llm.arguments import amount_part
from tieline.common.errors import InputError

CLAUSE_END = re.compile(r"(?i)[,;.?!]\s|\b(?:and|then|but)\b")
_AMOUNT = re.compile(
    r"(?i)(?:(?P<before>[a-z]+|=)\s*)?(?P<minus>[-−])?(?P<number>\d+(?:\.\d+)?)"
    r"\s*(?:(?P<percent>%|percent)|[kMG](?:Wh?|VAr?))?\s*(?P<after>(?:more|higher|less|lower)\b)?"
)
_BEFORE_A_CHANGE = {"by", "add", "another", "extra", "additional", "shed", "plus", "minus"}
# "Bus 4 should draw 60 MW". With more words, as in "a new mill draws 60 MW", it may be a change.
_STATE = re.compile(
    r"(?i)\W*(?:(?:the|load|demand|output|at|of|should|must|will|now|what|if|suppose)\s+)*"
    r"(?:is|be|was|were|becomes?|draws?|consumes?|produces?|generates?)\s+"
    r"[\d.]+\s*[kMG](?:W|VAr?)\W*"
)
_UP = any_of(r"increas\w+ | rais\w+ | add | up | more | higher | grows? | rises? | plus")
_DOWN = any_of(
    r"decreas\w+ | reduc\w+ | lower | less | down | cut | drops? | falls? | shed | derate | minus"
)
_FLOOR = any_of(r"min(?:imum)? | pmin | at least | lower limit | must.run")
_CEILING = any_of(r"max(?:imum)? | pmax | at most | limit\w* | cap(?:ped|acity)? | derate\w*")
_OUT = any_of(
    r"""remov\w+ | open\w* | out | outage | off | offline | trip\w* | los[est] | losing | loss of
    | disconnect\w* | disabl\w+ | de-?energi[sz]\w+ | shut | retir\w+ | fail\w*"""
)
_IN = any_of(
    r"""restor\w+ | (?:re)?clos\w+ | back | (?:in|into|to) service | online | reconnect\w*
    | enabl\w+ | (?<!de-)energi[sz]\w+ | restart\w* | reinstat\w+"""
)
# "End the outage" and "switch on the unit that tripped" say one thing in the other's words.
_REVERSAL = any_of(
    r"""undo\w* | revers\w+ | revert\w* | cancel\w* | end\w* | clear\w* | over | repair\w* | fix\w*
    | return\w* | no | not | never | \w+n.t | which | was | were | after | again | instead | on
    | tripped | removed | opened | lost | failed | outaged | (?:remov\w+|lift\w*)\s+the\s+outage"""
)
# "Remove the rating of line 1-2" leaves the line where it is.
_PART = any_of(r"rating\w* | limit\w* | caps? | taps? | shift\w* | constraint\w* | cost\s+curve")
_ONLY_A_TRIAL = re.compile(
    r"(?i)\W*(?:what\s+(?:\w+\s+){0,6}if|suppos\w+|(?:[\w']+\s+){0,5}(?:impact|effect)\s+of)\b"
    r"(?!.*\b(?:keep|permanent|for good))"
)


class _Amount(NamedTuple):
    value: float
    is_change: bool | None  # None where the words leave it open
    sign: int  # 0 likewise
    is_percent: bool


def _amounts(text: str) -> Iterator[_Amount]:
    for clause in CLAUSE_END.split(amount_part(text)):
        for found in _AMOUNT.finditer(clause):
            before, is_change = (found["before"] or "").casefold(), None
            if before in ("to", "=") or _STATE.fullmatch(clause):
                is_change = False
            elif before in _BEFORE_A_CHANGE or found["after"]:
                is_change = True
            words = clause[: found.end()]
            sign = 0 if found["minus"] else bool(_UP.search(words)) - bool(_DOWN.search(words))
            yield _Amount(float(found["number"]), is_change, sign, bool(found["percent"]))


def _counterparts(name: str, parameters: Collection[str]) -> list[str]:
    """`change_mw` for `p_mw`, and the other way round."""
    unit = name[name.rfind("_") :]
    others = [each for each in parameters if ("change" in each) != ("change" in name)]
    return [each for each in others if each.endswith(unit)]


def _is_misread(name: str, parameters: Collection[str], amounts: list[_Amount]) -> bool:
    kinds = {each.is_change for each in amounts}
    return kinds == {"change" not in name} and bool(_counterparts(name, parameters))


def can_take_amount(name: str, parameters: Collection[str], request: str) -> bool:
    amounts = list(_amounts(request))
    if len(amounts) == 1 and name.endswith("_mw") and _is_other_limit(name, parameters, request):
        return False
    return not _is_misread(name, parameters, amounts)


def _is_other_limit(name: str, parameters: Collection[str], request: str) -> bool:
    """Whether the amount is a minimum or a maximum, for which there is another argument."""
    if _FLOOR.search(request):
        own = "min_mw"
    elif _CEILING.search(request) and "change" not in name:  # what changes is the maximum
        own = "max_mw"
    else:
        return False
    return not name.endswith(own) and any(each.endswith(own) for each in parameters)


def percentages_for(name: str, request: str) -> list[float]:
    """The request's own, with each sign that its words allow."""
    return [
        sign * (int(each.value) if each.value.is_integer() else each.value)
        for each in _amounts(request)
        for sign in ((1, -1) if "change" in name else (1,))
        if each.is_percent and ("change" not in name or sign * each.sign >= 0)
    ]


def has_clauses(request: str) -> bool:
    """The "and" of "between buses 1 and 2" parts none."""
    return bool(CLAUSE_END.search(amount_part(request).strip()))


def is_plain_trial(request: str) -> bool:
    """Of one clause, since a later one may be about the network as edited."""
    return bool(_ONLY_A_TRIAL.match(request)) and not has_clauses(request)


def statuses_for(request: str) -> list[bool]:
    """The one value of `in_service` that the request's words allow, or none if they are open."""
    is_out, is_in = bool(_OUT.search(request)), bool(_IN.search(request))
    is_open = has_clauses(request) or _REVERSAL.search(request) or _PART.search(request)
    return [] if is_open or is_out == is_in else [is_in]


def check_directions(
    arguments: Mapping[str, Any], parameters: Collection[str], request: str
) -> None:
    if "in_service" in arguments and statuses_for(request) == [not arguments["in_service"]]:
        way, given = ("out of", "true") if arguments["in_service"] else ("into", "false")
        raise InputError(f"The request takes it {way} service, so in_service cannot be {given}.")
    stated = list(_amounts(request))
    for name, value in arguments.items():
        if not isinstance(value, float) or not value:
            continue
        amounts = [each for each in stated if each.value == abs(value)]
        if _is_misread(name, parameters, amounts):
            kind = "a change" if amounts[0].is_change else "the new value"
            raise InputError(
                f"The request gives {abs(value):g} as {kind}, which {name} is not. "
                f"Use {' or '.join(_counterparts(name, parameters))}."
            )
        if "change" in name and amounts and all(each.sign * value < 0 for each in amounts):
            way = "down" if value > 0 else "up"
            raise InputError(f"The request goes {way}, so {name} cannot be {value:g}.")
