"""Which reader serves which file."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from tieline.common.errors import InputError
from tieline.grid.network import BusKind, Network
from tieline.grid.readers.builtin import BUILTIN_NAMES
from tieline.grid.readers.columns import listed
from tieline.grid.readers.source import reading
from tieline.grid.topology import find_topology
from tieline.grid.validation import validate

# Each of these modules has `read(path) -> Network`.
READERS = {".m": "matpower", ".mat": "matpower_mat", ".raw": "psse_raw", ".json": "json_case"}


def read_case_file(path: Path) -> Network:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise InputError(
            f'"{path}" is neither a built-in case ({", ".join(BUILTIN_NAMES)}) '
            f"nor a case file ({', '.join(READERS)})."
        )
    reader = import_module(f"tieline.grid.readers.{READERS[suffix]}")
    # Overflow and 0/0 in a damaged file leave values that `validate` refuses by their element.
    with reading(path) as found, np.errstate(all="ignore"):
        return checked(reader.read(found))


def read_net(net: object) -> Network:
    if not isinstance(net, Mapping) or not hasattr(net.get("bus"), "columns"):
        raise InputError(
            f"A case is a name, a path or a pandapower network, not a {type(net).__name__}."
        )
    from tieline.grid.readers.pandapower import network_from_net

    with np.errstate(all="ignore"):
        return checked(network_from_net(net))


def checked(network: Network) -> Network:
    """Validate a network, and name any second reference bus of an island, in whichever format."""
    validate(network)
    is_marked = network.buses.kind == BusKind.REFERENCE
    if is_marked.sum() < 2:
        return network
    topology = find_topology(network)
    is_marked[topology.references] = False
    extra = network.buses.number[is_marked & topology.buses]
    note = (
        f"An island has one reference bus here, so {len(extra)} more that the case marks "
        f"({listed(extra.tolist())}) hold their scheduled power, not their angle."
    )
    is_new = extra.size and note not in network.notes  # an export carries its notes
    return replace(network, notes=(*network.notes, note)) if is_new else network
