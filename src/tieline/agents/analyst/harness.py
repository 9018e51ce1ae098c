"""The experiment: run analysts, score what they leave, and keep it all in the study."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tieline.agents.analyst.runs import Design, Oversight, Run, Setup, make_run
from tieline.agents.analyst.scoring import best_of, experiment_fields
from tieline.agents.options import ModelFailure, ModelOptions
from tieline.capabilities.blind.experiment import AnalystExperiment, AnalystKind
from tieline.capabilities.blind.references import ReferenceCosts, marks_of
from tieline.capabilities.blind.session import blind_capabilities
from tieline.capabilities.blind.state import BLIND, loaded
from tieline.capabilities.blind.trajectory import AnalystTrajectory, Step, Work, observation_of
from tieline.capabilities.context import Context, load_result, store_without_call
from tieline.capabilities.hydro.selection import HYDRO, HydroResult
from tieline.capabilities.runner import Outcome, Runner
from tieline.common.errors import InputError
from tieline.common.interrupt import deferred_interrupt
from tieline.hydro.policy_file import SavedPolicy, origin_of, write_policy


def run_experiment(
    runner: Runner,
    case: str | None,
    model: ModelOptions | None,
    save: str | Path | None = None,
    **choices: Any,
) -> Outcome:
    """`choices` are those of `Design`. Ctrl-C ends the runs, which are scored as they stand."""
    design = _design(choices)
    _check_analyst(design, model)
    found = _references(runner, design, case=case)
    runs = []
    if not found.result.has_no_solution:
        hydro, workers = runner.study.states.held(HYDRO).case, runner.workers
        with deferred_interrupt() as interrupted:
            oversight = Oversight(interrupted, workers.progress if design.runs == 1 else None)
            seeds = range(design.seed, design.seed + design.runs)
            runs = workers.map(make_run, Setup(hydro, design, model, oversight), seeds, "Runs")
        if all(run.ended == "failed" and not run.work.steps for run in runs):
            raise ModelFailure(runs[0].closing_words)
    if model:
        return _concluded(runner, found, runs, model.name, "model", save)
    return _concluded(runner, found, runs, f"scripted {design.method}", "scripted", save)


def score_client(runner: Runner, save: str | Path | None = None, **choices: Any) -> Outcome:
    """Score the cuts that stand in the study's blind state, whoever set them."""
    design, study = _design(choices), runner.study
    if not study.states.log(BLIND):
        raise InputError(
            "No client has loaded a case in this study. Serve one with `tieline mcp --tools blind "
            "--study FILE`, and give the same --study here."
        )
    with study.database.transaction():  # the client may still be at work
        work = _work_of_client(runner)
        found = _references(runner, design, blind=True)
    is_feasible = not found.result.has_no_solution
    runs = [Run(work, marks_of(work.case, work.policy, design.samples))] if is_feasible else []
    return _concluded(runner, found, runs, "an outside client", "client", save)


def _design(choices: dict[str, Any]) -> Design:
    try:
        return Design(**{name: value for name, value in choices.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"Invalid {fault['loc'][0]}: {fault['msg']}.") from None


def _check_analyst(design: Design, model: ModelOptions | None) -> None:
    """Before the work, which a wrong name or a missing key would waste."""
    if not model:
        if design.batches or "max_tokens" in design.model_fields_set:
            raise InputError("--batches and --max-tokens are for a model. Name one with --model.")
        return
    if {"method", "max_simulations"} & design.model_fields_set:
        raise InputError("--method and --max-simulations are not for a model. Leave them out.")
    from tieline.agents.llm.connection import connect

    for choice in filter(None, (model.model, model.light_model)):
        connect(choice, model)


def _references(runner: Runner, design: Design, **which: Any) -> Outcome:
    asked = {"samples": design.samples, "sddp_seeds": design.sddp_seeds}
    return runner.call("get_reference_costs", asked | which)


def _work_of_client(runner: Runner) -> Work:
    """The blind calls since the present case was loaded in place of another, or of none."""
    study, names = runner.study, blind_capabilities()
    now = loaded(Context(study, runner.workers, runner.files))
    calls = [call for call in study.calls() if call.capability in names]
    start = None
    for position, call in enumerate(calls):
        if call.input_digests == [now.state.case]:
            start = position if start is None else start
        elif call.input_digests:
            start = None
    steps = [
        Step.of(
            call.capability,
            call.arguments,
            observation_of(load_result(study, call.result_id)),
            now.policy.stages,
        )
        for call in calls[start:]
    ]
    return Work(now.system.case, steps, now.policy)


def _concluded(
    runner: Runner,
    found: Outcome,
    runs: list[Run],
    analyst: str,
    kind: AnalystKind,
    save: str | Path | None,
) -> Outcome:
    study, references, notices = runner.study, found.result, list(found.notices)
    assert isinstance(references, ReferenceCosts)
    fields = references.model_dump(include=HydroResult.model_fields.keys() - {"result_id"})
    with study.database.transaction():
        if runs:
            kept = [_keep(runner, analyst, number, run) for number, run in enumerate(runs, 1)]
            fields |= experiment_fields(runs, kept, references)
        result = AnalystExperiment(analyst=analyst, analyst_kind=kind, **fields)
        result = store_without_call(study, result)
    if save and runs:
        work = best_of(runs).work
        saved = SavedPolicy(origin_of(work.case), work.policy)
        runner.files.write(save, lambda draft: write_policy(draft, saved), study.path)
        notices.append(f"Saved the policy of run {result.best_run} as {save}.")
    return Outcome("analyst", {}, result, False, [], notices)


def _keep(runner: Runner, analyst: str, number: int, run: Run) -> str:
    for turn in run.turns:
        runner.study.record("model_turns", turn)
    trajectory = AnalystTrajectory(
        analyst=analyst,
        run=number,
        seed=run.seed,
        ended=run.ended,
        closing_words=run.closing_words,
        work=run.work,
    )
    return store_without_call(runner.study, trajectory).result_id
