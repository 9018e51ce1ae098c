"""From a case's name or file to a checked `Network`. Each format's module loads when needed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tieline.grid.network import Network


def load_network(source: str | Path | Mapping[str, Any]) -> Network:
    """Read a built-in case by its name, a case file by its path, or a pandapower network."""
    from tieline.grid.readers import builtin, files

    if not isinstance(source, str | Path):
        return files.read_net(source)
    name = builtin.builtin_name(source) if isinstance(source, str) else None
    return builtin.read_builtin(name) if name else files.read_case_file(Path(source))
