"""Questions about one quantity of the solved network: at an element, or where it is highest."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.flow_tables import GridState
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.selection import BusNumber, Circuit, GridCase, Unit, grid_case
from tieline.capabilities.grid.what_if.trial import solution
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.capabilities.study.query import Condition, select_rows
from tieline.capabilities.study.status import result_rows
from tieline.common.errors import InputError
from tieline.common.table import Table
from tieline.grid import naming
from tieline.grid.network import Network
from tieline.report.summary import Summary

QuantityName = Literal[
    "voltage", "angle", "price", "load", "loading", "flow", "losses", "output", "reactive_output"
]


@dataclass(frozen=True)
class _Quantity:
    table: str
    headers: dict[str, str]  # the row's name, the quantity itself, then what goes with it
    sentence: str  # about one row
    total: str | None = None  # the solution's field that sums it

    @property
    def column(self) -> str:
        return list(self.headers)[1]


_FLOW = {"p_from_mw": "P from", "q_from_mvar": "Q from"}
_LOADING = {"loading_percent": "Loading"}
_QUANTITIES: dict[str, _Quantity] = {
    "voltage": _Quantity(
        "buses",
        {"bus": "Bus", "vm_pu": "Voltage", "va_deg": "Angle"},
        "bus {bus} is at {vm_pu} and {va_deg}",
    ),
    "angle": _Quantity(
        "buses",
        {"bus": "Bus", "va_deg": "Angle", "vm_pu": "Voltage"},
        "bus {bus} is at {va_deg} and {vm_pu}",
    ),
    "price": _Quantity(
        "buses",
        {"bus": "Bus", "price_per_mwh": "Price"},
        "bus {bus} has a price of {price_per_mwh}",
    ),
    "load": _Quantity(
        "buses",
        {"bus": "Bus", "p_load_mw": "P", "q_load_mvar": "Q"},
        "bus {bus} draws {p_load_mw} and {q_load_mvar}",
        "load_mw",
    ),
    "loading": _Quantity(
        "branches",
        {"name": "Branch"} | _LOADING | {"rating_mva": "Rating"} | _FLOW,
        "{name} is loaded to {loading_percent} of its rating of {rating_mva}",
    ),
    "flow": _Quantity(
        "branches",
        {"name": "Branch"} | _FLOW | _LOADING,
        "{name} takes {p_from_mw} and {q_from_mvar} from its first bus",
    ),
    "losses": _Quantity(
        "branches",
        {"name": "Branch", "loss_mw": "Loss"} | _FLOW,
        "{name} loses {loss_mw}",
        "losses_mw",
    ),
    "output": _Quantity(
        "generators",
        {"name": "Unit", "p_mw": "P", "p_min_mw": "Min", "p_max_mw": "Max", "q_mvar": "Q"},
        "the {name} gives {p_mw} and {q_mvar}",
        "generation_mw",
    ),
    "reactive_output": _Quantity(
        "generators",
        {"name": "Unit", "q_mvar": "Q", "q_min_mvar": "Min", "q_max_mvar": "Max", "p_mw": "P"},
        "the {name} gives {q_mvar} and {p_mw}",
    ),
}


class LookUp(Result):
    """Rows of the network's latest solution."""

    status: str
    case_name: str
    edition: str
    analysis: str
    source_result_id: str
    quantity: QuantityName
    order: Literal["highest", "lowest", "as named"]
    total_mw: float | None = Field(description="Of the whole network, where that has a meaning.")
    match_count: int
    rows: Table[Any]

    def summarize(self, say: Summary) -> None:
        quantity, label = _QUANTITIES[self.quantity], self.quantity.replace("_", " ")
        opening = "In the {analysis} of {case_name} ({edition}),"
        if self.has_no_solution:
            say.finding(f"{opening} there is no solution ({{status}}), so there is no {label}.")
            return
        if not self.match_count:
            say.finding(f"{opening} no element has such a {label.removesuffix('es')}.")
            return
        first = say.at("rows", 0).fill(quantity.sentence)
        if self.total_mw is not None:
            say.finding(
                f"{opening} the total {label} {'are' if label == 'losses' else 'is'} {{total_mw}}."
            )
        elif self.order == "as named":
            say.finding(f"{opening} {{first}}.", first=first)
        else:
            say.finding(f"{opening} {{first}}: the {self.order} {label}.", first=first)
        if len(self.rows) > 1 or self.total_mw is not None:
            say.table("rows", quantity.headers, len(self.rows))
        if len(self.rows) < self.match_count:
            say.note("{rows} of {match_count} are shown, from {source_result_id}; ask for more.")


