"""A suite of tasks, as its TOML file gives it. docs/evaluation.md describes the format."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tieline.common.errors import InputError
from tieline.common.spreadsheet import read_text

SUITE = Path(__file__).with_name("suite.toml")
_LARGEST_BYTES = 10_000_000


class DirectCall(BaseModel):
    """A capability's name, and its arguments beside it."""

    model_config = ConfigDict(extra="allow")

    call: str

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_extra or {}


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    kind: str = "single"
    given: list[DirectCall] = []  # made before the first request
    requests: list[str] = Field(min_length=1)  # one conversation; its last answer is judged
    calls: list[DirectCall] = []  # what the requests mean
    figures: list[str] = []  # fields of the last call's result that the answer must show
    refused: bool = False  # whether the last request must be turned down


class _Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tasks: list[Task] = Field(min_length=1)


def read_tasks(path: Path) -> list[Task]:
    try:
        tasks = _Suite.model_validate(tomllib.loads(read_text(path, _LARGEST_BYTES))).tasks
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not a TOML file of tasks: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(at + 1 if isinstance(at, int) else at) for at in fault["loc"])
        raise InputError(f"{path}, {place}: {fault['msg']}.") from None
    names: set[str] = set()
    for task in tasks:
        if task.name in names:
            raise InputError(f"{path}: two tasks are named {task.name}. Rename one.")
        if not task.calls and not task.refused:
            raise InputError(f"{path}: give task {task.name} its `calls`, or `refused = true`.")
        names.add(task.name)
    return tasks
