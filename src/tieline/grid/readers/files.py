"""Which reader serves which file."""

from importlib import import_module
from pathlib import Path

import numpy as np

from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.readers.builtin import BUILTIN_NAMES
from tieline.grid.readers.source import reading
from tieline.grid.validation import validate

# Each of these modules has `read(path) -> Network`.
READERS = {".m": "matpower"}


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
        return validate(reader.read(found))