def _latest_solution(context: Context, network: Network, quantity: str) -> GridState:
    if quantity == "price":
        return optimal_flow(context, network)
    for row in result_rows(context.study):
        if row.fresh and row.kind in ("ACOPFSolution", "SecureDispatch", "PowerFlowResult"):
            state = context.result(row.result_id, GridState)  # type: ignore[type-abstract]
            asked_for = context.study.result(row.result_id).options
            if not asked_for.get("dc") or quantity in ("angle", "flow", "loading", "output"):
                return state
    return solution(context, network)


def _analysis(state: GridState) -> str:
    if hasattr(state, "objective_cost"):
        return (
            "secure dispatch"
            if getattr(state, "secure", None) is not None
            else "optimal power flow"
        )
    return "DC power flow" if getattr(state, "method", "") == "dc" else "power flow"


_WORDS = {
    "voltage": "[bus] (voltage | v | vm) [magnitude | level | profile] [and (angle | va)]",
    "angle": "[bus] [voltage | phase] angle",
    "price": "[bus | nodal | locational] ([marginal | energy] price | lmp | marginal cost"
    " | lambda)",
    "load": "load",
    "loading": "[line | % | thermal] (loading | utilization | utilisation | headroom | congestion)",
    "flow": "[line | transformer] [mw | mva | mvar | active | real | reactive [power]] (flow"
    " | flowing) |"
    " (mw | p) and (mvar | q) [flow]",
    "losses": "[total | mw | active | real] [power] [transmission | line] loss [mw]"
    " | total lose [mw]",
    "output": "[total] [generator | unit] [mw | active [power] | real [power]] (dispatch"
    " | output | generation | production)",
    "reactive_output": "[generator | unit] (reactive [power] | q | mvar) [output | dispatch]",
}
_HIGHEST = (
    "(highest | largest | biggest | maximum | top | greatest | most | peak | high) {order=highest}"
)
_LOWEST = "(lowest | smallest | minimum | bottom | least | low) {order=lowest}"
_ORDER = f"([top] [{{count}}] ({_HIGHEST} | {_LOWEST}) [{{count}}])"
_ELEMENTS = "(bus | line | generator | unit)"
_BUSES = "(bus [number] {buses} [([and] [bus] {buses})+])"
_GIVES = "(produce | generate | put out | supply | deliver | dispatched | run at!)"
_PLACES = {
    "buses": f"({_BUSES} | at! {{buses}} [([and] {{buses}})+] | (there! | (that! | this!"
    f" | same) bus) {{bus=@}})",
    "branches": "[through | across | over] (<branch> | it! {from_bus=@@} {to_bus=@@})",
    "generators": "[from] (<generator> | <bus>)",
}
_THRESHOLD = (
    "((above | over | > | (more | higher | greater) than) {above}"
    " | (below | under | < | (less | lower) than) {below}) [pu | % | mw | mvar]"
)


