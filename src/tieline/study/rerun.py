"""A study in memory in which the calls of another one run again."""

from collections import defaultdict

from tieline.study.study import Call, StoredResult, Study


class Rerun(Study):
    """It starts with the original's cases and edits, and with none of its results.

    A result that is computed again gets the id that it has in the original. So an id in an
    argument, in a field or inside a text means the same in both.
    """

    def __init__(self, original: Study) -> None:
        super().__init__()
        self._original = original
        self._computed_by: dict[int | None, list[StoredResult]] = defaultdict(list)
        for stored in (results := original.results()):
            self._computed_by[stored.call_id].append(stored)
        self._highest_number = max((stored.number for stored in results), default=0)
        self._expected: list[StoredResult] = []
        self._versions = ""
        for table in ("inputs", "states", "turns"):
            self._copy(table)
        for stored in self._computed_by[0]:  # by a command that is no call
            self._copy("results", stored.number)

    def prepare(self, call: Call) -> list[str]:
        """Go to the state before a call. Return the ids of the results that it computed."""
        self.states.move_head(call.state_before)
        self._expected = self._computed_by[call.id].copy()
        # After an upgrade the original found nothing in its cache, and the rerun must not either.
        self._versions = str(call.versions)
        return [stored.result_id for stored in self._expected]

    def fill_in(self, call: Call) -> None:
        """Copy what a call did not give again, so that its fault is not reported by later ones."""
        for stored in self._computed_by[call.id]:
            if not self.has_result(stored.result_id):
                self._copy("results", stored.number)
        self._copy("calls", call.id)

    def next_result_number(self, kind: str) -> int:
        for position, stored in enumerate(self._expected):
            if stored.kind == kind:
                return self._expected.pop(position).number
        self._highest_number += 1
        return self._highest_number

    def add_result(
        self, kind: str, data: bytes, cache_key: str | None, fingerprint: str | None, options: str
    ) -> str:
        key = cache_key and cache_key + self._versions
        return super().add_result(kind, data, key, fingerprint, options)

    def cached_result_id(self, cache_key: str) -> str | None:
        return super().cached_result_id(cache_key + self._versions)

    def _copy(self, table: str, number: int | None = None) -> None:
        """Copy one row or all, unless they are here already."""
        where = "" if number is None else f" WHERE id = {number:d}"
        for row in self._original.database.query(f"SELECT * FROM {table}{where}"):
            marks = ", ".join("?" * len(row))
            self.database.query(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", *row)
