"""The network after an outage, with the criteria as the limits of an optimal power flow."""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.flow.units import list_units
from tieline.grid.network import Network
from tieline.grid.security.violations import Limits
from tieline.grid.topology import Topology


def within(network: Network, topology: Topology, limits: Limits, bars: Floats) -> Network:
    """`bars` has a value for each of the `limits`. Angles are no criterion, and are left free."""
    loading, low_pu, high_pu = limits.thresholds(bars - limits.sign * limits.tolerance)
    free, generators = np.full(len(network.branches), np.inf), network.generators
    if not limits.criteria.q_limits:
        room_pu = np.where(list_units(network, topology).regulates[: len(generators)], np.inf, 0)
        generators = replace(
            generators,
            q_min_pu=generators.q_min_pu - room_pu,
            q_max_pu=generators.q_max_pu + room_pu,
        )
    return replace(
        network,
        buses=replace(network.buses, vm_min_pu=low_pu, vm_max_pu=np.maximum(high_pu, low_pu)),
        generators=generators,
        branches=replace(
            network.branches,
            rate_a_pu=loading * limits.rating_pu,
            angle_min_rad=-free,
            angle_max_rad=free,
        ),
    )
