"""PSS/E contingency files (.con): labelled groups of elements that go out together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tieline.common.errors import InputError
from tieline.grid.naming import find_branch, find_bus, find_generator
from tieline.grid.network import Network
from tieline.grid.readers.source import read_text, reading

MAX_CONTINGENCIES = 1_000_000

# A statement is matched as its words, each followed by a line break, which no word can hold.
_WORD = re.compile(r"""['‘’]([^'‘’]*+)['‘’]|["“”]([^"“”]*+)["“”]|([/!#].*)|([^\s,/]+)""")
_OPEN = "(?:OPEN|TRIP|DISCONNECT|REMOVE) "
_BUS = "(?:BUS )?([0-9]{1,15}) "
_CIRCUIT = "(?:(?:CIRCUIT|CKT) (.+) )?"
_STATEMENTS = {
    kind: re.compile(pattern.replace(" ", "\n"), re.IGNORECASE)
    for kind, pattern in {
        "branch": f"{_OPEN}(?:BRANCH|LINE) FROM {_BUS}TO {_BUS}(?:TO {_BUS})?{_CIRCUIT}",
        "winding": f"{_OPEN}THREEWINDING AT {_BUS}TO {_BUS}TO {_BUS}{_CIRCUIT}",
        "unit": f"{_OPEN}(?:MACHINE|UNIT|GENERATOR) (.+) (?:FROM|AT) {_BUS}",
        "bus": f"{_OPEN}BUS ([0-9]{{1,15}}) ()",
    }.items()
}


@dataclass(frozen=True)
class Element:
    """One statement. Three buses name a three-winding transformer; a "winding" is its first."""

    kind: str  # "branch", "winding", "unit" or "bus"
    buses: tuple[int, ...]  # by number
    id: str  # of the circuit or the unit
    line: int


@dataclass(frozen=True)
class Contingency:
    label: str
    elements: tuple[Element, ...]


@dataclass(frozen=True)
class OutageGroup:
    """A contingency as positions in one network, ascending. Some may be out of service already."""

    label: str
    branches: tuple[int, ...]
    generators: tuple[int, ...]


def load_outage_groups(path: Path, network: Network) -> list[OutageGroup]:
    with reading(path) as found:
        return resolve(parse_contingencies(read_text(found)), network)


def parse_contingencies(text: str) -> list[Contingency]:
    found: dict[str, Contingency] = {}
    statements = _statements(text)
    for line, words in statements:
        if _is_end(words):
            continue
        if words[0].upper() != "CONTINGENCY":
            raise _unread(line, words)
        label = " ".join(words[1:])
        if not label or label in found:
            raise InputError(f"line {line}: each contingency needs a label of its own.")
        if len(found) == MAX_CONTINGENCIES:
            raise InputError(f"the file is over the limit of {MAX_CONTINGENCIES:,} contingencies.")
        found[label] = Contingency(label, _elements(statements, f"line {line}: {label[:80]!r}"))
    if not found:
        raise InputError("the file holds no CONTINGENCY block.")
    return list(found.values())


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text.split("\n"), 1):
        words = [
            (single or double or bare).strip()
            for single, double, remark, bare in _WORD.findall(content)
            if not remark
        ]
        if words and words[0].upper() != "COM":
            yield line, words


def _is_end(words: list[str]) -> bool:
    return len(words) == 1 and words[0].upper() == "END"


def _elements(statements: Iterator[tuple[int, list[str]]], block: str) -> tuple[Element, ...]:
    elements: list[Element] = []
    for line, words in statements:
        if _is_end(words):
            if not elements:
                raise InputError(f"{block} takes nothing out. Add a statement, or remove it.")
            return tuple(elements)
        if words[0].upper() == "CONTINGENCY":
            break
        elements.append(_element(line, words))
    raise InputError(f"{block} has no END. Close each contingency with END.")


def _element(line: int, words: list[str]) -> Element:
    statement = "\n".join(words) + "\n"
    for kind, pattern in _STATEMENTS.items():
        if match := pattern.fullmatch(statement):
            *buses, label = reversed(match.groups()) if kind == "unit" else match.groups()
            return Element(kind, tuple(int(bus) for bus in buses if bus), label or "1", line)
    raise _unread(line, words)


def _unread(line: int, words: list[str]) -> InputError:
    return InputError(
        f"line {line}: cannot apply {' '.join(words)[:100]!r}. Between CONTINGENCY and END, "
        "tieline applies OPEN BRANCH FROM BUS i TO BUS j [TO BUS k] CIRCUIT c, OPEN THREEWINDING "
        "AT BUS i TO BUS j TO BUS k CIRCUIT c, REMOVE MACHINE id FROM BUS i and DISCONNECT BUS i."
    )


def resolve(contingencies: Iterable[Contingency], network: Network) -> list[OutageGroup]:
    index, groups = _Index(network), []
    for contingency in contingencies:
        branches, generators = set[int](), set[int]()
        for element in contingency.elements:
            try:
                branches.update(index.branches(element))
                generators.update(index.generators(element))
            except InputError as error:
                raise InputError(f"line {element.line}: {error}") from error
        groups.append(
            OutageGroup(contingency.label, tuple(sorted(branches)), tuple(sorted(generators)))
        )
    return groups


class _Index:
    """Elements by bus number, since a search of the columns for each statement is quadratic.

    The searches in `naming` are left to word the errors.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        numbers, branches, units = network.buses.number, network.branches, network.generators
        self.star_points = set(numbers[network.buses.is_star_point].tolist())
        self.ends: dict[int, list[tuple[int, str, int]]] = defaultdict(list)
        starts, stops = numbers[branches.from_bus].tolist(), numbers[branches.to_bus].tolist()
        for row, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            circuit = branches.circuit[row].casefold()
            self.ends[start].append((stop, circuit, row))
            self.ends[stop].append((start, circuit, row))
        self.units: dict[int, dict[str, int]] = defaultdict(dict)
        for row, bus in enumerate(numbers[units.bus].tolist()):
            self.units[bus][units.unit[row].casefold()] = row

    def generators(self, element: Element) -> list[int]:
        bus = element.buses[0]
        if element.kind == "unit":
            row = self.units[bus].get(element.id.casefold())
            return [find_generator(self.network, bus, element.id) if row is None else row]
        return list(self.units[bus].values()) if element.kind == "bus" else []

    def branches(self, element: Element) -> list[int]:
        if element.kind == "unit":
            return []
        first, *others = element.buses
        if not self.ends[first]:
            find_bus(self.network, first)
        if element.kind == "bus":
            return [row for _, _, row in self.ends[first]]
        rows = {far: row for far, id_, row in self.ends[first] if id_ == element.id.casefold()}
        if len(others) == 1:
            row = rows.get(others[0])
            return [find_branch(self.network, first, others[0], element.id) if row is None else row]
        for star in rows.keys() & self.star_points:
            windings = {far: row for far, _, row in self.ends[star]}
            if windings.keys() == set(element.buses):
                return [rows[star]] if element.kind == "winding" else list(windings.values())
        raise InputError(
            f"No three-winding transformer with circuit {element.id} joins buses "
            f"{', '.join(map(str, element.buses))} in {self.network.name}."
        )
