"""An answer laid out for a terminal, or as plain text."""

import io
from itertools import pairwise

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from tieline.report.answer import Answer, Block, Paragraph, ShownTable

_STYLES = {"finding": "bold", "note": "dim"}
_PLAIN_TABLE_WIDTH = 100
_RULE = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)


def print_answer(console: Console, answer: Answer) -> None:
    for block, gap in _spaced(answer):
        if gap:
            console.print()
        console.print(_table(block) if isinstance(block, ShownTable) else _paragraph(block))


def plain_text(answer: Answer) -> str:
    """Paragraphs are not wrapped, so that a figure stays in one piece with its unit."""
    lines = []
    for block, gap in _spaced(answer):
        if gap:
            lines.append("")
        if isinstance(block, Paragraph):
            lines.append(f"- {block.text}" if block.role == "item" else block.text)
        else:
            stream = io.StringIO()
            Console(file=stream, width=_PLAIN_TABLE_WIDTH, color_system=None).print(_table(block))
            lines += [line.rstrip() for line in stream.getvalue().splitlines()]
    return "\n".join(lines)


def _spaced(answer: Answer) -> list[tuple[Block, bool]]:
    """Each block, and whether a blank line goes before it."""
    roles = [getattr(block, "role", "table") for block in answer.blocks]
    joined = {("finding", "text"), ("text", "item"), ("item", "item"), ("note", "note")}
    gaps = [False, *(pair not in joined for pair in pairwise(roles))]
    return list(zip(answer.blocks, gaps, strict=False))


def _paragraph(block: Paragraph) -> RenderableType:
    text = Text(block.text, style=_STYLES.get(block.role, ""))
    if block.role != "item":
        return text
    hanging = Table.grid(padding=(0, 1))
    hanging.add_column()
    hanging.add_column(overflow="fold")
    hanging.add_row("-", text)
    return hanging


def _table(block: ShownTable) -> RenderableType:
    table = Table(box=_RULE, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for position, (header, numeric) in enumerate(zip(block.headers, block.numeric, strict=True)):
        # The unit goes under the name, which keeps columns of numbers narrow and whole.
        table.add_column(
            Text(header.replace(" (", "\n(")),
            justify="right" if numeric else "left",
            overflow="fold",
            min_width=max(len(row[position]) for row in block.rows) if numeric else None,
        )
    for row in block.rows:
        table.add_row(*map(Text, row))
    return Group(Text(block.title), table) if block.title else table
