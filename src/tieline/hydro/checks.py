"""What must hold between the parts of a case, whether it was read or edited."""

import numpy as np

from tieline.common.errors import InputError
from tieline.hydro.case import HydroCase


def check_case(case: HydroCase) -> None:
    reservoirs, thermals, links = case.reservoirs, case.thermals, case.links
    for k in np.flatnonzero(reservoirs.initial_gwh > reservoirs.capacity_gwh):
        raise InputError(
            f"reservoir {reservoirs.name[k]}: initial_gwh {reservoirs.initial_gwh[k]:g} is above "
            f"capacity_gwh {reservoirs.capacity_gwh[k]:g}. Lower it."
        )
    for stage, k in np.argwhere(thermals.min_mw > thermals.max_mw):
        raise InputError(
            f"thermal {thermals.name[k]}: min_mw {thermals.min_mw[stage, k]:g} is above max_mw "
            f"{thermals.max_mw[stage, k]:g} in stage {stage + 1}. Lower the one or raise the other."
        )
    for k in np.flatnonzero(links.from_area == links.to_area):
        raise InputError(
            f"link {k + 1} runs from {case.areas.name[links.to_area[k]]} to itself. "
            "Correct its from or to."
        )
    _check_tiers(case)


def _check_tiers(case: HydroCase) -> None:
    has_demand = case.areas.demand_mw.max(axis=0) > 0
    has_demand[case.uncertainty.demand_areas] = True
    shares = np.bincount(case.tiers.area, case.tiers.share, len(has_demand))
    for k in np.flatnonzero(has_demand & (np.abs(shares - 1) > 1e-6)):
        raise InputError(
            f"area {case.areas.name[k]} has demand, but the shares of its deficit tiers sum to "
            f"{shares[k]:.7g}. They must sum to 1, as in deficit = [{{ share = 1.0, "
            "cost_per_mwh = 5000 }]."
        )
