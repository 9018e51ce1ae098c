"""A MATPOWER case that MATLAB or Octave saved as a .mat file."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.readers.matpower import network_from_struct


def read(path: Path) -> Network:
    try:
        variables = loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy raises whatever the damage happens to cause
        raise InputError(
            "this is not a MAT-file of version 7 or earlier, or it is damaged. "
            "Write it with savecase, or with save and the option -v7."
        ) from error
    variables = {name: value for name, value in variables.items() if not name.startswith("__")}
    cases = {name: v for name, v in variables.items() if isinstance(v, dict) and "bus" in v}
    if len(cases) > 1:
        raise InputError(f"the file holds several cases ({', '.join(cases)}). Save one alone.")
    struct = next(iter(cases.values()), variables)  # format 1 keeps its tables as variables
    plain = {field: _plain(value) for field, value in struct.items()}
    plain |= {field: [plain[field]] for field in _LISTS if isinstance(plain.get(field), str)}
    return network_from_struct(plain, path.stem, f"file {path.name}")


# SciPy gives a list of one text as that text.
_LISTS = ("bus_name", "gen_unit", "branch_circuit", "notes")


def _plain(value: Any) -> Any:
    """A value as the reader of .m files gives it."""
    if isinstance(value, int | float | np.ndarray):
        array = np.asarray(value)
        is_numeric = array.dtype.kind in "biuf" or not array.size
        return np.atleast_2d(array).astype(float) if is_numeric else array.ravel().tolist()
    return value
