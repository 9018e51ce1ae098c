"""The state of a study: for each subject a base case, plus a log of edits.

States form a tree that only grows. Undo moves the head to its parent, so nothing is ever lost.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from tieline.common.edit import EDIT_KINDS, Edit
from tieline.common.errors import InputError
from tieline.common.packing import digest, pack, unpack
from tieline.study.database import Database, StudyError

Case = TypeVar("Case")


@dataclass(frozen=True)
class Subject(Generic[Case]):
    """What a study holds one case of at a time: the grid, or the hydrothermal system."""

    name: str
    case_type: type[Case]
    none_selected: str  # what to tell a user who has named no case yet


SUBJECTS: dict[str, Subject[Any]] = {}


def subject(name: str, case_type: type[Case], none_selected: str) -> Subject[Case]:
    SUBJECTS[name] = Subject(name, case_type, none_selected)
    return SUBJECTS[name]


@dataclass(frozen=True)
class State:
    """One entry of the log: a case was selected, or an edit made."""

    id: int
    parent_id: int | None
    subject: str
    case_digest: str | None
    edit_kind: str | None
    edit: str | None
    description: str


@dataclass(frozen=True)
class Held(Generic[Case]):
    """A case with a hash of its content."""

    case: Case
    fingerprint: str


class States:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[tuple[str | None, ...], Held[Any]] = {}

    @property
    def head(self) -> int | None:
        return cast(int | None, self._database.query("SELECT state_id FROM head")[0][0])

    def move_head(self, state_id: int | None) -> None:
        self._database.query("UPDATE head SET state_id = ?", state_id)

    def history(self, state_id: int | None) -> list[State]:
        """The entries that lead to a state, oldest first."""
        rows = self._database.query(
            "WITH RECURSIVE line AS (SELECT * FROM states WHERE id = ? UNION ALL "
            "SELECT states.* FROM states JOIN line ON states.id = line.parent_id) "
            "SELECT * FROM line ORDER BY id",
            state_id,
        )
        return [State(**row) for row in rows]

    def log(self, subject: Subject[Any], state_id: int | None = None) -> list[State]:
        """The subject's latest selection and its edits since, at the head or at a given state."""
        entries: list[State] = []
        for state in self.history(state_id or self.head):
            if state.subject == subject.name:
                if state.case_digest:
                    entries.clear()
                entries.append(state)
        return entries

    def held(self, subject: Subject[Case], state_id: int | None = None) -> Held[Case]:
        """The subject's case with its edits applied."""
        log = self.log(subject, state_id)
        if not log:
            raise InputError(subject.none_selected)
        if known := self._known.get(_key(log)):
            return known
        case = unpack(subject.case_type, self.input(log[0].case_digest or ""))
        for state in log[1:]:
            if state.edit_kind not in EDIT_KINDS:
                raise StudyError(f'The edit "{state.description}" needs a plug-in that is missing.')
            case = EDIT_KINDS[state.edit_kind].model_validate_json(state.edit or "").apply(case)
        return self._remember(log, Held(case, digest(pack(case))))

    def select(self, subject: Subject[Case], case: Case, description: str) -> None:
        held = Held(case, self.keep_input(case))
        log = self.log(subject)
        if len(log) != 1 or log[0].case_digest != held.fingerprint:
            self._append(subject, description, case_digest=held.fingerprint)
        self._remember(self.log(subject), held)

    def edit(self, subject: Subject[Case], edit: Edit[Case]) -> Case:
        before = self.held(subject).case
        after = edit.apply(before)
        kind = type(edit).__name__
        self._append(subject, edit.describe(before), edit_kind=kind, edit=edit.model_dump_json())
        return self._remember(self.log(subject), Held(after, digest(pack(after)))).case

    def keep_input(self, value: object) -> str:
        """Store what was read from a file, so that the study needs the file no more."""
        data = pack(value)
        key = digest(data)
        self._database.query("INSERT OR IGNORE INTO inputs VALUES (?, ?)", key, data)
        return key

    def input(self, key: str) -> bytes:
        return bytes(self._database.query("SELECT data FROM inputs WHERE digest = ?", key)[0][0])

    def _append(self, subject: Subject[Any], description: str, **columns: str) -> None:
        self.move_head(
            self._database.insert(
                "states",
                parent_id=self.head,
                subject=subject.name,
                description=description,
                **columns,
            )
        )

    def _remember(self, log: list[State], held: Held[Case]) -> Held[Case]:
        if len(self._known) >= _MOST_REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[_key(log)] = held
        return held


_MOST_REMEMBERED = 8


def _key(log: list[State]) -> tuple[str | None, ...]:
    # By content and not by id: ids are used again after a rollback.
    return tuple(part for s in log for part in (s.case_digest, s.edit_kind, s.edit))
