"""What a capability is given: the study's cases, the cache, files and workers."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tieline.capabilities.files import Files
from tieline.capabilities.result import Result
from tieline.capabilities.versions import versions
from tieline.common.edit import Edit
from tieline.common.errors import InputError
from tieline.common.packing import digest, pack, unpack
from tieline.common.text import counted
from tieline.common.workers import Workers
from tieline.study.database import StudyError
from tieline.study.states import Subject, stored_form
from tieline.study.study import Study


def load_result(study: Study, result_id: str) -> Result:
    stored = study.result(result_id)
    if stored.kind not in Result.kinds:
        raise StudyError(f"Result {result_id} ({stored.kind}) needs a plug-in that is missing.")
    with stored_form(f"Result {result_id}"):
        result = unpack(Result.kinds[stored.kind], study.result_data(stored))
    return result.model_copy(update={"result_id": stored.result_id})


def _shown(option: object) -> Any:
    """An option as the record shows it: itself or, if it is large (a policy), its hash."""
    data = pack(option)
    return unpack(object, data) if len(data) < 1000 and b'{"$' not in data else digest(data)[:16]


def store_without_call[R: Result](study: Study, result: R) -> R:
    """Keep what a command found that is no capability. A replay has nothing to rerun for it."""
    with study.database.transaction():
        result_id = study.add_result(type(result).__name__, pack(result), None, None, "{}")
        study.database.query("UPDATE results SET call_id = 0 WHERE id = ?", int(result_id[1:]))
    return result.model_copy(update={"result_id": result_id})


class Context:
    """Serves one call. If the call raises, all that it did here is rolled back."""

    def __init__(
        self, study: Study, workers: Workers, files: Files, inputs: Iterable[bytes] = ()
    ) -> None:
        self.study = study
        self.workers = workers
        self.files = files
        self.notices: list[str] = []  # said with this call's answer, and no part of its result
        self.companions: list[Result] = []  # summarised after this call's result
        self.subject: Subject[Any] | None = None  # the one that the call dealt with
        self.input_digests: list[str] = []
        self.used: dict[str, bool] = {}  # result id: whether it was in the study before
        self._inputs = deque(inputs)
        self._was_interrupted = False

    def current[T](self, subject: Subject[T]) -> T:
        """The subject's case, with its edits."""
        self.subject = subject
        return self.study.states.held(subject).case

    def select[T](self, subject: Subject[T], case: T, name: str) -> T:
        """Make a case the current one, unedited."""
        self.subject = subject
        if edits := self.edits(subject):
            self.notices.append(
                f"Naming {name} selected it unedited and set aside {counted(len(edits), 'edit')}; "
                '"undo" goes back.'
            )
        self.study.states.select(subject, case, name)
        return case

    def edit[T](self, subject: Subject[T], edit: Edit[T]) -> T:
        """Apply an edit and log it. To try one out and leave no trace, call its `apply`."""
        self.subject = subject
        return self.study.states.edit(subject, edit)

    def edits(self, subject: Subject[Any]) -> list[str]:
        return [state.description for state in self.study.states.log(subject)[1:]]

    def cached[R: Result](
        self, kind: type[R], case: object, options: Mapping[str, Any], compute: Callable[[], R]
    ) -> R:
        """The stored result for this case and these options, computed if there is none.

        `options` holds all else that the result depends on, input results by their id.
        """
        fingerprint = digest(pack(case))
        key = digest(pack((kind.__name__, fingerprint, options, versions())))
        if result_id := self.study.cached_result_id(key):
            return self.result(result_id, kind)
        result = compute()
        shown = {name: _shown(value) for name, value in options.items()}
        # What rests on interrupted work is no fitter for the cache than that work itself.
        self._was_interrupted |= not result.is_reusable
        return self._add(result, None if self._was_interrupted else key, fingerprint, shown)

    def store[R: Result](self, result: R, drawn_from: Result | None = None) -> R:
        """Give an id to a result that is not cached. The one that a call returns gets it anyway.

        A result that is drawn from another is as fresh or as outdated as that one, and counts
        as reused if that one was.
        """
        if result.result_id:
            return result
        if drawn_from:
            stored = self._add(
                result, None, self.study.result(drawn_from.result_id).fingerprint, {}
            )
            self.used[stored.result_id] = self.used.get(drawn_from.result_id, True)
            return stored
        held = self.study.states.held(self.subject) if self.subject else None
        return self._add(result, None, held.fingerprint if held else None, {})

    def result[R: Result](self, result_id: str, kind: type[R]) -> R:
        result = load_result(self.study, result_id)
        if not isinstance(result, kind):
            raise InputError(f"{result_id} is a {type(result).__name__}, not a {kind.__name__}.")
        self.used.setdefault(result.result_id, True)
        return result

    def fresh[R: Result](self, kind: type[R], subject: Subject[Any]) -> R | None:
        """The result of this kind that was last used on the current case, under any options."""
        fingerprint = self.study.states.held(subject).fingerprint
        matching = {
            stored.result_id
            for stored in self.study.results()
            if stored.kind == kind.__name__ and stored.fingerprint == fingerprint
        }
        order = [*self.study.result_ids_by_use(), *self.used]
        latest = next((result_id for result_id in reversed(order) if result_id in matching), None)
        return self.result(latest, kind) if latest else None

    def was_reused(self, result: Result) -> bool:
        """Whether the study had this result before the call."""
        return self.used[result.result_id]

    def read[T](self, kind: type[T], reader: Callable[[], T]) -> T:
        """Read an input and keep it in the study. A replay gets the kept one, and opens no file.

        The reader must pass every path through `files.path`.
        """
        value = unpack(kind, self._inputs.popleft()) if self._inputs else reader()
        self.input_digests.append(self.study.states.keep_input(value))
        return value

    def write(self, name: str, writer: Callable[[Path], object]) -> None:
        self.files.write(name, writer, self.study.path)

    def _add[R: Result](
        self, result: R, key: str | None, fingerprint: str | None, options: Any
    ) -> R:
        kind = type(result).__name__
        result_id = self.study.add_result(kind, pack(result), key, fingerprint, json.dumps(options))
        self.used[result_id] = False
        return result.model_copy(update={"result_id": result_id})
