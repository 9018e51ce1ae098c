"""The words of a MATLAB file, with their line numbers."""

import re
from typing import NoReturn

from tieline.common.errors import InputError

# Stands for "..." and the line break after it: a blank to the grammar, a line to the count.
_CONTINUED = "\v"
# A quote straight after a name or a bracket transposes. Any other starts a text.
_TEXT = r"""'(?<![\w\])}.]')(?:[^'\n]|'')*+'|"(?:[^"\n]|"")*+\""""
_TEXT_OR_REMARK = re.compile(rf"{_TEXT}|%[^\n]*|#[^\n]*|\.\.\.[^\n]*\n?")
_BLOCK_MARK = re.compile(r"^[ \t]*[%#]([{}])[ \t]*$", re.MULTILINE)
_TOKEN = re.compile(
    rf"""([^\S\n]*)(?:
        (?P<number>(?>(?:[0-9]+(?:\.(?![*/^])[0-9]*)?|\.[0-9]+)(?:[eEdD][-+]?[0-9]+)?)(?!\.?\w))
       |(?P<name>\w+)
       |(?P<text>{_TEXT})
       |(?P<sign>\.[*/^]|[=~<>]=|.|\n)
       |(?P<end>\Z))""",
    re.VERBOSE,
)


class Tokens:
    """A cursor. `word` is the current token, and `kind` is the name of its group in `_TOKEN`."""

    def __init__(self, source: str) -> None:
        self.source = _without_remarks(source.replace(_CONTINUED, " "))
        self.seek(0)

    def seek(self, position: int) -> None:
        match = _TOKEN.match(self.source, position)
        assert match and match.lastgroup  # the last two alternatives match anything
        self.kind = match.lastgroup
        self.word = match[self.kind]
        self.follows_blank = bool(match[1])
        self.start, self.stop = match.span(self.kind)

    def take(self) -> str:
        word = self.word
        self.seek(self.stop)
        return word

    def accept(self, *words: str) -> bool:
        found = self.word in words
        if found:
            self.take()
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            self.refuse()

    def take_name(self) -> str:
        if self.kind != "name":
            self.refuse()
        return self.take()

    def take_text(self) -> str:
        quoted = self.take()
        return quoted[1:-1].replace(quoted[0] * 2, quoted[0])

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        stop = self.start if position is None else position
        line = 1 + self.source.count("\n", 0, stop) + self.source.count(_CONTINUED, 0, stop)
        raise InputError(f"line {line}: {cause}")

    def refuse(self) -> NoReturn:
        if self.kind == "end":
            self.fail("the file ends in the middle of a statement. Was it cut short?")
        start = self.source.rfind("\n", 0, self.start) + 1
        statement = " ".join(self.source[start : start + 200].partition("\n")[0].split())
        self.fail(
            f"cannot read {statement[:80]!r}. Nothing in a case file is executed: only tables and "
            "arithmetic on numbers and whole columns are read. Write the values into the tables, "
            "or load the case in MATPOWER and write it out with savecase."
        )


def _without_remarks(source: str) -> str:
    def replace(match: re.Match[str]) -> str:
        first = match[0][0]
        return "" if first in "%#" else _CONTINUED if first == "." else match[0]

    if "%{" in source or "#{" in source:
        source = _without_block_remarks(source)
    return _TEXT_OR_REMARK.sub(replace, source)


def _without_block_remarks(source: str) -> str:
    """Blank the lines from %{ to %}. Such blocks nest, and an open one runs to the end."""
    kept, depth, start = [], 0, 0
    for mark in _BLOCK_MARK.finditer(source):
        piece = source[start : mark.start()]
        kept.append("\n" * piece.count("\n") if depth else piece)
        depth = depth + 1 if mark[1] == "{" else max(depth - 1, 0)
        start = mark.end()
    return "".join(kept) + ("" if depth else source[start:])
