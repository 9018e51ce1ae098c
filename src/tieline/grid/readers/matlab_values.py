"""The values in a MATLAB case file: tables, texts, and arithmetic on numbers and whole columns."""

import re
from typing import Any

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.readers.matlab_tokens import Tokens

# A number is a 1 × 1 matrix, a cell array is a flat list and a struct is a dict.
Value = Floats | str | list[Any] | dict[str, Any]

_CONSTANTS = {"pi": np.pi, "true": 1.0, "false": 0.0, "eps": 2.0**-52}
_CONSTANTS |= {"Inf": np.inf, "inf": np.inf, "NaN": np.nan, "nan": np.nan}
_FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "abs", "exp", "sin", "cos", "tan")}
_FUNCTIONS |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_ROW = re.compile(r"[^;\n]+")
_EMPTY_CELL = re.compile(r",[^\S\n]*,")
_TIGHT_COMMA = re.compile(r",(?<=\d,)\d")
_BLANK_SEPARATOR = re.compile(r"\d[^\S\n]+[-\d]")


def scalar(number: float) -> Floats:
    return np.full((1, 1), float(number))


class Evaluator:
    """Recursive descent, a method for each level of precedence.

    Between brackets a blank separates values, so that [1 -2] is two and [1 - 2] is one.
    """

    def __init__(self, tokens: Tokens, variables: dict[str, Any]) -> None:
        self.tokens, self.variables = tokens, variables

    def expression(self, in_brackets: bool = False) -> Value:
        tokens = self.tokens
        value = self._product(in_brackets)
        while tokens.word in ("+", "-"):
            is_tight = not tokens.source[tokens.stop : tokens.stop + 1].isspace()
            if in_brackets and tokens.follows_blank and is_tight:
                break
            value = self._apply(value, tokens.take(), self._product(in_brackets))
        return value

    def numbers(self, value: Value) -> Floats:
        if not isinstance(value, np.ndarray):
            self.tokens.refuse()
        return value

    def number(self, value: Value) -> float:
        matrix = self.numbers(value)
        if matrix.size != 1:
            self.tokens.refuse()
        return float(matrix.item())

    def subscript(self, count: int) -> Ints:
        """The positions, from zero, that ":", "3", "3:4" or "[PD QD]" picks among `count`."""
        if self.tokens.accept(":"):
            return np.arange(count)
        picked = self.numbers(self.expression()).ravel()
        if self.tokens.accept(":"):
            first, last = self.number(picked), self.number(self.expression())
            picked = np.arange(first, last + 1) if 1 <= first <= last <= count else np.zeros(1)
        if len(picked) > count or not np.isin(picked, np.arange(1, count + 1)).all():
            self.tokens.fail(f"a subscript is not a whole number from 1 to {count}.")
        return picked.astype(np.int64) - 1

    def _product(self, in_brackets: bool) -> Value:
        value = self._signed(in_brackets)
        while self.tokens.word in ("*", "/", ".*", "./"):
            value = self._apply(value, self.tokens.take(), self._signed(in_brackets))
        return value

    def _signed(self, in_brackets: bool, is_exponent: bool = False) -> Value:
        if self.tokens.word in ("+", "-"):
            sign = scalar(-1 if self.tokens.take() == "-" else 1)
            return self._apply(sign, "*", self._signed(in_brackets, is_exponent))
        value = self._operand(in_brackets)
        while not is_exponent and self.tokens.word in ("^", ".^"):
            value = self._apply(value, self.tokens.take(), self._signed(in_brackets, True))
        return value

    def _apply(self, left: Value, operator: str, right: Value) -> Floats:
        a, b = self.numbers(left), self.numbers(right)
        # Without the dot, these three are matrix algebra unless a scalar takes part.
        by_element = {
            "*": a.size == 1 or b.size == 1,
            "/": b.size == 1,
            "^": a.size == b.size == 1,
        }.get(operator, a.size == 1 or b.size == 1 or a.shape == b.shape)
        if not by_element:
            self.tokens.refuse()
        result: Floats = _OPERATORS[operator[-1]](a, b)
        return result

    def _operand(self, in_brackets: bool) -> Value:
        tokens = self.tokens
        if tokens.kind == "number":
            return scalar(float(tokens.take().lower().replace("d", "e")))
        if tokens.kind == "text":
            return tokens.take_text()
        if tokens.word == "[":
            return self._matrix()
        if tokens.word == "{":
            return self._cells()
        if tokens.word in self.variables:
            return self._variable(in_brackets)
        if tokens.word in _CONSTANTS:
            return scalar(_CONSTANTS[tokens.take()])
        function = _FUNCTIONS[tokens.take()] if tokens.word in _FUNCTIONS else None
        if in_brackets and tokens.word != "(":
            tokens.fail(f"{tokens.word[:40]!r} stands where a table needs a number.")
        tokens.expect("(")
        inner = self.numbers(self.expression())
        tokens.expect(")")
        return function(inner) if function else inner

    def _variable(self, in_brackets: bool) -> Value:
        tokens = self.tokens
        value: Value = self.variables[tokens.take()]
        while isinstance(value, dict):
            tokens.expect(".")
            if tokens.word not in value:
                tokens.refuse()
            value = value[tokens.take()]
        if (in_brackets and tokens.follows_blank) or not tokens.accept("("):
            return value
        table = self.numbers(value)
        rows = self.subscript(table.shape[0])
        tokens.expect(",")
        columns = self.subscript(table.shape[1])
        tokens.expect(")")
        return table[np.ix_(rows, columns)]

    def _cells(self) -> list[Any]:
        tokens, cells = self.tokens, list[Any]()
        opening = tokens.start
        tokens.take()
        while not tokens.accept("}"):
            if tokens.kind == "end":
                tokens.fail("this list has no closing brace. Was the file cut short?", opening)
            if not tokens.accept(",", ";", "\n"):
                cells.append(tokens.take_text() if tokens.kind == "text" else self.expression(True))
        return cells

    def _matrix(self) -> Floats:
        tokens = self.tokens
        start, stop = tokens.stop, tokens.source.find("]", tokens.stop)
        if stop < 0 or tokens.source.find("=", start, stop) >= 0:
            tokens.fail("this table has no closing bracket. Was the file cut short?")
        body = tokens.source[start:stop]
        if "," in body:
            self._check_commas(body, start)
        lines = body.replace(",", " ").replace(";", "\n")
        try:
            rows = lines.split("\n") if lines.strip() else None
            table = np.loadtxt(rows, ndmin=2, comments=None) if rows else np.zeros((0, 0))
        except ValueError:
            table = self._matrix_by_rows(start, stop)
        tokens.seek(stop + 1)
        return table

    def _check_commas(self, body: str, start: int) -> None:
        if found := _EMPTY_CELL.search(body):
            self.tokens.fail("a value is missing between two commas.", start + found.start())
        if (found := _TIGHT_COMMA.search(body)) and _BLANK_SEPARATOR.search(body):
            self.tokens.fail(
                "this looks like a decimal comma, which MATLAB would read as two numbers. "
                "Write decimals with a point, and separate values by blanks alone or commas alone.",
                start + found.start(),
            )

    def _matrix_by_rows(self, start: int, stop: int) -> Floats:
        """The slow way, for a table that holds arithmetic or a mistake."""
        rows: list[list[float]] = []
        for line in _ROW.finditer(self.tokens.source, start, stop):
            try:
                row = [float(word) for word in line[0].replace(",", " ").split()]
            except ValueError:
                row = self._row(*line.span())
            if rows and row and len(row) != len(rows[0]):
                self.tokens.fail(
                    f"this row has {len(row)} values, but the table's first has {len(rows[0])}.",
                    line.start(),
                )
            if row:
                rows.append(row)
        return np.array(rows, ndmin=2)

    def _row(self, start: int, stop: int) -> list[float]:
        tokens, row = self.tokens, list[float]()
        tokens.seek(start)
        while tokens.start < stop:
            row.append(self.number(self.expression(in_brackets=True)))
            if not (tokens.start == stop or tokens.follows_blank or tokens.word == ","):
                tokens.fail(f"{tokens.word[:40]!r} stands where a table needs a number.")
            tokens.accept(",")
        return row
