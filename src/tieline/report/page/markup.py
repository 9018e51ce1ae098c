"""Results as HTML. Everything goes through autoescaping templates."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2

from tieline.common.table import Table
from tieline.report.answer import Answer
from tieline.report.figures import Figure
from tieline.report.summary import Summary

# Characters of private use carry a figure's number through the text of a summary.
_MARKED = re.compile("\ue000(\\d{1,9})\ue001([^\ue000-\ue002]*)\ue002")


class _MarkingSummary(Summary):
    def figure(self, path: str, style: str = "") -> str:
        number = len(self.answer.figures)
        text = re.sub("[\ue000-\ue002]", "\ufffd", super().figure(path, style))
        return f"\ue000{number}\ue001{text}\ue002" if len(self.answer.figures) > number else text


def marked_answer(result: Any) -> Answer:
    """A result's summary, in whose text `pieces` can find each figure again."""
    say = _MarkingSummary(result)
    result.summarize(say)
    return say.answer


def pieces(text: str, figures: list[Figure]) -> Iterator[tuple[str, Figure | None]]:
    parts = _MARKED.split(text)
    for plain, number, marked in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        yield plain, None
        yield marked, figures[int(number)] if int(number) < len(figures) else None
    yield parts[-1], None


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals["pieces"] = pieces
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def notebook_html(answer: Answer, result: Any = ()) -> str:
    """An answer and, folded away under it, the first rows of a result's tables."""
    tables = {name: value for name, value in result if isinstance(value, Table) and len(value)}
    return templates().get_template("notebook.html").render(answer=answer, tables=tables)
