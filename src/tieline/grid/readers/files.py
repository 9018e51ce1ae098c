"""Which reader serves which file."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np

from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.readers.builtin import BUILTIN_NAMES
from tieline.grid.readers.finishing import finished
from tieline.grid.readers.source import reading

# Each of these modules has `read(path) -> Network`.
READERS = {".m": "matpower", ".mat": "matpower_mat", ".raw": "psse_raw", ".json": "json_case"}


def read_case_file(path: Path) -> Network:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise InputError(
            f'"{path.name}" is neither a built-in case ({", ".join(BUILTIN_NAMES)}) '
            f"nor a case file ({', '.join(READERS)})."
        )
    reader = import_module(f"tieline.grid.readers.{READERS[suffix]}")
    # Overflow and 0/0 in a damaged file leave values that `validate` refuses by their element.
    with reading(path) as found, np.errstate(all="ignore"):
        return finished(reader.read(found))


def read_net(net: object) -> Network:
    if not isinstance(net, Mapping) or not hasattr(net.get("bus"), "columns"):
        raise InputError(
            f"A case is a name, a path or a pandapower network, not a {type(net).__name__}."
        )
    from tieline.grid.readers.pandapower import network_from_net

    with np.errstate(all="ignore"):
        return finished(network_from_net(net))
