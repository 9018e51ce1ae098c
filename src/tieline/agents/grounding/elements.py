"""Which bus, branch or other element a row is about, and which ones a text names."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_NAMED = re.compile(
    r"""(?:
        (?:between\s+(?:bus(?:es)?\s+)?|from\s+bus\s+)(?P<one>\d+)\s+(?:and|to)\s+(?:bus\s+)?(?P<other>\d+)
      | (?:line|branch|transformer|circuit|corridor)s?\s+(?P<start>\d+)\s*[-–]\s*(?P<end>\d+)
        (?:\s+circuit\s+\w+)?
      | (?P<kind>bus|node|stage|scenario|year)\s+(?P<number>\d+)
    )(?![.,]?\d|\s*(?:%|[MGk](?:W|VA|var|V)))""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME_COLUMNS = ("name", "element", "policy", "reservoir", "area", "thermal")
_DETAIL_COLUMNS = ("from_area", "to_area", "limit", "month", "date")
_INDEX_COLUMNS = ("scenario", "stage", "year", "month")


class Key(NamedTuple):
    """Two names of one element have the same key: a branch's buses come in either order."""

    kind: str
    name: str

    def __str__(self) -> str:
        return self.name if self.kind == "name" else f"{self.kind} {self.name}"


class Mention(NamedTuple):
    key: Key
    start: int
    end: int


def mentions(text: str) -> list[Mention]:
    return [Mention(_key(found), *found.span()) for found in _NAMED.finditer(text)]


def _key(found: re.Match[str]) -> Key:
    if found["kind"]:
        return Key(found["kind"].lower().replace("node", "bus"), found["number"])
    ends = (found["one"] or found["start"], found["other"] or found["end"])
    return Key("branch", "-".join(sorted(ends)))


def keys_of(name: str) -> set[Key]:
    """Of "line 37-40", "generator at bus 10" or "SECO"."""
    return {each.key for each in mentions(name)} or {Key("name", name.casefold())}


def row_names(row: Mapping[str, Any]) -> list[str]:
    """What a row is about, such as ["line 37-40"] or ["SECO", "stage 7"]."""
    names = [row[column] for column in _NAME_COLUMNS if isinstance(row.get(column), str)]
    if not names and row.get("from_bus") is not None and row.get("to_bus") is not None:
        circuit = "" if row.get("circuit") in (None, "1") else f" circuit {row['circuit']}"
        names = [f"branch {row['from_bus']}-{row['to_bus']}{circuit}"]
    elif not names and row.get("bus") is not None:
        unit = f"generator {row['unit']} at " if row.get("unit") else ""
        names = [f"{unit}bus {row['bus']}"]
    names += [row[column] for column in _DETAIL_COLUMNS if isinstance(row.get(column), str)]
    return names + [f"{name} {row[name]}" for name in _INDEX_COLUMNS if type(row.get(name)) is int]


def identifies(column: str) -> bool:
    """Whether a field says which element is meant, and measures nothing."""
    return column in (*_NAME_COLUMNS, *_INDEX_COLUMNS) or column.endswith(("bus", "name"))


def name_columns(columns: Mapping[str, Any]) -> list[str]:
    return [name for name in _NAME_COLUMNS if name in columns]
