"""What every reader does with a user's file before it looks inside."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tieline.common.errors import InputError

MAX_FILE_BYTES = 250_000_000


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Refuse a file that cannot be read, and put its name in front of any error about it."""
    try:
        path = path.expanduser()
        if not path.is_file():
            raise InputError("there is no such file. Check the path.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        yield path
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8 can only stand in comments and names, so they are replaced."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("the file is binary or UTF-16. Save it as plain text in UTF-8.")
    if not text.strip():
        raise InputError("the file is empty.")
    return text
