"""One step of Newton's method on the power balance, in every lane.

With I = Y·V, the power leaving bus i is Sᵢ = Vᵢ·conj(Iᵢ). Its linearisation, conjugated and divided
by conj(Vᵢ), is

    Σⱼ Yᵢⱼ·dVⱼ + (Iᵢ / conj Vᵢ)·conj(dVᵢ) = conj(ΔSᵢ / Vᵢ)

so off the diagonal the Jacobian is the admittance matrix itself, the same for all lanes. The step
is applied in polar form, dV/V = d|V|/|V| + j·dθ, which makes this the usual polar iteration.
Voltages and mismatches are float64; the factors may be float32, which only slows convergence.
"""

from typing import Any

from tieline.grid.flow.lanes import Lanes, compiled
from tieline.grid.flow.model import Grid, Records
from tieline.numerics import lane_lu, simd
from tieline.numerics.lane_lu import (
    LANES,
    Block,
    Factors,
    Pair,
    SharedMatrix,
    inlined,
    load_pair,
    signed,
    store_pair,
)
from tieline.numerics.simd import Vector


@inlined
def plus_product(total: Pair, factor: complex, pair: Pair) -> Pair:
    """total + factor·pair, in complex numbers."""
    return (
        total[0] + factor.real * pair[0] - factor.imag * pair[1],
        total[1] + factor.real * pair[1] + factor.imag * pair[0],
    )


@inlined
def _current(bus: Any, ends: Records, lanes: Lanes, voltage: Pair) -> tuple[Pair, bool]:
    """The current leaving a bus, and whether one of its branches is open in any lane."""
    zero = simd.broadcast(0.0, LANES)
    real, imag = plus_product((zero, zero), bus.own, voltage)
    any_opened = 0
    for index in range(signed(bus.first_end), bus.last_end):
        end = ends[index]
        x, y = plus_product((real, imag), end.mutual, load_pair(lanes.voltage, signed(end.far)))
        bits = lanes.opened[end.branch]
        if bits:
            real, imag = plus_product((real, imag), -end.own, voltage)
            opened = simd.from_bits(bits, LANES)
            x, y = simd.select(opened, real, x), simd.select(opened, imag, y)
            any_opened |= bits
        real, imag = x, y
    return (real, imag), any_opened != 0


@inlined
def _mismatch(bus: Any, role: Any, lanes: Lanes, voltage: Pair, current: Pair) -> Pair:
    """Scheduled less actual P and Q; zero for the balances that a bus's role leaves free."""
    kept = simd.load(lanes.load_kept, bus.island, LANES)
    p = voltage[0] * current[0] + voltage[1] * current[1] + kept * bus.load.real
    q = voltage[1] * current[0] - voltage[0] * current[1] + kept * bus.load.imag
    station = signed(bus.station)
    if station:
        store_pair(lanes.produced, station, (p, q))
        least, most = load_pair(lanes.q_range, station)
        p -= simd.load(lanes.p_scheduled, station, LANES)
        q -= simd.select(simd.from_bits(role.at_max, LANES), most, least)
    return (
        simd.select(simd.from_bits(role.fixed, LANES), 0.0, -p),
        simd.select(simd.from_bits(role.fixed | role.holds, LANES), 0.0, -q),
    )


@inlined
def _off_set_point(station: Any, role: Any, voltage: Pair) -> Vector:
    """(set² − |V|²)/2 in the lanes where the bus holds its voltage."""
    gap = station.vm_set * station.vm_set - voltage[0] * voltage[0] - voltage[1] * voltage[1]
    return simd.select(simd.from_bits(role.holds, LANES), 0.5 * gap, 0.0)


@compiled
def largest_mismatch(grid: Grid, lanes: Lanes) -> Vector:
    """In each lane, the worst error in a balance or a set point; NaN if there is one."""
    largest = total = simd.broadcast(0.0, LANES)
    for index in range(len(grid.buses)):
        bus, role, voltage = grid.buses[index], lanes.roles[index], load_pair(lanes.voltage, index)
        p, q = _mismatch(bus, role, lanes, voltage, _current(bus, grid.ends, lanes, voltage)[0])
        if role.holds:
            q += _off_set_point(grid.stations[bus.station], role, voltage)
        largest = simd.maximum(largest, simd.maximum(abs(p), abs(q)))
        total += p
    return largest + 0.0 * total


@inlined
def _narrow(pair: Pair, factors: Factors) -> Pair:
    return simd.convert(pair[0], factors.row), simd.convert(pair[1], factors.row)


