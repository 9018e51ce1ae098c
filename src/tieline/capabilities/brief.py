"""What a model is told of a result: its summary, its fields and its top rows, in about 2 KB.

A reply has the shape of the result, so a value's place in it is its path in the stored result.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, islice, takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import from_json, to_json, to_jsonable_python

from tieline.capabilities.result import Result
from tieline.capabilities.runner import Outcome
from tieline.common.table import Table
from tieline.report.answer import Paragraph
from tieline.report.figures import resolve
from tieline.report.summary import Summary

Json = dict[str, Any]

ADDED_FIELDS: Json = {
    "summary": {"type": "string", "description": "The finding in words."},
    "shortened": {"type": "object", "description": "The full length of each list that was cut."},
    "cited": {"type": "object", "description": "Notable rows from further down, by their path."},
    "companions": {"type": "array", "description": "Further results of this call."},
    "notices": {"type": "array", "items": {"type": "string"}},
}


class _Detail(NamedTuple):
    rows: int  # of each table, with all their columns
    items: int = 8  # of each other list
    characters: int = 400  # of each text
    cited_values: int = 60  # of those that the summary shows


_SHORTER = [
    _Detail(0),
    _Detail(0, 5, 300, 45),
    _Detail(0, 4, 200, 35),
    _Detail(0, 3, 150, 20),
    _Detail(0, 2, 100, 10),
    _Detail(0, 1, 60, 0),
]
_LONGER = [_Detail(rows, max(rows, 8)) for rows in (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200)]
_LARGEST_GROUP = 16  # a mapping with more keys is cut like a table
_ALWAYS_SHOWN = ("name", "status")  # in a row that is shown at all


def brief(outcome: Outcome) -> Json:
    """The most detailed reply that fits the result's `reply_bytes`. A small result goes whole."""
    main, *companions = (_Citing.of(each) for each in (outcome.result, *outcome.companions))

    def reply(detail: _Detail) -> Json:
        cut = _Cut(detail, [path for path in main.paths if "[" in path][: detail.cited_values])
        fields = cut.value(main.result, "")
        added = {
            "shortened": cut.lengths,
            "cited": cut.rest(main.result),
            "companions": [each.as_companion(detail) for each in companions],
            "notices": [_clip(notice, detail.characters) for notice in outcome.notices],
        }
        first = {"result_id": outcome.result.result_id, "summary": main.words(detail)}
        return first | dict(fields) | {name: value for name, value in added.items() if value}

    def fits(candidate: Json) -> bool:
        return len(to_json(candidate)) <= outcome.result.reply_bytes

    if longer := list(takewhile(fits, map(reply, _LONGER))):
        return longer[-1]
    # Where the plain fields alone are too many, cutting the rest to nothing would gain little.
    return next(filter(fits, map(reply, _SHORTER)), None) or reply(_SHORTER[3])


def whole(result: Result) -> Json:
    """Every field at full precision and no result id, for a model that cannot ask for more."""
    return dict(from_json(result.model_dump_json(exclude={"result_id"})))


def as_text(reply: Json) -> str:
    return to_json(reply, inf_nan_mode="null").decode()


def brief_schema(kind: type[Result]) -> Json:
    """The JSON Schema of `brief`'s replies."""
    schema = whole_schema(kind)
    schema["properties"] = {"result_id": {"type": "string"}} | ADDED_FIELDS | schema["properties"]
    schema["required"] += ["result_id", "summary"]
    return schema


def whole_schema(kind: type[Result]) -> Json:
    """The JSON Schema of `whole`'s replies."""
    schema = kind.model_json_schema(schema_generator=_ReplySchema, mode="serialization")
    schema["properties"].pop("result_id", None)
    return schema | {"required": list(schema["properties"])}


class ShortSchema(GenerateJsonSchema):
    """Without the titles that repeat each field's name: a model pays for every word."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _ReplySchema(ShortSchema):
    """A row may lack columns, and a number that is not finite is null."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return False

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": ["number", "null"]}

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        is_number = schema["schema"]["type"] == "float"
        return self.float_schema(schema) if is_number else super().nullable_schema(schema)


