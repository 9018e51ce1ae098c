"""The two-port admittances of the branches, from which the solvers build their equations."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Complexes
from tieline.grid.network import Branches


class TwoPorts(NamedTuple):
    """I_from = ff·V_from + ft·V_to and I_to = tf·V_from + tt·V_to, in per unit."""

    ff: Complexes
    ft: Complexes
    tf: Complexes
    tt: Complexes


def two_ports(branches: Branches) -> TwoPorts:
    # A branch that is out of service may have no impedance.
    series = 1 / np.where(branches.in_service, branches.r_pu + 1j * branches.x_pu, 1)
    tap = branches.ratio * np.exp(1j * branches.shift_rad)
    own = series + 0.5j * branches.b_pu
    return TwoPorts(
        ff=own / branches.ratio**2 + branches.g_from_pu + 1j * branches.b_from_pu,
        ft=-series / np.conj(tap),
        tf=-series / tap,
        tt=own + branches.g_to_pu + 1j * branches.b_to_pu,
    )
