"""Reading one argument from a request. Its name and type say what to look for."""

import calendar
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

from tieline.agents.builtin.words import CONNECTOR_FORMS, PASSED_FORMS, Token, form_of

Reading = tuple[Any, int]  # a value, and the position after it

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNTS = {word: n for n, word in enumerate(_NUMBER_WORDS)} | {
    "fifteen": 15,
    "twenty": 20,
    "fifty": 50,
}
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
# By the ending of an argument's name: how its unit may be written, and the factor for each.
_UNITS: dict[str, dict[str, float]] = {
    "_per_mwh": {
        "": 1,
        "/ mwh": 1,
        "per mwh": 1,
        "$ / mwh": 1,
        "$ per mwh": 1,
        "dollar per mwh": 1,
    },
    "_mw": {"": 1, "mw": 1, "gw": 1e3, "kw": 1e-3},
    "_mvar": {"": 1, "mvar": 1, "kvar": 1e-3},
    "_mva": {"": 1, "mva": 1, "gva": 1e3, "kva": 1e-3},
    "_gwh": {"": 1, "gwh": 1, "twh": 1e3, "mwh": 1e-3},
    "_percent": {"%": 1, "per cent": 1},
    "_pu": {"": 1, "pu": 1, "per unit": 1},
    "_deg": {"": 1, "deg": 1, "degree": 1},
    "_kv": {"": 1, "kv": 1},
}
_BUILTIN_CASE = re.compile(r"(ieee|case|sin)-? ?(\d+)", re.IGNORECASE)
_IEEE_SIZES = ("14", "30", "57", "118", "300")
_SYSTEMS = {"system", "case", "network", "grid", "test"}
_LONGEST_NAME_WORDS = 3
_TABLE_TAILS = {
    "flow",
    "voltage",
    "value",
    "limit",
    "result",
    "price",
    "loading",
    "cost",
    "dispatch",
    "output",
}
_GRID_ELEMENTS = {"bus", "line", "transformer", "generator"}
_NEVER_NAMES = {
    *CONNECTOR_FORMS,
    *PASSED_FORMS,
    *"to by from with without if not no all each every except than per between or but them".split(),  # noqa: SIM905
}
_NEVER_TABLES = _NEVER_NAMES | {"report", "policy", "cut", "solution", "study", "everything"}

UNIT_WORDS = frozenset(w for units in _UNITS.values() for unit in units for w in unit.split())
SLOT_WORDS = UNIT_WORDS.union(_COUNTS, _MONTHS, ["ieee", "sin", "minus"])


def inner_type(annotation: Any) -> tuple[Any, bool]:
    """A type without `Annotated`, `| None` and `list`; and whether it was a list."""
    origin, inside = get_origin(annotation), get_args(annotation)
    if origin is None or origin is Literal:
        return annotation, False
    kind, is_list = inner_type(inside[0])
    return kind, is_list or (origin is not Annotated and origin in (list, tuple, Sequence))


def takes_words(name: str, kind: Any) -> bool:
    """Whether the value of this argument can be a word of the language."""
    if name == "case" or name.endswith(("path", "file", "result_id", "circuit", "unit")):
        return False
    return kind is str or get_origin(kind) is Literal or name == "where"


def read_slot(
    name: str, kind: Any, tokens: Sequence[Token], start: int, known: Collection[str]
) -> Iterator[Reading]:
    token = tokens[start]
    if name == "case":
        yield from _case(tokens, start)
    elif get_origin(kind) is Literal:
        for value in get_args(kind):
            if end := _after(str(value).replace("_", " "), tokens, start):
                yield value, end
    elif name.endswith(("path", "file")):
        if token.kind in ("path", "quoted"):
            yield token.text, start + 1
    elif kind is int:
        words = _MONTHS if name.endswith("month") else _COUNTS
        if token.form in words:
            yield words[token.form], start + 1
        elif token.kind == "number" and re.fullmatch(r"[\d,]{1,18}", token.text):
            yield int(token.text.replace(",", "")), start + 1
    elif kind is float:
        yield from _quantity(name, tokens, start)
    elif name.endswith("result_id"):
        text, end = _run(tokens, start)
        if re.fullmatch(r"[rR]\d+", text):
            yield text.lower(), end
    else:
        yield from _name(name, tokens, start, known)


