"""Candidates for reinforcement: what the outages stress, and whether it also costs money."""

from typing import Any

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingencies import latest_sweep
from tieline.capabilities.grid.contingency_result import SHOWN, OutageStudy
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.opf_solution import ACOPFSolution
from tieline.capabilities.grid.outage_tables import OutageRow
from tieline.capabilities.grid.selection import GRID, GridCase
from tieline.capabilities.grid.violation_tables import monitored_names
from tieline.capabilities.registry import capability
from tieline.common.arrays import Floats, Ints
from tieline.common.table import Nested, Record, Table
from tieline.grid.network import Network
from tieline.grid.security.victims import Victims, corridors, tally_victims
from tieline.report.summary import Summary

_MOST_COSTLY_SHOWN = 3
_VIOLATION_OF = {"rating": "overload", "voltage_max": "high_voltage", "voltage_min": "low_voltage"}


class VictimRow(Record):
    name: str = Field(description="Of a corridor, the circuit that is hit hardest.")
    outages: int = Field(description="How many outages violate its limit more than marginally.")
    marginal_outages: int
    points: float = Field(description="The severity of all its violations together.")
    worst_outage: str
    worth_per_hour: float | None = Field(
        description="If its limit binds in the optimal power flow: what 1 MVA or 0.01 pu"
        " more saves."
    )


class CorridorRow(VictimRow):
    from_bus: int
    to_bus: int
    circuit: str
    before_percent: float
    worst_loading_percent: float
    rating_mva: float
    worst_flow_mva: float
    price_gap_per_mwh: float | None = Field(description="Between the prices at its two ends.")


class WeakBusRow(VictimRow):
    bus: int
    worst_voltage_pu: float | None
    worst_step_pu: float | None
    limit_pu: float
    price_per_mwh: float | None


class ExposedRow(Record):
    name: str
    status: str
    lost_load_mw: float


class CriticalElements(OutageStudy):
    sweep_result_id: str
    opf_result_id: str | None = Field(description="Where the prices are from.")
    outage_count: int
    corridors: Table[CorridorRow] = Field(description="Parallel circuits count as one.")
    buses: Table[WeakBusRow]
    exposed: Table[ExposedRow] = Field(description="Outages that diverge or lose load.")

    def summarize(self, say: Summary) -> None:
        say.finding(self._verdict())
        self.say_if_unrated(say)
        shared = {"worst_outage": "Worst outage"}
        say.table(
            "corridors",
            {
                "name": "Corridor",
                "outages": "Outages",
                "before_percent": "Now",
                "worst_loading_percent": "Worst",
            }
            | shared,
            _firm(self.corridors),
        )
        step = np.isfinite(self.buses["worst_step_pu"][:SHOWN]).any()
        levels = {"worst_voltage_pu": "Worst"} | ({"worst_step_pu": "Step"} if step else {})
        say.table(
            "buses",
            {"name": "Bus", "outages": "Outages"} | levels | {"limit_pu": "Limit"} | shared,
            _firm(self.buses),
        )
        self._say_money(say)
        self._say_exposed(say)
        if len(self.corridors) or len(self.buses):
            say.note(
                "Ranked by the summed severity of their violations in sweep {sweep_result_id}."
            )
        self.say_assumptions(say)

    def _verdict(self) -> str:
        firm = {
            name: getattr(self, name)
            for name in ("corridors", "buses")
            if _firm(getattr(self, name))
        }
        if not firm:
            return (
                "No outage of {case_name} takes a branch or bus more than marginally past a limit."
            )
        name = max(firm, key=lambda name: firm[name]["points"][0])
        harm = "overloaded" if name == "corridors" else "past a voltage limit"
        return (
            f"The first candidate for reinforcement in {{case_name}} is {{{name}[0].name}}, "
            f"{harm} in {{{name}[0].outages}} of {{outage_count}} outages."
        )

    def _say_money(self, say: Summary) -> None:
        if not (_firm(self.corridors) or _firm(self.buses)):
            return
        if not self.opf_result_id:
            say.text("There is no optimal power flow of this network, so nothing is said of cost.")
            return
        costly = [
            (-table["worth_per_hour"][row], name, int(row))
            for name, table in (("corridors", self.corridors), ("buses", self.buses))
            for row in np.flatnonzero((table["worth_per_hour"] > 0) & (table["outages"] > 0))
        ]
        if not costly:
            say.text(
                "No weak spot binds in the optimal power flow: reinforcing buys security only."
            )
            return
        say.text("Weak spots that also cost money, as they bind in the optimal power flow:")
        for _, name, row in sorted(costly)[:_MOST_COSTLY_SHOWN]:
            count = "{outages} outage" + "s" * (getattr(self, name).cell(row, "outages") > 1)
            say.at(name, row).item(
                f"{{name}} ({count}): "
                + (
                    "each MVA more saves {worth_per_hour}; prices differ by"
                    " {price_gap_per_mwh} across it."
                    if name == "corridors"
                    else "a hundredth of a pu more room saves {worth_per_hour}."
                )
            )

    def _say_exposed(self, say: Summary) -> None:
        status = self.exposed["status"]
        for chosen, lead, words in (
            (status == "diverged", "No solution was found without", "{name}"),
            (status != "diverged", "Load is lost with", "{name} ({lost_load_mw})"),
        ):
            if rows := np.flatnonzero(chosen).tolist():
                listed = ", ".join(say.at("exposed", row).fill(words) for row in rows[:SHOWN])
                more = ", and others" * (len(rows) > SHOWN)
                say.text(
                    f"{lead} {{listed}}{more}. A higher rating does not help there.", listed=listed
                )


