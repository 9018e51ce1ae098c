"""Writing an answer from references to one result's fields, so that no figure is typed in."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from tieline.common.text import printable
from tieline.report.answer import Answer, Paragraph, Role, ShownTable
from tieline.report.figures import Figure, field_name, format_value, resolve, unit_text

_REFERENCE = re.compile(r"\{([^{}:]+)(?::([^{}]+))?\}")


@dataclass(frozen=True)
class Summary:
    """In a template, `{losses_mw}` or `{outages[0].name}` is replaced by the stored field.

    `{change_mw:+}`, `:abs` and `:bare` choose a style. Keyword arguments fill in plain words.
    Never format a name from a user's file into a template: refer to its field.
    """

    result: BaseModel
    answer: Answer = field(default_factory=Answer)
    prefix: str = ""

    def finding(self, template: str, **words: str) -> None:
        """What the reader most needs to know. It comes first."""
        self._add("finding", template, words)

    def text(self, template: str, **words: str) -> None:
        self._add("text", template, words)

    def item(self, template: str, **words: str) -> None:
        """One entry of a list."""
        self._add("item", template, words)

    def note(self, template: str, **words: str) -> None:
        """What was assumed, or how the result was found."""
        self._add("note", template, words)

    def at(self, name: str, row: int | None = None) -> Summary:
        """Write on, with references relative to a part of the result or to a row of a table."""
        return replace(self, prefix=f"{self.prefix}{name}{'' if row is None else f'[{row}]'}.")

    def table(
        self, name: str, headers: Mapping[str, str], rows: int | Iterable[int] = 5, title: str = ""
    ) -> None:
        """Show the first `rows` rows, or those listed, of the columns that `headers` names."""
        count = len(resolve(self.result, self.prefix + name))
        shown = range(min(rows, count)) if isinstance(rows, int) else [int(row) for row in rows]
        if not shown:
            return
        cells = [[f"{name}[{row}].{column}" for column in headers] for row in shown]
        values = [[resolve(self.result, self.prefix + path) for path in row] for row in cells]
        self.answer.blocks.append(
            ShownTable(
                title=self.fill(title),
                headers=[self._header(column, text) for column, text in headers.items()],
                numeric=[any(map(_is_number, column)) for column in zip(*values, strict=True)],
                rows=[[self.figure(path, _cell_style(path)) for path in row] for row in cells],
            )
        )

    def cells(self, headers: list[str], rows: Iterable[list[str]], title: str = "") -> None:
        """A table of templates: a label, then figures."""
        if filled := [[self.fill(template) for template in row] for row in rows]:
            numeric = [position > 0 for position in range(len(headers))]
            self.answer.blocks.append(ShownTable(self.fill(title), headers, numeric, filled))

    def figure(self, path: str, style: str = "") -> str:
        """Print one field and record where it came from."""
        path = self.prefix + path
        value = resolve(self.result, path)
        text = format_value(value, field_name(path), style, self._currency)
        if any(character.isdigit() for character in text):
            self.answer.figures.append(Figure(text, getattr(self.result, "result_id", ""), path))
        return text

    def fill(self, template: str, **words: str) -> str:
        def substitute(found: re.Match[str]) -> str:
            path, style = found.groups("")
            return printable(words[path]) if path in words else self.figure(path, style)

        return _REFERENCE.sub(substitute, template)

    @property
    def _currency(self) -> str:
        return getattr(self.result, "currency", "")

    def _add(self, role: Role, template: str, words: dict[str, str]) -> None:
        self.answer.blocks.append(Paragraph(role, self.fill(template, **words)))

    def _header(self, column: str, text: str) -> str:
        unit = unit_text(column, self._currency)
        return printable(f"{text} ({unit})" if unit else text)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell_style(path: str) -> str:
    return "bare+" if "change" in field_name(path) else "bare"
