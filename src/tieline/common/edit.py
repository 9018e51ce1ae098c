"""A change to a case, in a form that a study can log and apply again."""

from abc import abstractmethod
from typing import Any

from pydantic import BaseModel, ConfigDict

EDIT_KINDS: dict[str, type[Edit[Any]]] = {}


class Edit[Case](BaseModel):
    """Studies store an edit under its class's name, so that name is part of the file format."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        EDIT_KINDS[cls.__name__] = cls

    @abstractmethod
    def apply(self, case: Case) -> Case:
        """Return the edited case, or raise `InputError`. The given case stays as it is."""

    @abstractmethod
    def describe(self, case: Case) -> str:
        """The edit's line in the log, given the case before it: "line 37-40 out of service"."""
