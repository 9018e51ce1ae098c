"""The diagnosis that goes with an outage that diverged."""

import numpy as np
from pydantic import Field

from tieline.common.clock import not_timed
from tieline.common.table import Record
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Outages
from tieline.report.summary import Summary

_MOST_LISTED = 5
_DEEP_SHARE = 0.6  # of the largest fall in voltage
_SAG_PU = 0.03


class Diagnosis(Record):
    """The least shedding found that gives a power flow solution, and the state that it leaves."""

    shed_mw: float | None = Field(None, description="Null where no shedding was found to help.")
    shed_bus_count: int = 0
    shed_at_bus: list[int] = Field([], description="The buses that shed most, largest first.")
    shed_at_bus_mw: list[float] = Field([])
    collapse_at_bus: list[int] = Field([], description="Where the voltage falls most, in order.")
    collapse_voltage_pu: list[float] = Field([])
    collapse_fall_pu: float | None = Field(None, description="At the first of those buses.")
    exhausted_at_bus: list[int] = Field(
        [], description="Generators at their reactive maximum whose voltage sags."
    )


def diagnosis(network: Network, base: PowerFlow, outage: Outages, criteria: Criteria) -> Diagnosis:
    """For a list of one outage, which diverged."""
    with not_timed():
        from tieline.grid.remedies.collapse import diagnose

    found = diagnose(network, base, outage, criteria)
    if found is None or base.point is None:
        return Diagnosis()
    numbers, shed_mw = network.buses.number, found.shed_pu * network.base_mva
    shedding = np.argsort(-shed_mw, kind="stable")[: np.count_nonzero(shed_mw)]
    is_real = (found.vm_pu > 0) & ~network.buses.is_star_point
    fall_pu = np.where(is_real, base.point.vm_pu - found.vm_pu, -np.inf)
    falling = np.argsort(-fall_pu, kind="stable")
    deep = falling[: max(1, min(_MOST_LISTED, (fall_pu > _DEEP_SHARE * fall_pu.max()).sum()))]
    exhausted = falling[((found.at_limit > 0) & (fall_pu > _SAG_PU))[falling]]
    return Diagnosis(
        shed_mw=shed_mw.sum(),
        shed_bus_count=len(shedding),
        shed_at_bus=numbers[shedding[:_MOST_LISTED]].tolist(),
        shed_at_bus_mw=shed_mw[shedding[:_MOST_LISTED]].tolist(),
        collapse_at_bus=numbers[deep].tolist(),
        collapse_voltage_pu=found.vm_pu[deep].tolist(),
        collapse_fall_pu=fall_pu.max(),
        exhausted_at_bus=numbers[exhausted[:_MOST_LISTED]].tolist(),
    )


def diagnosis_words(say: Summary, found: Diagnosis) -> str:
    """Sentences about the record at which `say` stands."""
    if found.shed_mw is None:
        return "No shedding of load was found that gives it a solution."
    text = "A solution exists once {shed_mw} of load is shed"
    if found.shed_bus_count == 1:
        text += " at bus {shed_at_bus}."
    else:
        text += " at {shed_bus_count} buses, most at bus {shed_at_bus[0]} ({shed_at_bus_mw[0]})."
    if (found.collapse_fall_pu or 0) < _SAG_PU:
        return say.fill(f"{text} No voltage sags even then, so the limit is one of angle.")
    text += f" The voltage collapses at {_buses(found.collapse_at_bus)} {{collapse_at_bus}}"
    text += ": even then bus {collapse_at_bus[0]} is at {collapse_voltage_pu[0]}"
    if found.exhausted_at_bus:
        text += f", with no reactive power left at {_buses(found.exhausted_at_bus)}"
        text += " {exhausted_at_bus}"
    return say.fill(text + ".")


def _buses(numbers: list[int]) -> str:
    return "bus" if len(numbers) == 1 else "buses"
