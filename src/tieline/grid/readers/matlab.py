"""The struct that a MATPOWER .m file returns, worked out without running the file.

A statement is either one whose effect is reproduced exactly, or refused by its line.
"""

from typing import Any

import numpy as np

from tieline.common.errors import InputError
from tieline.grid.readers.matlab_tokens import Tokens
from tieline.grid.readers.matlab_values import Evaluator, scalar
from tieline.grid.readers.matpower_columns import INDEX_FUNCTIONS

MAX_STATEMENTS = 1000
_SEPARATORS = (";", ",", "\n")
_BLOCK_STARTS = ("if", "for", "parfor", "while", "switch", "try")
_BLOCK_ENDS = ("end", "endif", "endfor", "endwhile", "endswitch", "end_try_catch")


def read_struct(source: str) -> dict[str, Any]:
    script = _Script(source)
    try:
        with np.errstate(all="ignore"):
            script.run()
    except RecursionError:
        script.tokens.fail("the brackets are nested too deeply.")
    return script.result()


class _Script:
    def __init__(self, source: str) -> None:
        self.tokens = Tokens(source)
        self.variables: dict[str, Any] = {}
        self.evaluator = Evaluator(self.tokens, self.variables)
        self.outputs: list[str] = []
        self.open_ifs = 0

    def run(self) -> None:
        tokens = self.tokens
        self._skip_separators()
        if tokens.accept("function"):
            self._header()
        for _ in range(MAX_STATEMENTS + 1):
            self._skip_separators()
            if tokens.word == "return" or (tokens.kind == "end" and not self.open_ifs):
                return
            if not self.open_ifs and tokens.accept("end", "endfunction"):
                self._skip_separators()
                if tokens.kind != "end":
                    tokens.refuse()
            elif not self._branching():
                self._statement()
                if tokens.word not in (*_SEPARATORS, ""):
                    tokens.refuse()
        tokens.fail(f"the file is over the limit of {MAX_STATEMENTS} statements.")

    def result(self) -> dict[str, Any]:
        variables = self.variables
        if len(self.outputs) > 1:  # format 1 returns its tables one by one
            tables = {name: variables[name] for name in self.outputs if name in variables}
            return tables | {"version": "1"}
        structs = [variables.get(name) for name in self.outputs or variables]
        cases = [struct for struct in structs if isinstance(struct, dict)]
        if len(cases) != 1:
            raise InputError("this is not a MATPOWER case: it must fill one struct, such as mpc.")
        return cases[0]

    def _skip_separators(self) -> None:
        while self.tokens.accept(*_SEPARATORS):
            pass

    def _header(self) -> None:
        tokens = self.tokens
        self.outputs = self._names() if tokens.word == "[" else [tokens.take_name()]
        tokens.expect("=")
        # MATLAB goes by the file's name, so this one may be anything, even "case-9.v2".
        while tokens.word not in (*_SEPARATORS, ""):
            tokens.take()

    def _names(self) -> list[str]:
        tokens, names = self.tokens, list[str]()
        tokens.expect("[")
        while not tokens.accept("]"):
            names.append("~" if tokens.accept("~") else tokens.take_name())
            tokens.accept(",")
        return names

    def _branching(self) -> bool:
        """Follow `if` on a known number. False if the next statement is of another kind."""
        tokens = self.tokens
        if tokens.accept("if"):
            self.open_ifs += 1
            while not self._condition():
                ending = self._skip_to("elseif", "else", *_BLOCK_ENDS)
                self.open_ifs -= ending in _BLOCK_ENDS
                if ending != "elseif":
                    break
        elif self.open_ifs and tokens.word in ("elseif", "else", *_BLOCK_ENDS):
            self._skip_to(*_BLOCK_ENDS)
            self.open_ifs -= 1
        else:
            return False
        return True

    def _condition(self) -> bool:
        value = self.evaluator.number(self.evaluator.expression())
        if np.isnan(value) or self.tokens.word not in _SEPARATORS:
            self.tokens.refuse()
        return value != 0

    def _skip_to(self, *endings: str) -> str:
        tokens, blocks, brackets, previous = self.tokens, 0, 0, ""
        while True:
            if tokens.kind == "end":
                tokens.refuse()
            word = tokens.take()
            brackets += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
            if not brackets and previous != ".":  # not x(end), nor mpc.if
                if not blocks and word in endings:
                    return word
                blocks += (word in _BLOCK_STARTS) - (word in _BLOCK_ENDS)
            previous = word

    def _statement(self) -> None:
        tokens = self.tokens
        if tokens.accept("define_constants"):
            for constants in INDEX_FUNCTIONS.values():
                self.variables |= {name: scalar(number) for name, number in constants.items()}
        elif tokens.word == "[":
            names = self._names()
            tokens.expect("=")
            numbers = INDEX_FUNCTIONS.get(tokens.word, {}).values()
            if len(names) > len(numbers):
                tokens.refuse()
            self.variables |= dict(zip(names, map(scalar, numbers), strict=False))
            tokens.take()
            self._skip_empty_arguments()
        else:
            self._assignment()

    def _skip_empty_arguments(self) -> None:
        if self.tokens.accept("("):
            self.tokens.expect(")")

    def _assignment(self) -> None:
        tokens, holder = self.tokens, self.variables
        name = tokens.take_name()
        while tokens.accept("."):
            holder = holder.setdefault(name, {})
            if not isinstance(holder, dict):
                tokens.refuse()
            name = tokens.take_name()
        if tokens.accept("("):
            holder[name] = self._with_new_columns(holder.get(name, ""))
            return
        tokens.expect("=")
        if tokens.accept("struct"):
            self._skip_empty_arguments()
            holder[name] = {}
        else:
            holder[name] = self.evaluator.expression()

    def _with_new_columns(self, old: Any) -> Any:
        tokens, evaluator = self.tokens, self.evaluator
        table = evaluator.numbers(old).copy()
        tokens.expect(":")
        tokens.expect(",")
        columns = evaluator.subscript(table.shape[1])
        tokens.expect(")")
        tokens.expect("=")
        values = evaluator.numbers(evaluator.expression())
        if values.size != 1 and values.shape != (len(table), len(columns)):
            tokens.refuse()
        table[:, columns] = values
        return table
