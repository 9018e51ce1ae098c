"""A study: states, results, and the record of calls and conversation."""

import json
import re
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tieline.common.errors import InputError
from tieline.study.database import Database
from tieline.study.states import SUBJECTS, States


@dataclass(frozen=True)
class StoredResult:
    result_id: str
    kind: str
    fingerprint: str | None  # of the case that it was computed from, if any
    options: dict[str, Any]
    call_id: int

    @property
    def number(self) -> int:
        return int(self.result_id[1:])


@dataclass(frozen=True)
class Call:
    capability: str
    arguments: dict[str, Any]  # those that were given
    defaults: dict[str, Any]  # the values that the others had
    validation: dict[str, Any]  # the result's status, and what its check found
    result_id: str
    cached: bool
    used_result_ids: list[str]  # every result that the call computed or took from the cache
    input_digests: list[str]  # what it read from files, in order
    state_before: int | None
    state_after: int | None
    versions: dict[str, str]
    started_at: str
    seconds: float
    id: int | None = None


@dataclass(frozen=True)
class Turn:
    request: str
    status: str
    answer: str
    steps: list[dict[str, Any]]
    figures: list[dict[str, Any]]
    planner: str  # "built-in", or the model's name
    started_at: str
    seconds: float
    id: int | None = None


@dataclass(frozen=True)
class ModelTurn:
    """One request to a language model."""

    agent: str
    model: str
    input_tokens: int
    output_tokens: int
    seconds: float
    error: str = ""
    turn_id: int | None = None
    id: int | None = None


@dataclass(frozen=True)
class Slip:
    """Something that a model wrote and that was not let through."""

    agent: str
    kind: str
    cause: str
    draft: str
    turn_id: int | None = None
    id: int | None = None


_RESULT_COLUMNS = "'r' || id AS result_id, kind, fingerprint, options, call_id"


class Study:
    """Without a path it lives in memory and writes no file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.database = Database(path)
        self.states = States(self.database)

    def add_result(
        self, kind: str, data: bytes, cache_key: str | None, fingerprint: str | None, options: str
    ) -> str:
        # The call that is running gets the next number.
        call_id = self.database.query("SELECT coalesce(max(id), 0) + 1 FROM calls")[0][0]
        number = self.database.insert(
            "results",
            id=self.next_result_number(kind),
            kind=kind,
            cache_key=cache_key,
            fingerprint=fingerprint,
            options=options,
            call_id=call_id,
            checksum=zlib.crc32(data),
            data=data,
        )
        return f"r{number}"

    def next_result_number(self, kind: str) -> int:
        return int(self.database.query("SELECT coalesce(max(id), 0) + 1 FROM results")[0][0])

    def cached_result_id(self, cache_key: str) -> str | None:
        rows = self.database.query("SELECT id FROM results WHERE cache_key = ?", cache_key)
        return f"r{rows[0][0]}" if rows else None

    def results(self) -> list[StoredResult]:
        return self._read(StoredResult, f"SELECT {_RESULT_COLUMNS} FROM results ORDER BY id")

    def result(self, result_id: str) -> StoredResult:
        found = re.fullmatch(r"[rR](\d{1,15})", result_id.strip())
        statement = f"SELECT {_RESULT_COLUMNS} FROM results WHERE id = ?"
        if found and (rows := self._read(StoredResult, statement, int(found[1]))):
            return rows[0]
        count = self.database.query("SELECT count(*) FROM results")[0][0]
        held = f"results r1 to r{count}" if count else "no results yet"
        raise InputError(f"There is no result {result_id}. The study has {held}.")

    def has_result(self, result_id: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM results WHERE id = ?", int(result_id[1:])))

    def result_data(self, stored: StoredResult) -> bytes:
        statement = "SELECT checksum, data FROM results WHERE id = ?"
        for checksum, data in self.database.query(statement, stored.number):
            if isinstance(data, bytes) and zlib.crc32(data) == checksum:
                return data
        raise self.database.damaged(f"result {stored.result_id} has changed")

    def result_ids_by_use(self) -> list[str]:
        """The results that the calls used, in that order and with repeats."""
        statement = "SELECT value FROM calls, json_each(used_result_ids) ORDER BY calls.id, key"
        return [row[0] for row in self.database.query(statement)]

    def current_fingerprints(self) -> set[str | None]:
        """A result is fresh if its fingerprint is one of these."""
        selected = [subject for subject in SUBJECTS.values() if self.states.log(subject)]
        return {None, *(self.states.held(subject).fingerprint for subject in selected)}

    def calls(self, last: int = -1) -> list[Call]:
        """All calls or only the last few, oldest first."""
        return self._read(Call, "SELECT * FROM calls ORDER BY id DESC LIMIT ?", last)[::-1]

    def turns(self) -> list[Turn]:
        return self._read(Turn, "SELECT * FROM turns ORDER BY id")

    def model_turns(self) -> list[ModelTurn]:
        return self._read(ModelTurn, "SELECT * FROM model_turns ORDER BY id")

    def slips(self) -> list[Slip]:
        return self._read(Slip, "SELECT * FROM slips ORDER BY id")

    def record(self, table: str, entry: Any) -> int:
        """Append a dataclass to the table of that name; lists and dictionaries go in as JSON."""
        columns = {
            name: json.dumps(value) if isinstance(value, list | dict) else value
            for name, value in asdict(entry).items()
        }
        return self.database.insert(table, **columns)

    def _read[Entry](self, kind: type[Entry], statement: str, *values: Any) -> list[Entry]:
        return [self.database.entry(kind, row) for row in self.database.query(statement, *values)]
