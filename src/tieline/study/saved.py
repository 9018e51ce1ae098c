"""The folder in which the chat saves its studies."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import platformdirs

from tieline.common.errors import InputError
from tieline.study.database import StudyError
from tieline.study.study import Study

_SUFFIX = ".tieline"


@dataclass(frozen=True)
class SavedStudy:
    path: str
    changed_at: str
    request_count: int
    first_request: str
    fault: str | None = None  # why it does not open


def studies_folder() -> Path:
    return platformdirs.user_data_path("tieline") / "studies"


def new_study_path() -> Path:
    folder = studies_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}. Use --study FILE.") from None
    return folder / f"{datetime.now():%Y-%m-%d-%H%M}-{uuid4().hex[:4]}{_SUFFIX}"


def saved_studies() -> list[SavedStudy]:
    """The latest first. A chat that was left without a request is not among them."""
    paths = [path for path in studies_folder().glob(f"*{_SUFFIX}") if path.is_file()]
    paths.sort(key=lambda path: path.stat().st_mtime_ns, reverse=True)
    return [saved for saved in map(_describe, paths) if saved.request_count or saved.fault]


def latest_study_path() -> Path:
    if not (saved := saved_studies()):
        raise InputError(f"No chat is saved in {studies_folder()}. `tieline` starts one.")
    return Path(saved[0].path)


def _describe(path: Path) -> SavedStudy:
    changed_at = f"{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}"
    try:
        with closing((study := Study(path)).database):
            turns = study.turns()
    except StudyError as error:
        return SavedStudy(str(path), changed_at, 0, "", str(error))
    return SavedStudy(str(path), changed_at, len(turns), turns[0].request if turns else "")