def _phrasings() -> list[str]:
    phrasings = []
    for name, text in _WORDS.items():
        words, table = f"({text}) {{quantity={name}}}", _QUANTITIES[name].table
        phrasings += [
            f"{words} {_PLACES[table]} | {_PLACES[table]} {words}",
            f"{_ORDER} {words} [{_ELEMENTS}] | [{_ELEMENTS}] {words} {_ORDER}",
            f"[{{count}}] {_ELEMENTS} [with] {_ORDER} {words}",
            f"{_ORDER} {_ELEMENTS} by {words}",
            f"[any | all] [{_ELEMENTS} [with | has | have]] {words} {_THRESHOLD}",
            f"all {{count=1000}} {words} | {words} ((all | every | each | per"
            f" | by) {_ELEMENTS} | of! generator | everywhere) {{count=1000}}",
            f"(rank | sort) {_ELEMENTS} by {words}",
            *([words] if name != "load" else []),
        ]
    loaded = "[heavily | highly] (loaded | congested | stressed) {quantity=loading}"
    return [
        *phrasings,
        f"[{{count}}] line {_ORDER} {loaded} | {_ORDER} {loaded} (line | element)",
        "[top] [{count}] (busiest | heaviest) [loaded] line {quantity=loading}",
        f"how {loaded} <branch>",
        "(line | transformer | anything) [loaded] (above | over | > | more than) {above} %"
        " [loading | loaded | rating] {quantity=loading}",
        "[any] (overloads | overloaded [line | transformer | element] | (line | transformer"
        " | anything) (overloaded | (over | above | exceed) (limit | rating))"
        " | thermal violation) {above=100.1} {quantity=loading}",
        f"[any] bus {_THRESHOLD} pu {{quantity=voltage}}",
        "[{count}] ((most expensive | dearest) bus | (power | energy"
        " | bus) most expensive) {quantity=price}",
        "[{count}] (cheapest bus | (power | energy | bus) cheapest) {quantity=price}"
        " {order=lowest}",
        f"[power | mw] <generator> {_GIVES} {{quantity=output}}",
        "(<generator> (pg | mw) | (pg | mw) <generator>) {quantity=output}",
        f"(mvar | vars | reactive power) <generator> ({_GIVES}"
        f" | absorb) {{quantity=reactive_output}}",
        f"(who | [each | every | all] (units | generators)) {_GIVES} {{quantity=output}}",
        "[power | mw] (flowing | flows | going) [through | across | over] <branch> {quantity=flow}",
        "[power | mw] (<branch> | (every | each | all) line {count=1000}) carry"
        " {quantity=flow} | <branch> overloaded {quantity=loading}",
        "voltage <bus> sit {quantity=voltage}",
        "(one more | extra | another) (mw | mwh) cost <bus> {quantity=price}",
        "[bus] (worst | weakest) [bus] voltage {quantity=voltage}",
        "(mw | power | mva) <branch> {quantity=flow} | how close <branch> to (limit"
        " | rating) {quantity=loading}",
        "line (near | close to | closest to) (limit | rating) {quantity=loading}",
        "[power | mw] <bus> (draw | consume) {quantity=load}",
        "([thermal] (rating | limit | capacity) <branch> | <branch> (rating | limit"
        " | capacity)) {quantity=loading}",
        "((pmax | pmin | capacity) <generator> | <generator> (pmax | pmin | capacity))"
        " {quantity=output}",
        "(line congested | congested line) {quantity=loading} {order=highest}",
        f"(generator | unit) {_GIVES} {_ORDER} {{quantity=output}}",
        "(all | list! | show!) ((generator | unit) {quantity=output}"
        " | line {quantity=flow} | bus {quantity=voltage}) {count=1000}",
        "bus (above {above} | below {below} | under {below}) {quantity=voltage}",
        f"how (high | low) voltage {_BUSES} {{quantity=voltage}}"
        " | <generator> doing {quantity=output}",
    ]