def _after(words: str, tokens: Sequence[Token], start: int) -> int | None:
    forms = [form_of(word) for word in words.split()]
    end = start + len(forms)
    return end if [token.form for token in tokens[start:end]] == forms else None


def _quantity(name: str, tokens: Sequence[Token], start: int) -> Iterator[Reading]:
    units = next((u for end, u in _UNITS.items() if f"_{name}".endswith(end)), {"": 1.0})
    sign = -1 if tokens[start].form == "minus" else 1
    priced = tokens[start].text == "$" and name.endswith("per_mwh")
    if (priced or sign < 0) and start + 1 < len(tokens):
        start += 1
    token = tokens[start]
    if token.kind == "number" or token.form in _COUNTS:
        spelt = token.form in _COUNTS
        number = _COUNTS[token.form] if spelt else float(token.text.replace(",", ""))
        for unit, factor in units.items():
            # "One" without a unit is no quantity: "add one at bus 3".
            if (end := _after(unit, tokens, start + 1)) and (unit or not spelt or not number):
                yield float(sign * number * factor), end


def _run(tokens: Sequence[Token], start: int) -> tuple[str, int]:
    """What was typed without a space, such as "T1" or "SECO_gas-2"."""
    end = start + 1
    while end < len(tokens) and tokens[end].attached:
        if tokens[end].kind == "sign" and tokens[end].text not in "_-":
            break
        end += 1
    return "".join(token.text for token in tokens[start:end]), end


def _case(tokens: Sequence[Token], start: int) -> Iterator[Reading]:
    if tokens[start].kind in ("path", "quoted"):
        yield tokens[start].text, start + 1
        return
    text, end = _run(tokens, start)
    forms = [token.form for token in tokens[start : start + 4] if token.text != "-"]
    if forms[:2] in ([size, "bus"] for size in _IEEE_SIZES) and _SYSTEMS & {*forms[2:3]}:
        yield f"ieee{forms[0]}", start + 1
    if tokens[start].form in ("ieee", "case", "sin") and end == start + 1 and end < len(tokens):
        number, end = _run(tokens, end)
        text = f"{tokens[start].form} {number}"
    text = re.sub(r"(?i)-?bus$", "", text)
    if found := _BUILTIN_CASE.fullmatch(text):
        yield found[1].lower() + found[2], end
    elif re.fullmatch(r"(?i)(case[\d_]|pglib)[\w-]+", text):
        yield text, end  # the reader says that it is unknown, and lists the known ones


def _name(
    name: str, tokens: Sequence[Token], start: int, known: Collection[str]
) -> Iterator[Reading]:
    if tokens[start].kind in ("quoted", "path"):
        yield tokens[start].text, start + 1
    elif name.endswith(("circuit", "unit")):
        text, end = _run(tokens, start)
        if text.isalnum() and len(text) <= 3 and (len(text) == 1 or text.lower() not in known):
            yield text, end
    elif name in ("table", "column", "sort_by", "value"):
        never = _NEVER_TABLES if name == "table" else _NEVER_NAMES - {"value"}
        is_case = any(_case(tokens, start))
        if tokens[start].kind != "sign" and tokens[start].form not in never and not is_case:
            text, end = _run(tokens, start)
            if name == "table" and end < len(tokens) and tokens[end].form in _TABLE_TAILS:
                text, end = f"{text} {tokens[end].text}", end + 1
            yield text, end
    elif name == "from_area" and [t.text for t in tokens[start + 1 : start + 2]] == ["-"]:
        yield tokens[start].text, start + 1  # the N of "N-SECO"
        yield _run(tokens, start)
    elif tokens[start].kind != "sign":
        parts: list[str] = []
        while start < len(tokens) and len(parts) < _LONGEST_NAME_WORDS:
            first = tokens[start]
            text, start = _run(tokens, start)
            if parts and first.kind == "sign":
                return
            # A name may be a word of the phrasings, as its first word and with a capital.
            form = form_of(text)
            is_plain = len(text) > 2 and (text.islower() or (first is tokens[0] and text.istitle()))
            if (form in _NEVER_NAMES and not text.isupper()) or (
                form in known and (parts or is_plain)
            ):
                return
            if (
                first.form == "to"
                or form in _MONTHS
                or form in _GRID_ELEMENTS
                or _BUILTIN_CASE.fullmatch(text)
            ):
                return
            if re.fullmatch(r"20\d\d", text):  # a year
                return
            parts.append(text)
            yield " ".join(parts), start
