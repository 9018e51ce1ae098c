"""An answer: paragraphs and tables, with the source of every figure in them."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.report.figures import Figure

Role = Literal["finding", "text", "item", "note"]


@dataclass(frozen=True)
class Paragraph:
    role: Role
    text: str


@dataclass(frozen=True)
class ShownTable:
    title: str
    headers: list[str]
    numeric: list[bool]
    rows: list[list[str]]


Block = Paragraph | ShownTable


@dataclass
class Answer:
    blocks: list[Block] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def extend(self, other: Answer) -> None:
        self.blocks += other.blocks
        self.figures += other.figures