@inlined
def _remove_open_branches(
    grid: Grid, matrix: SharedMatrix, lanes: Lanes, factors: Factors, row: int
) -> Pair:
    """Take them out of a bus's row. Returns what is left of its own admittance."""
    lane_lu.patch_row(matrix, factors, row)
    bus = grid.buses[row]
    own = simd.broadcast(bus.own.real, LANES), simd.broadcast(bus.own.imag, LANES)
    for index in range(signed(bus.first_end), bus.last_end):
        end = grid.ends[index]
        opened = simd.from_bits(lanes.opened[end.branch], LANES)
        less = simd.select(opened, -1.0, simd.broadcast(0.0, LANES))
        own = own[0] + less * end.own.real, own[1] + less * end.own.imag
        g, b = _narrow((less * end.mutual.real, less * end.mutual.imag), factors)
        lane_lu.add_block(matrix, factors, row, signed(end.far), (g, -b, b, g))
    return own


@inlined
def _restricted_inverse(block: Block, role: Any, voltage: Pair) -> Block:
    """The inverse of a diagonal block D, within the moves that the bus's role allows.

    A bus that holds its voltage moves along t = jV and keeps the balance along n = V, which gives
    t·nᵀ / (nᵀ·D·t). A fixed bus does not move.
    """
    a, b, c, d = block
    determinant, adjugate = a * d - b * c, (d, -b, -c, a)
    if role.holds:
        holds, (x, y) = simd.from_bits(role.holds, LANES), voltage
        determinant = simd.select(holds, x * (b * x - a * y) + y * (d * x - c * y), determinant)
        adjugate = (
            simd.select(holds, -y * x, d),
            simd.select(holds, -y * y, -b),
            simd.select(holds, x * x, -c),
            simd.select(holds, x * y, a),
        )
    scale = simd.select(simd.from_bits(role.fixed, LANES), 0.0, 1.0 / determinant)
    return scale * adjugate[0], scale * adjugate[1], scale * adjugate[2], scale * adjugate[3]


@inlined
def _move(lanes: Lanes, factors: Factors, share: Vector, busy_bits: int) -> None:
    """V ← V·(1 + m)·(1 + jt/2)/(1 − jt/2) for m + jt = share·dV/V: a turn without trigonometry."""
    busy = simd.from_bits(busy_bits, LANES)
    for index in range(len(lanes.roles)):
        real, imag = load_pair(lanes.voltage, index)
        x, y = _narrow((real, imag), factors)
        dx, dy = load_pair(factors.solution, index)
        scale = share / (x * x + y * y)
        m, t = (dx * x + dy * y) * scale, (dy * x - dx * y) * scale
        turn = (1.0 + m) * t / (1.0 + 0.25 * t * t)
        along = simd.convert(simd.select(busy, m - 0.5 * t * turn, 0.0), real)
        across = simd.convert(simd.select(busy, turn, 0.0), real)
        moved = real + along * real - across * imag, imag + along * imag + across * real
        store_pair(lanes.voltage, index, moved)


@compiled
def newton_step(
    grid: Grid, matrix: SharedMatrix, lanes: Lanes, factors: Factors, longest: float, busy: int
) -> None:
    """Move the busy lanes, each by a step that is shortened to at most `longest` per unit."""
    for index in range(len(grid.buses)):
        bus, role, voltage = grid.buses[index], lanes.roles[index], load_pair(lanes.voltage, index)
        current, patched = _current(bus, grid.ends, lanes, voltage)
        p, q = _narrow(_mismatch(bus, role, lanes, voltage, current), factors)

        own = simd.broadcast(bus.own.real, LANES), simd.broadcast(bus.own.imag, LANES)
        if patched:
            own = _remove_open_branches(grid, matrix, lanes, factors, index)
        (g, b), (x, y) = _narrow(own, factors), _narrow(voltage, factors)
        i, j = _narrow(current, factors)
        per_square = 1.0 / (x * x + y * y)
        u, w = x * per_square, y * per_square  # 1 / conj V
        e, f = i * u - j * w, i * w + j * u
        rest, right = lane_lu.eliminate_row(
            matrix, factors, index, (p * u + q * w, p * w - q * u), patched
        )
        diagonal = rest[0] + g + e, rest[1] - b + f, rest[2] + b + f, rest[3] + g - e

        inverse = _restricted_inverse(diagonal, role, (x, y))
        zero = simd.convert(simd.broadcast(0.0, LANES), x)
        known = zero, zero
        if role.holds:
            gap = simd.convert(_off_set_point(grid.stations[bus.station], role, voltage), x)
            known = gap * u, gap * w
            right = lane_lu.less_product(right, diagonal, known)
        own_move = lane_lu.less_product(known, inverse, (-right[0], -right[1]))
        lane_lu.close_row(matrix, factors, index, inverse, own_move, patched)
    share = simd.minimum(longest / lane_lu.back_substitute(matrix, factors), 1.0)
    _move(lanes, factors, share, busy)
