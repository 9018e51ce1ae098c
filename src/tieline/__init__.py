"""Ask power-system questions in plain language and get checked answers from real solvers."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tieline.capabilities.context import Context as Context
    from tieline.capabilities.registry import capability as capability
    from tieline.capabilities.result import Result as Result
    from tieline.common.errors import InputError as InputError
    from tieline.interfaces.python import Study as Study
    from tieline.interfaces.python import ask as ask
    from tieline.interfaces.python import call as call

# Each name loads at its first use, so that `import tieline` costs nothing.
_MODULES = {
    "Context": "capabilities.context",
    "capability": "capabilities.registry",
    "Result": "capabilities.result",
    "InputError": "common.errors",
    "Study": "interfaces.python",
    "ask": "interfaces.python",
    "call": "interfaces.python",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tieline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tieline.{_MODULES[name]}"), name)
