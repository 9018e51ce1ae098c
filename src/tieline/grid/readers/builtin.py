"""The cases that ship with tieline. scripts/convert_builtin_cases.py writes their data."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tieline.grid.network import Network

DATA_FOLDER = Path(__file__).with_name("data")
BUILTIN_NAMES = tuple(
    f"{family}{buses}" for family in ("case", "ieee") for buses in (14, 30, 39, 57, 118, 300)
)


def builtin_name(text: str) -> str | None:
    """The built-in case that a text such as "IEEE 118", "ieee-118-bus" or "Case 14" names."""
    name = re.sub(r"[\s_-]+", "", text).casefold().removesuffix("bus")
    return name if name in BUILTIN_NAMES else None


def read_builtin(name: str) -> Network:
    import numpy as np

    from tieline.grid.readers.matpower import network_from_struct
    from tieline.grid.validation import validate

    stored = json.loads((DATA_FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    struct = {field: np.array(rows, dtype=float) for field, rows in stored["tables"].items()}
    return validate(network_from_struct(struct | stored["labels"], name, stored["edition"]))
