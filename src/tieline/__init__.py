"""Ask power-system questions in plain language and get checked answers from real solvers."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tieline.agents.workflow import WorkflowState as WorkflowState
    from tieline.capabilities.context import Context as Context
    from tieline.capabilities.grid.contingency_result import (
        ContingencyAnalysisResult as ContingencyAnalysisResult,
    )
    from tieline.capabilities.grid.opf_solution import ACOPFSolution as ACOPFSolution
    from tieline.capabilities.registry import capability as capability
    from tieline.capabilities.result import Result as Result
    from tieline.capabilities.study.status import AgentContext as AgentContext
    from tieline.common.errors import InputError as InputError
    from tieline.interfaces.python import Study as Study
    from tieline.interfaces.python import ask as ask
    from tieline.interfaces.python import call as call
    from tieline.interfaces.python import flow as flow
    from tieline.interfaces.python import n1 as n1
    from tieline.interfaces.python import opf as opf

# Each name loads at its first use, so that `import tieline` costs nothing.
_MODULES = {
    "Context": "capabilities.context",
    "capability": "capabilities.registry",
    "Result": "capabilities.result",
    "InputError": "common.errors",
    "Study": "interfaces.python",
    "ask": "interfaces.python",
    "call": "interfaces.python",
    "flow": "interfaces.python",
    "opf": "interfaces.python",
    "n1": "interfaces.python",
    "ACOPFSolution": "capabilities.grid.opf_solution",
    "ContingencyAnalysisResult": "capabilities.grid.contingency_result",
    "AgentContext": "capabilities.study.status",
    "WorkflowState": "agents.workflow",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tieline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tieline.{_MODULES[name]}"), name)