def _firm(table: Table[Any]) -> int:
    return min(SHOWN, int(np.count_nonzero(table["outages"])))


@capability(
    "contingency",
    phrasings=[
        "[identify | rank | name] [top] (<worst> | weak | weakest | vulnerable | most"
        " (vulnerable | stressed))"
        " (element | component | corridor | line | transformer | bus | spot | point |"
        " equipment | asset | link)"
        " [(for! | to | that need | need | needing) (reinforcement | reinforce | upgrade |"
        " reinforcing)]",
        "[identify | rank] (reinforcement | upgrade) (candidate | need | priority)",
        "[identify | rank] (victim | bottleneck | candidate for! (reinforcement | upgrade))",
        "[element | line | corridor | bus] (should [we | i] | to | need [to]) (reinforce |"
        " reinforced"
        " | reinforcement | reinforcing | upgrade | upgraded | strengthen) [first]",
        "weak (spot | point) cost money",
        "(recommend | suggest | propose) (reinforcement | upgrade) | (should | to) invest"
        " | weakness | most vulnerable",
        "(line | element | corridor | bus) ((overloaded | violate | stressed) most (often"
        " | frequently) | weakest | most (vulnerable | critical))",
        "(new line | reinforcement | upgrade) help most",
        "(part | area | spot) (weakest | weak | most vulnerable) | [suggest"
        " | recommend] where! to add capacity",
        "(recommend | suggest | propose) [element | line | corridor] to (reinforce | upgrade)",
        "(element | line | corridor) would (you | i | we) (reinforce | upgrade)"
        " | where! should (i | we) add capacity",
        "(line | element | corridor | bus) (keep | repeatedly | often | always)"
        " (overloaded | overload | violate) [(across | under | in!) [all] <outages>]",
    ],
    examples=["Identify critical elements for reinforcement", "Where are the weak spots?"],
)
def identify_critical_elements(context: Context, case: GridCase = None) -> CriticalElements:
    """Rank the corridors and buses that many outages stress: the candidates for reinforcement.

    Relates them to the optimal power flow's binding limits and prices. Uses the last sweep of the
    network, and runs one if none is fresh.
    """
    last = latest_sweep(context, case)
    network = context.current(GRID)
    optimum = optimal_flow(context, network) if network.active_costs else None
    optimum = optimum if optimum and optimum.solved else None
    outages = last.outages
    exposed = outages.take((outages["status"] == "diverged") | (outages["lost_load_points"] > 0))
    exposed = exposed.take(np.argsort(-exposed["lost_load_mw"], kind="stable"))
    stress = _Stress(network, outages, optimum)
    result = CriticalElements(
        **last.study_fields(),
        sweep_result_id=last.result_id,
        opf_result_id=optimum.result_id if optimum else None,
        outage_count=len(outages),
        corridors=stress.corridors(last.criteria.ratings_pu(network)),
        buses=stress.buses(),
        exposed=Table(**{name: exposed[name] for name in ExposedRow.model_fields}),
    )
    return context.store(result, drawn_from=last)


