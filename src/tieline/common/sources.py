"""Telling two installations apart, even where their version numbers are equal."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def sources_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    text = b"".join(file.read_bytes() for file in files).replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()[:16]
