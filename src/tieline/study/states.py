"""The state of a study: for each subject a base case, plus a log of edits.

States form a tree that only grows. Undo moves the head to its parent, so nothing is ever lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

from pydantic import ValidationError

from tieline.common.edit import EDIT_KINDS, Edit
from tieline.common.errors import InputError
from tieline.common.packing import digest, pack, unpack
from tieline.common.text import printable
from tieline.study.database import Database, StudyError

_MOST_REMEMBERED = 8


@dataclass(frozen=True)
class Subject[Case]:
    """What a study holds one case of at a time: the grid, or the hydrothermal system."""

    name: str
    case_type: type[Case]
    none_selected: str  # what to tell a user who has named no case yet


SUBJECTS: dict[str, Subject[Any]] = {}


def subject[Case](name: str, case_type: type[Case], none_selected: str) -> Subject[Case]:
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
    checksum: str  # of this entry and all that lead to it

    def checksum_after(self, parent: State | None) -> str:
        content = (self.subject, self.case_digest, self.edit_kind, self.edit, self.description)
        return digest(ascii((parent and parent.checksum, self.id, content)).encode())[:32]


@dataclass(frozen=True)
class Held[Case]:
    """A case with a hash of its content."""

    case: Case
    fingerprint: str


@contextmanager
def stored_form(what: str) -> Iterator[None]:
    """Explain a stored value that no longer fits its class."""
    try:
        yield
    except ValidationError as error:
        raise StudyError(
            f"{what} was stored in a form that this version of tieline, or of its plug-in, "
            "cannot read. `tieline log` gives the version that stored it."
        ) from error


class States:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Both go by checksum and not by id alone: ids are used again after a rollback.
        self._known: dict[str, Held[Any]] = {}
        self._last_history: list[State] = []

    @property
    def head(self) -> int | None:
        if not (rows := self._database.query("SELECT state_id FROM head")):
            raise self._database.damaged("its current state is missing")
        return cast(int | None, rows[0][0])

    def move_head(self, state_id: int | None) -> None:
        self._database.query("UPDATE head SET state_id = ?", state_id)

    def history(self, state_id: int | None) -> list[State]:
        """The entries that lead to a state, oldest first."""
        # Only what the last history lacks is read, so a long log does not slow each call.
        history, unchecked = self._last_history.copy(), []
        while state_id is not None:
            state = self._read(state_id)
            while history and history[-1].id > state_id:
                history.pop()
            if history and history[-1] == state:
                break
            unchecked.append(state)
            state_id = state.parent_id
        else:
            history.clear()
        for state in reversed(unchecked):
            if state.checksum != state.checksum_after(history[-1] if history else None):
                raise self._database.damaged(f"entry {state.id} of its edit log has changed")
            history.append(state)
        self._last_history = history
        return history.copy()

    def log(self, subject: Subject[Any], state_id: int | None = None) -> list[State]:
        """The subject's latest selection and its edits since, at the head or at a given state."""
        entries: list[State] = []
        for state in reversed(self.history(state_id or self.head)):
            if state.subject == subject.name:
                entries.append(state)
                if state.case_digest:
                    break
        return entries[::-1]

    def held[Case](self, subject: Subject[Case], state_id: int | None = None) -> Held[Case]:
        """The subject's case with its edits applied."""
        log = self.log(subject, state_id)
        if not log:
            raise InputError(subject.none_selected)
        if known := self._known.get(log[-1].checksum):
            return known
        with stored_form(f"The case {log[0].description}"):
            case = unpack(subject.case_type, self.input(log[0].case_digest or ""))
        for state in log[1:]:
            case = _stored_edit(state).apply(case)
        return self._remember(log[-1], Held(case, digest(pack(case))))

    def select[Case](self, subject: Subject[Case], case: Case, description: str) -> None:
        held = Held(case, self.keep_input(case))
        log = self.log(subject)
        if len(log) != 1 or log[0].case_digest != held.fingerprint:
            log = [self._append(subject, description, case_digest=held.fingerprint)]
        self._remember(log[0], held)

    def edit[Case](self, subject: Subject[Case], edit: Edit[Case]) -> Case:
        before = self.held(subject).case
        after = edit.apply(before)
        state = self._append(
            subject,
            edit.describe(before),
            edit_kind=type(edit).__name__,
            edit=edit.model_dump_json(),
        )
        return self._remember(state, Held(after, digest(pack(after)))).case

    def keep_input(self, value: object) -> str:
        """Store what was read from a file, so that the study needs the file no more."""
        data = pack(value)
        key = digest(data)
        self._database.query("INSERT OR IGNORE INTO inputs VALUES (?, ?)", key, data)
        return key

    def input(self, key: str) -> bytes:
        rows = self._database.query("SELECT data FROM inputs WHERE digest = ?", key)
        data = rows[0][0] if rows else None
        if not isinstance(data, bytes) or digest(data) != key:
            raise self._database.damaged("a stored case has changed")
        return data

    def _read(self, state_id: int) -> State:
        statement = "SELECT * FROM states WHERE id = ? AND coalesce(parent_id, 0) < id"
        if not (rows := self._database.query(statement, state_id)):
            raise self._database.damaged(f"entry {state_id} of its edit log is missing")
        return self._database.entry(State, rows[0])

    def _append(
        self,
        subject: Subject[Any],
        description: str,
        case_digest: str | None = None,
        edit_kind: str | None = None,
        edit: str | None = None,
    ) -> State:
        parent = self._read(head) if (head := self.head) else None
        number = self._database.query("SELECT coalesce(max(id), 0) + 1 FROM states")[0][0]
        text = printable(description)
        state = State(number, head, subject.name, case_digest, edit_kind, edit, text, "")
        state = replace(state, checksum=state.checksum_after(parent))
        self.move_head(self._database.insert("states", **asdict(state)))
        return state

    def _remember[Case](self, state: State, held: Held[Case]) -> Held[Case]:
        if len(self._known) >= _MOST_REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[state.checksum] = held
        return held


def _stored_edit(state: State) -> Edit[Any]:
    what = f'The edit "{state.description}"'
    if state.edit_kind not in EDIT_KINDS:
        raise StudyError(f"{what} needs a plug-in that is missing.")
    with stored_form(what):
        return EDIT_KINDS[state.edit_kind].model_validate_json(state.edit or "")
