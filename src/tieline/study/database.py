"""The study file: its schema, its version and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tieline.common.errors import InputError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"tieL", "big")
_WAIT_SECONDS = 600

_SCHEMA = """
CREATE TABLE inputs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE states (
    id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES states, subject TEXT NOT NULL,
    case_digest TEXT REFERENCES inputs, edit_kind TEXT, edit TEXT, description TEXT NOT NULL
);
CREATE TABLE head (state_id INTEGER REFERENCES states);
INSERT INTO head VALUES (NULL);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, cache_key TEXT UNIQUE, fingerprint TEXT,
    options TEXT NOT NULL, call_id INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, capability TEXT NOT NULL, arguments TEXT NOT NULL,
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


class StudyError(InputError):
    """The study file cannot be read or written. It keeps all that was acknowledged before."""


class Database:
    """One connection, to a file or (without a path) to memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                ":memory:" if path is None else path.absolute(),
                timeout=_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        self._connection.row_factory = sqlite3.Row
        try:
            self._create_or_check()
        except StudyError:
            self.close()
            raise

    def _create_or_check(self) -> None:
        if self._is_empty():
            with self.transaction():
                if self._is_empty():  # another process may have been first
                    for statement in _SCHEMA.split(";"):
                        self.query(statement)
                    self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self.query(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self.query("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise StudyError(f"{self.path} is not a tieline study. Name another file.")
        if (version := self.query("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise StudyError(
                f"{self.path} has study format {version}, and this tieline reads format "
                f"{FORMAT_VERSION}. Upgrade tieline to open it. The file was not changed."
            )

    def _is_empty(self) -> bool:
        return not self.query("SELECT 1 FROM sqlite_master LIMIT 1")

    def query(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    def insert(self, table: str, **values: Any) -> int:
        marks = ", ".join("?" * len(values))
        statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        with self._lock, self._explained():
            return self._connection.execute(statement, tuple(values.values())).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and nestable. Other writers wait, so none acts on an outdated state."""
        with self._lock:
            nested = self._connection.in_transaction
            self.query("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
            try:
                yield
                self.query("RELEASE part" if nested else "COMMIT")
            except BaseException:
                if self._connection.in_transaction:  # a full disk has rolled it back already
                    self.query("ROLLBACK TO part" if nested else "ROLLBACK")
                    if nested:
                        self.query("RELEASE part")
                raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            advice = {
                "SQLITE_NOTADB": "It is not a tieline study: name another file.",
                "SQLITE_CANTOPEN": "Check that its folder exists and can be written.",
                "SQLITE_BUSY": "Another process is working on it: try again when that ends.",
                "SQLITE_CORRUPT": "The file is damaged: restore it from a copy.",
            }.get(
                getattr(error, "sqlite_errorname", ""),
                "Earlier results are kept. Check the disk's space and the file's permissions.",
            )
            raise StudyError(f"The study {self.path} cannot be used: {error}. {advice}") from error
