"""What a capability returns."""

import json
import re
from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import Field

from tieline.common.table import Record
from tieline.report.answer import Answer
from tieline.report.summary import Summary

_NO_SOLUTION = {"diverged", "infeasible", "failed"}
_VALIDATION = re.compile(r"status|solver|check|validation|max_\w*(mismatch|violation|residual)\w*")


class Result(Record):
    """Studies store a result under its class's name, so that name is part of the file format."""

    kinds: ClassVar[dict[str, type[Result]]] = {}
    reply_bytes: ClassVar[int] = 2400  # how much of it a model is sent

    result_id: str = Field("", description="Its name in the study, for queries and comparisons.")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Result.kinds[cls.__name__] = cls

    @abstractmethod
    def summarize(self, say: Summary) -> None:
        """Give the finding first, then a short table, then what was assumed."""

    @property
    def has_no_solution(self) -> bool:
        """Whether a command that ends with this result exits with status 1."""
        return getattr(self, "status", None) in _NO_SOLUTION

    @property
    def is_reusable(self) -> bool:
        """Whether the cache may return it. The result of interrupted work is not."""
        return True

    @property
    def validation(self) -> dict[str, Any]:
        """The fields that say how it was solved and checked. The log keeps them with the call."""
        names = {name for name in type(self).model_fields if _VALIDATION.fullmatch(name)}
        return dict(json.loads(self.model_dump_json(include=names)))

    def answer(self) -> Answer:
        say = Summary(self)
        self.summarize(say)
        return say.answer

    def _repr_html_(self) -> str:
        from tieline.report.page.markup import notebook_html

        return notebook_html(self.answer(), self)

    def __str__(self) -> str:
        from tieline.report.layout import plain_text

        return plain_text(self.answer())
