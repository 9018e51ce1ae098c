"""The Python API: the same capabilities as the command line, as methods of a study."""

# Annotations stay text, so that inspect.signature works on those that name a lazy import.
from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from tieline.agents.options import ModelChoice, ModelOptions, choose_model
from tieline.capabilities.context import load_result
from tieline.capabilities.files import Files
from tieline.capabilities.registry import all_capabilities
from tieline.capabilities.result import Result
from tieline.capabilities.runner import Runner
from tieline.common.errors import InputError
from tieline.common.packing import pack
from tieline.common.workers import Workers, available_cores
from tieline.study import study as stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tieline.agents.workflow import Reply
    from tieline.capabilities.grid.contingency_result import ContingencyAnalysisResult
    from tieline.capabilities.grid.opf_solution import ACOPFSolution
    from tieline.capabilities.grid.power_flow import PowerFlowResult
    from tieline.capabilities.replay import Replay


class Study:
    """Cases, edits and results, kept in a file or (without a path) in memory.

    Every capability is a method: `study.solve_acopf_case("ieee118")`. If `root` is given, no path
    may lead out of that folder; a model is held to the working folder in any case.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        threads: int | None = None,
        cluster: str | None = None,
        root: str | Path | None = None,
    ) -> None:
        workers = Workers(threads or available_cores(), cluster)
        files = Files(root=None if root is None else Path(root))
        self.runner = Runner(stored.Study(None if path is None else Path(path)), workers, files)

    def ask(self, request: str, model: ModelChoice | None = None, **options: Any) -> Reply:
        """Answer a request in plain language, with the model named here or in `TIELINE_MODEL`.

        The options are those of `agents.options.ModelOptions`, such as `url` and `thinking`.
        """
        from tieline.agents.coordinator import Coordinator

        return Coordinator(self.runner, choose_model(model, **options)).ask(request)

    def run_analyst(
        self,
        case: str | Path | None = None,
        model: ModelChoice | None = None,
        *,
        save: str | Path | None = None,
        **options: Any,
    ) -> Result:
        """Have the scripted analyst, or a model, build a hydrothermal policy blind, and score it.

        The options are those of `agents.analyst.runs.Design`, such as `runs`, and those of `ask`.
        """
        from tieline.agents.analyst.harness import run_experiment

        of_model = {f.name: options.pop(f.name) for f in fields(ModelOptions) if f.name in options}
        chosen = choose_model(model, **of_model)
        name = None if case is None else os.fspath(case)
        return run_experiment(self.runner, name, chosen, save, **options).result

    def score_client(self, *, save: str | Path | None = None, **options: Any) -> Result:
        """Score the cuts that were set with the blind capabilities, as an analyst's."""
        from tieline.agents.analyst.harness import score_client

        return score_client(self.runner, save, **options).result

    def call(self, capability: str, /, **arguments: Any) -> Result:
        """Run a capability by name. A grid `case` may also be a network in memory."""
        given = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in arguments.items()}
        inputs = []
        if not isinstance(given.get("case"), str | None):
            from tieline.grid.readers import load_network

            network = load_network(given["case"])
            given["case"], inputs = network.name, [pack(network)]
        return self.runner.call(capability, given, inputs).result

    def result(self, result_id: str) -> Result:
        return load_result(self.runner.study, result_id)

    def plots(self, result: Result | str) -> dict[str, Figure]:
        """The report's plots of one of this study's results, as Matplotlib figures by name."""
        from tieline.report.plots.catalogue import plots_of

        return plots_of(self.result(result) if isinstance(result, str) else result, self.result)

    def replay(self) -> Replay:
        """Run every call again from the stored cases, and compare the results."""
        from tieline.capabilities.replay import replay

        return replay(self.runner.study, self.runner.workers)

    def close(self) -> None:
        self.runner.study.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in all_capabilities():
            raise AttributeError(f"A study has no attribute or capability named {name}.")
        capability = all_capabilities()[name]

        @wraps(capability.function, assigned=("__name__", "__doc__"))
        def method(*values: Any, **named: Any) -> Result:
            if len(values) > len(capability.parameters):
                raise InputError(f"{name} takes {', '.join(capability.parameters) or 'nothing'}.")
            return self.call(
                name, **dict(zip(capability.parameters, values, strict=False)), **named
            )

        return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *all_capabilities()]


def ask(request: str, model: ModelChoice | None = None, **options: Any) -> Reply:
    """Answer one request, keeping nothing."""
    with Study() as study:
        return study.ask(request, model, **options)


def call(capability: str, /, **arguments: Any) -> Result:
    """Run one capability, keeping nothing."""
    with Study() as study:
        return study.call(capability, **arguments)


def flow(case: Any, **arguments: Any) -> PowerFlowResult:
    """The power flow at a case's set points: `solve_base_case`, keeping nothing."""
    return cast("PowerFlowResult", call("solve_base_case", case=case, **arguments))


def opf(case: Any, **arguments: Any) -> ACOPFSolution:
    """The AC optimal power flow: `solve_acopf_case`, keeping nothing."""
    return cast("ACOPFSolution", call("solve_acopf_case", case=case, **arguments))


def n1(case: Any, **arguments: Any) -> ContingencyAnalysisResult:
    """Every single outage, worst first: `run_n1_contingency_analysis`, keeping nothing."""
    result = call("run_n1_contingency_analysis", case=case, **arguments)
    return cast("ContingencyAnalysisResult", result)