class _Stress:
    """A sweep's violations and the optimum's prices, by the position of each branch and bus."""

    def __init__(self, network: Network, outages: Table[OutageRow], optimum: ACOPFSolution | None):
        nested = outages.columns["violations"]
        assert isinstance(nested, Nested) and isinstance(nested.items, Table)
        self.network, self.violations, self.outage_names = network, nested.items, outages["name"]
        self.outage = np.repeat(np.arange(len(outages)), nested.counts)
        place = {name: position for position, name in enumerate(monitored_names(network))}

        def positions(names: Any) -> Ints:
            return np.fromiter(map(place.__getitem__, names), np.int64, len(names))

        self.element = positions(self.violations["name"])
        self.worth = np.zeros(len(network.branches) + len(network.buses))
        self.price = np.full(len(network.buses), np.nan)
        self.bound_as = np.full(len(self.worth), None)  # the violation that the binding limit is of
        if optimum:
            binding, numbers = optimum.binding_limits, network.buses.number
            binding = binding.take(np.isin(binding["limit"], list(_VIOLATION_OF)))
            bound = positions(binding["name"])
            self.worth[bound] = binding["worth_per_hour"]
            self.bound_as[bound] = [_VIOLATION_OF[limit] for limit in binding["limit"]]
            self.price[np.isin(numbers, optimum.buses["bus"])] = optimum.buses["price_per_mwh"]

    def _tally(self, chosen: Any, victim_of: Ints) -> tuple[Table[Any], Ints, dict[str, Any]]:
        """Each victim's worst violation and its element, and the columns of `VictimRow`."""
        rows = np.flatnonzero(chosen)
        found: Victims = tally_victims(
            victim_of[self.element[rows]],
            self.outage[rows],
            self.violations["points"][rows],
            self.violations["marginal"][rows],
        )
        worst = self.violations.take(rows[found.worst])
        worth = np.bincount(victim_of, self.worth[: len(victim_of)])[found.victim]
        columns = {
            "name": worst["name"],
            "outages": found.outages,
            "marginal_outages": found.marginal_outages,
            "points": found.points,
            "worst_outage": self.outage_names[self.outage[rows[found.worst]]],
            "worth_per_hour": np.where(worth > 0, worth, np.nan),
        }
        return worst, self.element[rows[found.worst]], columns

    def corridors(self, rating_pu: Floats) -> Table[CorridorRow]:
        network, branches = self.network, self.network.branches
        worst, branch, columns = self._tally(self.element < len(branches), corridors(network))
        start, end = branches.from_bus[branch], branches.to_bus[branch]
        rating_mva = rating_pu[branch] * network.base_mva
        return Table(
            **columns,
            from_bus=network.buses.number[start],
            to_bus=network.buses.number[end],
            circuit=branches.circuit[branch],
            before_percent=worst["before_percent"],
            worst_loading_percent=worst["loading_percent"],
            rating_mva=rating_mva,
            worst_flow_mva=rating_mva * worst["loading_percent"] / 100,
            price_gap_per_mwh=np.abs(self.price[start] - self.price[end]),
        )

    def buses(self) -> Table[WeakBusRow]:
        first = len(self.network.branches)
        worst, element, columns = self._tally(self.element >= first, np.arange(len(self.worth)))
        columns["worth_per_hour"][self.bound_as[element] != worst["kind"]] = np.nan
        return Table(
            **columns,
            bus=self.network.buses.number[element - first],
            worst_voltage_pu=worst["voltage_pu"],
            worst_step_pu=worst["step_pu"],
            limit_pu=worst["limit_pu"],
            price_per_mwh=self.price[element - first],
        )
