"""Reactive limits: an outer loop that changes what buses do between Newton steps."""

from tieline.grid.flow.lanes import Lanes, compiled
from tieline.grid.flow.model import NO_RANGE_PU, Records
from tieline.numerics import simd
from tieline.numerics.lane_lu import LANES, load_pair

# A station that keeps switching has no state that obeys the rule, and stays at its limit.
_MOST_EARLY_RELEASES = 2
_MOST_RELEASES = 5


@compiled
def switch_at_limits(
    stations: Records, lanes: Lanes, near_bits: int, settled_bits: int, tolerance_pu: float
) -> int:
    """Switch stations in the lanes that are near a solution. Returns the bits of those changed.

    A station past a limit gives up its voltage. It takes it back when the voltage crosses the set
    point, upwards from the maximum or downwards from the minimum.
    """
    changed = 0
    for index in range(1, len(stations)):
        station = stations[index]
        role = lanes.roles[station.bus]
        least, most = load_pair(lanes.q_range, index)
        free = near_bits & ~role.fixed & simd.to_bits(most - least > NO_RANGE_PU)
        q = load_pair(lanes.produced, index)[1]
        over = free & role.holds & simd.to_bits(q > most + 2 * tolerance_pu)
        under = free & role.holds & simd.to_bits(q < least - 2 * tolerance_pu)
        back = free & ~role.holds
        if back:
            real, imag = load_pair(lanes.voltage, station.bus + 0)
            rise = real * real + imag * imag - station.vm_set * station.vm_set
            crossed = simd.select(simd.from_bits(role.at_max, LANES), rise, -rise)
            back &= simd.to_bits(crossed > 0.2 * tolerance_pu)
        if back:
            for lane in range(LANES):
                allowed = _MOST_RELEASES if settled_bits >> lane & 1 else _MOST_EARLY_RELEASES
                if lanes.releases[lane, index] >= allowed:
                    back &= ~(1 << lane)
                lanes.releases[lane, index] += back >> lane & 1
        role.holds = role.holds & ~(over | under) | back
        role.at_max = role.at_max & ~under | over
        changed |= over | under | back
    return changed
