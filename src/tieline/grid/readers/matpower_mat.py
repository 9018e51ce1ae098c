"""A MATPOWER case that MATLAB or Octave saved as a .mat file."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.readers.matpower import network_from_struct

MAX_SECONDS = 60
# One wrong byte in a file can make SciPy's reader crash its process, so it gets one of its own.
_LOADER = (
    "import pickle, sys, scipy.io; "
    "pickle.dump(scipy.io.loadmat(sys.argv[1], simplify_cells=True), sys.stdout.buffer)"
)
# SciPy gives a list of one text as that text.
_LISTS = ("bus_name", "gen_unit", "branch_circuit", "notes")


def _load(path: Path) -> Any:
    command = [sys.executable, "-P", "-c", _LOADER, str(path.resolve())]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=MAX_SECONDS
        )
    except subprocess.SubprocessError as error:
        raise InputError(
            "this is not a MAT-file of version 7 or earlier, or it is damaged. "
            "Write it with savecase, or with save and the option -v7."
        ) from error
    return pickle.loads(done.stdout)


def read(path: Path) -> Network:
    variables = {name: value for name, value in _load(path).items() if not name.startswith("__")}
    cases = {name: v for name, v in variables.items() if isinstance(v, dict) and "bus" in v}
    if len(cases) > 1:
        raise InputError(f"the file holds several cases ({', '.join(cases)}). Save one alone.")
    struct = next(iter(cases.values()), variables)  # format 1 keeps its tables as variables
    plain = {field: _plain(value) for field, value in struct.items()}
    plain |= {field: [plain[field]] for field in _LISTS if isinstance(plain.get(field), str)}
    return network_from_struct(plain, path.stem, f"file {path.name}")


def _plain(value: Any) -> Any:
    """A value as the reader of .m files gives it."""
    if isinstance(value, int | float | np.ndarray):
        array = np.asarray(value)
        is_numeric = array.dtype.kind in "biuf" or not array.size
        return np.atleast_2d(array).astype(float) if is_numeric else array.ravel().tolist()
    return value
