"""Which code computed a result."""

import importlib.metadata
import platform
from functools import cache

from tieline.capabilities.registry import ENTRY_POINT_GROUP
from tieline.common.sources import sources_digest

_LIBRARIES = ("tieline", "numpy", "scipy", "numba", "casadi", "highspy")


@cache
def versions() -> dict[str, str]:
    """They are part of every cache key. The hash of the sources lets any fix take effect."""
    plug_ins = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {
        **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        **{each.dist.name: each.dist.version for each in plug_ins if each.dist},
        "python": platform.python_version(),
        "sources": sources_digest(),
    }
