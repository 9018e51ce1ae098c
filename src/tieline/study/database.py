"""The study file: its schema, its version and its transactions."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, cast, get_origin

from pydantic import TypeAdapter

from tieline.common.errors import InputError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"tieL", "big")
_LONGEST_WAIT_SECONDS = 600
# Ctrl-C does not reach SQLite while it waits for a lock, so it waits only this long at a time.
_WAIT_STEP_SECONDS = 0.1

_SCHEMA = """
CREATE TABLE inputs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE states (
    id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES states, subject TEXT NOT NULL,
    case_digest TEXT REFERENCES inputs, edit_kind TEXT, edit TEXT, description TEXT NOT NULL,
    checksum TEXT NOT NULL
);
CREATE TABLE head (state_id INTEGER REFERENCES states);
INSERT INTO head VALUES (NULL);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, cache_key TEXT UNIQUE, fingerprint TEXT,
    options TEXT NOT NULL, call_id INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, capability TEXT NOT NULL, arguments TEXT NOT NULL,
    defaults TEXT NOT NULL, validation TEXT NOT NULL,
    result_id TEXT NOT NULL, cached INTEGER NOT NULL, used_result_ids TEXT NOT NULL,
    input_digests TEXT NOT NULL, state_before INTEGER, state_after INTEGER,
    versions TEXT NOT NULL, started_at TEXT NOT NULL, seconds REAL NOT NULL
);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY, request TEXT NOT NULL, status TEXT NOT NULL, answer TEXT NOT NULL,
    steps TEXT NOT NULL, figures TEXT NOT NULL, planner TEXT NOT NULL,
    started_at TEXT NOT NULL, seconds REAL NOT NULL
);
CREATE TABLE model_turns (
    id INTEGER PRIMARY KEY, turn_id INTEGER REFERENCES turns, agent TEXT NOT NULL,
    model TEXT NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    seconds REAL NOT NULL, error TEXT NOT NULL
);
CREATE TABLE slips (
    id INTEGER PRIMARY KEY, turn_id INTEGER REFERENCES turns, agent TEXT NOT NULL,
    kind TEXT NOT NULL, cause TEXT NOT NULL, draft TEXT NOT NULL
);
"""

_DAMAGED = "The file is damaged: restore it from a copy."
_ADVICE = {
    sqlite3.SQLITE_NOTADB: "It is not a tieline study: name another file.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and can be written.",
    sqlite3.SQLITE_READONLY: "Copy it to a folder that can be written, and go on there.",
    sqlite3.SQLITE_BUSY: "Another process is working on it: try again when that ends.",
    sqlite3.SQLITE_TOOBIG: "A stored result is limited to 1 GB: ask for less at a time.",
    sqlite3.SQLITE_FULL: "Earlier results are kept. Free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Earlier results are kept. Check the disk and its free space.",
}


class StudyError(InputError):
    """The study file cannot be read or written. It keeps all that was acknowledged before."""


def _wait_quietly() -> None:
    """Nobody needs to hear of the wait."""


class Database:
    """One connection, to a file or (without a path) to memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._depth = 0  # of the transactions that are open
        try:
            self._connection = sqlite3.connect(
                ":memory:" if path is None else path.absolute(),
                timeout=_WAIT_STEP_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._explained(error) from error
        self._connection.row_factory = sqlite3.Row
        try:
            self._create_or_check()
        except BaseException:
            self.close()
            raise

    def query(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            self._check_transaction()
            return self._execute(statement, values)

    def insert(self, table: str, **values: Any) -> int:
        marks = ", ".join("?" * len(values))
        with self._lock:
            self.query(
                f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values()
            )
            return int(self.query("SELECT last_insert_rowid()")[0][0])

    @contextmanager
    def transaction(self, waiting: Callable[[], None] = _wait_quietly) -> Iterator[None]:
        """All or nothing, and nestable. Other writers wait, so none acts on an outdated state.

        `waiting` is called again and again while another process writes; it may raise to give up.
        """
        with self._lock:
            self._check_transaction()
            depth = self._depth
            if depth:
                self._execute(f"SAVEPOINT part{depth}")
            try:
                if not depth:
                    self._execute("BEGIN IMMEDIATE", waiting=waiting)
                self._depth = depth + 1
                yield
                if not depth:
                    self.query("COMMIT")
            except BaseException:
                if self._connection.in_transaction:
                    self._execute(f"ROLLBACK TO part{depth}" if depth else "ROLLBACK")
                raise
            finally:
                self._depth = depth
                if depth and self._connection.in_transaction:
                    self._execute(f"RELEASE part{depth}")

    def entry[Entry](self, kind: type[Entry], row: sqlite3.Row) -> Entry:
        """A row as a dataclass. Its lists and dictionaries are stored as JSON."""
        adapter, as_json = _reader_of(cast(type, kind))
        try:
            values = {k: json.loads(v) if k in as_json else v for k, v in dict(row).items()}
            return cast(Entry, adapter.validate_python(values))  # SQLite holds to no column's type
        except (ValueError, TypeError, IndexError) as error:
            raise self.damaged("an entry of its record cannot be read") from error

    def damaged(self, fault: str) -> StudyError:
        return StudyError(f"The study {self.path} cannot be used: {fault}. {_DAMAGED}")

    def close(self) -> None:
        self._connection.close()

    def _create_or_check(self) -> None:
        # Spilling a large result to the file would lock readers out until its call ends.
        self.query("PRAGMA cache_spill = OFF")
        if self._is_new():
            with self.transaction():
                if self._is_new():  # another process may have been first
                    for statement in _SCHEMA.split(";"):
                        self.query(statement)
                    self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self.query(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._pragma("application_id") != _APPLICATION_ID:
            raise StudyError(f"{self.path} is not a tieline study. Name another file.")
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise StudyError(
                f"{self.path} has study format {version}, and this tieline reads format "
                f"{FORMAT_VERSION}. Upgrade tieline to open it. The file was not changed."
            )
        self.query("PRAGMA synchronous = EXTRA")  # a commit outlasts a power cut too

    def _is_new(self) -> bool:
        return not any(map(self._pragma, ("application_id", "user_version", "schema_version")))

    def _pragma(self, name: str) -> int:
        return int(self.query(f"PRAGMA {name}")[0][0])

    def _check_transaction(self) -> None:
        if self._depth and not self._connection.in_transaction:
            # SQLite gave it up, as on a full disk. Going on would store half of the request.
            advice = _ADVICE[sqlite3.SQLITE_IOERR]
            raise StudyError(f"The study {self.path} cannot be used: a write failed. {advice}")
        if not self._depth and self._connection.in_transaction:
            # A second Ctrl-C cut the rollback short. Nothing written from now on would last.
            self._execute("ROLLBACK")

    def _execute(
        self,
        statement: str,
        values: tuple[Any, ...] = (),
        waiting: Callable[[], None] = _wait_quietly,
    ) -> list[sqlite3.Row]:
        start, has_told = time.monotonic(), False
        while True:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.ProgrammingError, sqlite3.InterfaceError:
                raise  # a fault of the program, and not of the file
            except UnicodeDecodeError as error:
                raise self.damaged("its schema is not text") from error
            except sqlite3.Error as error:
                waited_seconds = time.monotonic() - start
                if _code(error) != sqlite3.SQLITE_BUSY or waited_seconds > _LONGEST_WAIT_SECONDS:
                    raise self._explained(error) from error
            if waited_seconds > 1 and not has_told:
                has_told = True
                logging.getLogger("tieline").warning(
                    "Waiting for another process that is using this study. Ctrl-C gives up."
                )
            waiting()

    def _explained(self, error: sqlite3.Error) -> StudyError:
        advice = _ADVICE.get(_code(error), _DAMAGED)
        return StudyError(f"The study {self.path} cannot be used: {error}. {advice}")


@cache
def _reader_of(kind: Any) -> tuple[TypeAdapter[Any], set[str]]:
    as_json = {field.name for field in fields(kind) if get_origin(field.type) in (list, dict)}
    return TypeAdapter(kind), as_json


def _code(error: sqlite3.Error) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