@capability(
    "opf",
    phrasings=_phrasings(),
    options=["top {count}", "everywhere", "in! (pu | per unit)", "(in! | from) solution"],
    examples=[
        "Which five lines are most loaded?",
        "What is the voltage at bus 12?",
        "Show the three highest prices",
        "What is the flow on line 1-2?",
    ],
)
def look_up_quantity(
    context: Context,
    quantity: Annotated[
        QuantityName, Field(description="A bus has a load; a line or transformer has a loading.")
    ],
    buses: Annotated[list[BusNumber] | None, Field(description="Only these buses.")] = None,
    bus: Annotated[BusNumber | None, Field(description="Only this bus, or what is at it.")] = None,
    unit: Unit = None,
    from_bus: Annotated[BusNumber | None, Field(description="With to_bus: one branch.")] = None,
    to_bus: BusNumber | None = None,
    circuit: Circuit = None,
    order: Annotated[
        Literal["highest", "lowest"] | None,
        Field(description="Default: the lowest voltages, and the highest of the rest."),
    ] = None,
    above: float | None = None,
    below: float | None = None,
    count: Annotated[int, Field(ge=1, le=1000)] = 10,
    case: GridCase = None,
) -> LookUp:
    """Give a voltage, price, load, flow, loss or output at an element, or the highest or lowest.

    It reads the network's latest solution, and solves only if there is no fresh one.
    """
    network = grid_case(context, case)
    asked = _QUANTITIES[quantity]
    numbers = [*(buses or []), *([] if bus is None else [bus])]
    names = _named(network, asked.table, numbers, unit, (from_bus, to_bus), circuit)
    state = _latest_solution(context, network, quantity)
    table: Table[Any] = getattr(state, asked.table)
    if names is not None:
        key = table[next(iter(asked.headers))]
        if not state.has_no_solution and (dead := [n for n in names if n not in key]):
            name = f"Bus {dead[0]}" if asked.table == "buses" else f"The {dead[0]}"
            raise InputError(f"{name} is out of service or cut off, so it has no {quantity}.")
        table = table.take(np.isin(key, names))
    unrated = quantity == "loading" and np.isnan(table["loading_percent"].astype(float)).all()
    if unrated and not state.has_no_solution:
        context.notices.append("There is no rating to load against, so this gives the flow.")
        quantity, asked, above, below = "flow", _QUANTITIES["flow"], None, None
    order = order or ("lowest" if quantity == "voltage" and above is None else "highest")
    values = table[asked.column].astype(float)
    tests: dict[Literal[">", "<"], float | None] = {">": above, "<": below}
    where = [Condition(column="size", test=t, value=v) for t, v in tests.items() if v is not None]
    sizes: Table[Any] = Table(size=np.abs(values) if quantity == "flow" else values)
    rows = select_rows(sizes, where, "size", order == "highest")
    whole = names is None and not where and asked.total
    found = LookUp(
        status=state.status,
        case_name=state.case_name,
        edition=state.edition,
        analysis=_analysis(state),
        source_result_id=state.result_id,
        quantity=quantity,
        order=order if names is None else "as named",
        total_mw=getattr(state, whole) if whole else None,
        match_count=len(rows),
        rows=Table(**{name: table[name] for name in asked.headers}).take(rows[:count]),
    )
    return context.store(found, drawn_from=state)


def _named(
    network: Network,
    table: str,
    buses: list[int],
    unit: str | None,
    pair: tuple[int | None, int | None],
    circuit: str | None,
) -> list[Any] | None:
    """The rows that the arguments name, by the table's first column; None for all."""
    positions = [naming.find_bus(network, number) for number in buses]
    if pair != (None, None):
        if table != "branches" or pair[0] is None or pair[1] is None:
            raise InputError("from_bus and to_bus go together, and with loading, flow or losses.")
        if buses:
            raise InputError("Name one branch by from_bus and to_bus, or those at a bus, not both.")
        rows = naming.find_branches(network, pair[0], pair[1], circuit)
        live = [row for row in rows if network.branches.in_service[row]]
        return list(naming.branch_names(network)[live or rows])
    if not buses or table == "buses":
        return buses or None
    if table == "branches":
        branches = network.branches
        here = np.isin(branches.from_bus, positions) | np.isin(branches.to_bus, positions)
        return list(naming.branch_names(network)[here & branches.in_service])
    units = network.generators
    here = np.isin(units.bus, positions) & units.in_service
    if unit is not None or not here.any():
        return [naming.generator_names(network)[naming.find_generator(network, buses[0], unit)]]
    return list(naming.generator_names(network)[here])
