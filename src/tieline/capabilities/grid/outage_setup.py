"""What a study of outages starts from: a solved base case, and outages that a request names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingency_result import Base, no_base_reason
from tieline.capabilities.grid.flow_tables import GridState, stored_point
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.power_flow import PowerFlowResult, power_flow
from tieline.capabilities.grid.selection import BusNumber, Circuit, Unit
from tieline.common.errors import InputError
from tieline.grid.flow.solution import PowerFlow, at_set_points_of
from tieline.grid.naming import find_branches, find_generator
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import (
    Group,
    Outages,
    element_names,
    grouped_outages,
    three_winding,
)
from tieline.grid.topology import find_topology

BaseArgument = Annotated[
    Base | None,
    Field(
        description="Start from the optimal power flow (the default, given costs), the file,"
        " or the secure dispatch."
    ),
]
CriteriaArgument = Annotated[
    Criteria | None, Field(description="Only what differs from the default.")
]

LIMIT_OPTIONS = [
    "<no_q_limits> {criteria.q_limits=false}",
    "<with_q_limits> {criteria.q_limits=true}",
    "[with | using | use | against] (rating | rate) (a! {criteria.rating=a} | {criteria.rating})",
    "[with | using | use | against] (normal {criteria.rating=a}"
    " | emergency {criteria.rating=b}) (rating | limit)",
    "[with | using | and] [emergency] voltage [band | limit | range] [between | from]"
    " {criteria.min_voltage_pu} (and | to | -) {criteria.max_voltage_pu}",
    "[with | using | and] minimum voltage {criteria.min_voltage_pu}",
    "[with | using | and] maximum voltage {criteria.max_voltage_pu}",
    "[with | using | and] [maximum] voltage (step | deviation | change) [limit]"
    " {criteria.max_voltage_step_pu}",
    "[with | using | and] ([maximum] loading [limit | threshold] | overload (limit | threshold))"
    " {criteria.max_loading_percent}",
    "(with | using) (slack | reference) [bus] (balance | balancing) {criteria.balance=slack}",
    "[with | using | use | against] {criteria.rating} rating",
    "[with | using | use] distributed slack {criteria.balance=generators}",
    "([with | using] single slack | [let] (slack | swing | reference) [bus] (pick up"
    " | take | cover | make up) [lost] (mw | power | difference | imbalance))"
    " {criteria.balance=slack}",
    "[with | using | and] {criteria.max_loading_percent} (overload | loading) (limit | threshold)",
]
CRITERIA_OPTIONS = [
    *LIMIT_OPTIONS,
    "(from | on! | of! | using | starting from) <secured> (dispatch | opf) {base=secure}",
    "(from | with | using | starting from | at!) ((file | file's) [own] [setpoint"
    " | dispatch] | setpoint) [(rather than | instead | not) <opf>] {base=file}",
    "(from | using | starting from) <opf> [solution | dispatch] {base=opf}",
    "(from | with | using | at!) (setpoint | dispatch) (in! | of! | from) file {base=file}",
]


@dataclass(frozen=True)
class BaseCase:
    """A stored solution of a network, under the criteria that its outages will be judged by."""

    edited: Network
    kind: Base
    state: GridState
    criteria: Criteria

    def require_solution(self) -> None:
        if self.state.status != "solved":
            raise InputError(
                f"No outage can be studied: {no_base_reason(self.edited.name, self.kind)}"
            )

    @cached_property
    def solved(self) -> tuple[Network, PowerFlow]:
        """The network at the base case's set points, and its flow, as the sweep takes them."""
        state, numbers = self.state, self.edited.buses.number
        self.require_solution()
        point, at_limit = stored_point(self.edited, state), np.zeros(len(numbers), np.int64)
        flow = PowerFlow(point, at_limit, state.max_mismatch_pu, (), 0.0)
        if not isinstance(state, PowerFlowResult):
            return at_set_points_of(self.edited, point), flow
        at_limit[np.isin(numbers, state.buses_at_q_max)] = 1
        at_limit[np.isin(numbers, state.buses_at_q_min)] = -1
        return self.edited, flow

    @property
    def options(self) -> dict[str, Any]:
        """Its part of a cache key."""
        return {"base_result_id": self.state.result_id, "criteria": self.criteria}

    @property
    def fields(self) -> dict[str, Any]:
        """The fields of `OutageStudy`."""
        return self.options | {
            "case_name": self.edited.name,
            "edition": self.edited.edition,
            "base": self.kind,
            "has_ratings": np.isfinite(self.criteria.ratings_pu(self.edited)).any(),
            "case_notes": list(self.edited.notes),
        }


def base_case(
    context: Context, network: Network, base: Base | None, criteria: Criteria | None
) -> BaseCase:
    """The stored solution if it is fresh, else a new one."""
    criteria = criteria or Criteria()
    if base == "secure":
        # That module's arguments are declared here, so it cannot be imported first.
        from tieline.capabilities.grid.secure_dispatch import latest_secure_dispatch

        return BaseCase(network, base, *latest_secure_dispatch(context, network, criteria))
    if (base or ("opf" if network.active_costs else "file")) == "opf":
        return BaseCase(network, "opf", optimal_flow(context, network), criteria)
    return BaseCase(
        network, "file", power_flow(context, network, False, criteria.q_limits), criteria
    )


class Element(BaseModel):
    """A branch by its two buses, or a generator by its bus."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    from_bus: BusNumber | None = None
    to_bus: BusNumber | None = None
    circuit: Circuit = None
    bus: BusNumber | None = None
    unit: Unit = None


def _between(network: Network, one: int, other: int, circuit: str | None) -> Group:
    """The branch that joins two buses or, failing that, the three-winding transformer."""
    first, *windings = find_branches(network, one, other, circuit)
    if windings and network.branches.in_service[[first, *windings]].any():
        return three_winding(network, network.branches.to_bus[first])
    return None, [first], []


def named_outage(network: Network, elements: list[Element]) -> Outages:
    """One outage of all these elements, each of which must be in service."""
    label, generators = None, []
    branches: list[int] = []
    for element in elements:
        ends, generator = (element.from_bus, element.to_bus), (element.bus, element.unit)
        if ends[0] is not None and ends[1] is not None and generator == (None, None):
            label, found, _ = _between(network, ends[0], ends[1], element.circuit)
            branches += found
        elif (*ends, element.circuit) == (None, None, None) and element.bus is not None:
            generators.append(find_generator(network, element.bus, element.unit))
        else:
            raise InputError(
                "Name a branch by from_bus, to_bus and, if need be, circuit; "
                "or a generator by bus and, if need be, unit."
            )
    outage, topology = (
        grouped_outages(network, [(label if len(elements) == 1 else None, branches, generators)]),
        find_topology(network),
    )
    if (out := ~np.r_[topology.branches, topology.generators][outage.element]).any():
        name = element_names(network)[outage.element[out][0]]
        raise InputError(f"In {network.name}, {name} is not energised. Put it in service first.")
    return outage
