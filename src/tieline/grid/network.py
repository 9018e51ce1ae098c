"""A network as frozen columns in per unit. Readers build one; an edit returns another.

Elements refer to buses by position in `Buses`. Users see only the file's own bus numbers.
A limit that does not exist is infinite.
"""

from dataclasses import dataclass
from enum import IntEnum

from tieline.common.arrays import Bools, Floats, Ints, Texts


class BusKind(IntEnum):
    """What the file says of a bus. `topology` works out what the bus really does."""

    LOAD = 1
    VOLTAGE_CONTROLLED = 2
    REFERENCE = 3
    ISOLATED = 4


@dataclass(frozen=True, eq=False)
class Buses:
    number: Ints
    name: Texts
    kind: Ints
    is_star_point: Bools  # added by a reader for a three-winding transformer
    area: Ints
    zone: Ints
    base_kv: Floats
    p_load_pu: Floats
    q_load_pu: Floats
    g_shunt_pu: Floats  # active power drawn at 1 pu
    b_shunt_pu: Floats  # reactive power injected at 1 pu
    vm_pu: Floats
    va_rad: Floats
    vm_min_pu: Floats
    vm_max_pu: Floats

    def __len__(self) -> int:
        return len(self.number)


@dataclass(frozen=True, eq=False)
class Generators:
    bus: Ints
    unit: Texts
    in_service: Bools
    p_pu: Floats
    q_pu: Floats
    vm_set_pu: Floats
    p_min_pu: Floats
    p_max_pu: Floats
    q_min_pu: Floats
    q_max_pu: Floats

    def __len__(self) -> int:
        return len(self.bus)

    @property
    def is_dispatchable_load(self) -> Bools:
        """A unit that can only consume is a load that bids, at a constant power factor."""
        consumes: Bools = (self.p_min_pu < 0) & (self.p_max_pu == 0)
        return consumes


@dataclass(frozen=True, eq=False)
class Branches:
    """Pi sections behind an ideal transformer of ratio·exp(j·shift) at the from end."""

    from_bus: Ints
    to_bus: Ints
    circuit: Texts
    in_service: Bools
    is_transformer: Bools
    r_pu: Floats
    x_pu: Floats
    b_pu: Floats  # total charging, half at each end of the section
    # Shunts right at the terminals that are switched with the branch: reactors, magnetising.
    g_from_pu: Floats
    b_from_pu: Floats
    g_to_pu: Floats
    b_to_pu: Floats
    ratio: Floats  # 1 for a line
    shift_rad: Floats
    rate_a_pu: Floats
    rate_b_pu: Floats
    rate_c_pu: Floats
    angle_min_rad: Floats  # on the from bus's angle less the to bus's
    angle_max_rad: Floats

    def __len__(self) -> int:
        return len(self.from_bus)


@dataclass(frozen=True, eq=False)
class DcLines:
    """Takes p at the from bus and delivers p − loss_fixed − loss_share·p at the to bus.

    Reactive power is what each terminal injects into its bus.
    """

    from_bus: Ints
    to_bus: Ints
    in_service: Bools
    p_pu: Floats
    p_min_pu: Floats
    p_max_pu: Floats
    loss_fixed_pu: Floats
    loss_share: Floats
    q_from_pu: Floats
    q_to_pu: Floats
    q_from_min_pu: Floats
    q_from_max_pu: Floats
    q_to_min_pu: Floats
    q_to_max_pu: Floats
    vm_from_set_pu: Floats
    vm_to_set_pu: Floats

    def __len__(self) -> int:
        return len(self.from_bus)


@dataclass(frozen=True, eq=False)
class Costs:
    """Cost per hour against power in per unit: a row an element, polynomial or piecewise linear."""

    polynomial: Floats  # [element, k] multiplies power**k; all zero in a piecewise row
    point_count: Ints  # zero in a polynomial row
    point_power_pu: Floats  # [element, point], ascending, padded with zeros
    point_cost_per_hour: Floats


@dataclass(frozen=True, eq=False)
class Network:
    name: str  # the built-in name, or the file's stem
    edition: str  # which data this is: "PGLib-OPF v23.07", "MATPOWER 8.1", "file grid.raw"
    base_mva: float
    buses: Buses
    generators: Generators
    branches: Branches
    dc_lines: DcLines
    active_costs: Costs | None = None
    reactive_costs: Costs | None = None
    dc_line_costs: Costs | None = None
    notes: tuple[str, ...] = ()  # what the file holds that is kept fixed, for every result to name
