"""From a case's name or file to a checked `Network`. Each format's module loads when needed."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tieline.grid.network import Network


def load_network(source: str | Path) -> "Network":
    """Read a built-in case by its name, or a case file by its path."""
    from tieline.grid.readers import builtin, files

    name = builtin.builtin_name(source) if isinstance(source, str) else None
    return builtin.read_builtin(name) if name else files.read_case_file(Path(source))