@dataclass(frozen=True)
class _Citing(Summary):
    """A summary that lists the fields it shows: they are what matters most in a large result."""

    paths: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result) -> _Citing:
        say = cls(result)
        result.summarize(say)
        return say

    def figure(self, path: str, style: str = "") -> str:
        if self.prefix + path not in self.paths:
            self.paths.append(self.prefix + path)
        return super().figure(path, style)

    def words(self, detail: _Detail) -> str:
        # Tables and notes only repeat fields that the reply holds anyway.
        paragraphs = [block for block in self.answer.blocks if isinstance(block, Paragraph)]
        texts = [each.text for each in paragraphs if each.role != "note"]
        room = 200 + 2 * detail.characters
        fitting = sum(end <= room for end in accumulate(map(len, texts)))
        return _clip(" ".join(texts[: fitting or 1]), room + fitting)

    def as_companion(self, detail: _Detail) -> Json:
        cited = _Cut(detail, self.paths[: detail.cited_values // 3]).rest(self.result)
        result_id = resolve(self.result, "result_id")
        return {"result_id": result_id, "summary": self.words(detail)} | cited


class _Cut:
    """Copies a result as plain data, leaving out what the level of detail has no room for."""

    def __init__(self, detail: _Detail, cited: list[str]) -> None:
        self._detail = detail
        self._cited = cited
        self._copied: set[str] = set()
        self.lengths: dict[str, int] = {}

    def value(self, value: Any, path: str) -> Any:
        self._copied.add(path)
        if isinstance(value, Table):
            return self._table(value, path)
        if isinstance(value, BaseModel):
            names = [name for name, info in type(value).model_fields.items() if not info.exclude]
            names += type(value).model_computed_fields
            return {n: self.value(getattr(value, n), f"{path}.{n}".lstrip(".")) for n in names}
        if isinstance(value, Mapping):
            is_table = len(value) > _LARGEST_GROUP
            shown = list(islice(value.items(), self._detail.rows if is_table else None))
            self._note_length(path, len(shown), len(value))
            return {str(key): self.value(item, f"{path}[{key}]") for key, item in shown}
        if isinstance(value, list | tuple):
            shown = list(value[: self._detail.items])
            self._note_length(path, len(shown), len(value))
            return [self.value(item, f"{path}[{place}]") for place, item in enumerate(shown)]
        if isinstance(value, str):
            return _clip(value, self._detail.characters)
        if isinstance(value, float):
            return _number(value, is_in_list="[" in path)
        return to_jsonable_python(value)

    def rest(self, result: BaseModel) -> Json:
        """The cited values that have not been copied, grouped by their row."""
        rest: Json = {}
        for path in self._cited:
            if path not in self._copied:
                row, _, name = path.rpartition(".")
                group = rest.setdefault(row, {}) if row else rest
                group[name] = self.value(resolve(result, path), path)
        return rest

    def _table(self, table: Table[Any], path: str) -> list[Json]:
        """The top rows: whole, and then with the columns that the summary shows."""
        rows: list[Json] = []
        for row in range(len(table)):
            cells = {name: f"{path}[{row}].{name}" for name in table.columns}
            if row >= self._detail.rows:
                if not (cited := [n for n, cell in cells.items() if self._is_cited(cell)]):
                    break
                cells = {n: cell for n, cell in cells.items() if n in (*_ALWAYS_SHOWN, *cited)}
            rows.append({n: self.value(table.cell(row, n), cell) for n, cell in cells.items()})
        self._note_length(path, len(rows), len(table))
        return rows

    def _is_cited(self, cell: str) -> bool:
        return any(path == cell or path.startswith(f"{cell}[") for path in self._cited)

    def _note_length(self, path: str, shown: int, length: int) -> None:
        if shown < length:
            self.lengths[path] = length


def _clip(text: str, characters: int) -> str:
    """Cut after a whole word where there is one, so that no number is left half written."""
    if len(text) <= characters:
        return text
    return f"{text[:characters].rpartition(' ')[0] or text[:characters]} …"


def _number(value: float, is_in_list: bool) -> float | None:
    """Ten digits, or seven in a list, and at least the cents: more than any answer prints."""
    if not math.isfinite(value):
        return None
    digits = 7 if is_in_list else 10
    if abs(value) >= 10 ** (digits - 2):
        return round(float(value), 2)
    return round(float(f"{value:.{digits}g}"), 15)
