"""`tieline hydro analyst`, `score` and `audit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tieline.interfaces.cli.frame import Common, command
from tieline.interfaces.cli.hydro import Case, check_outputs, hydro, option
from tieline.interfaces.cli.model_options import OneModel
from tieline.interfaces.cli.studies import existing_study

Save = Annotated[Path | None, option("POLICY", "Write the best run's policy to this file.")]
Samples = Annotated[int | None, option("N", "Fresh samples to score on. Default: 1000.")]
SddpSeeds = Annotated[int | None, option("N", "SDDP trainings to compare with. Default: 5.")]


@command(hydro)
def analyst(
    common: Common,
    models: OneModel,
    case: Case = None,
    runs: Annotated[int | None, option("N", "Independent runs. Default: 1.")] = None,
    seed: Annotated[int | None, option("N", "Of the first run. Default: 0.")] = None,
    method: Annotated[
        Literal["many-cuts", "one-cut"] | None,
        typer.Option(help="Of the scripted analyst. Default: many-cuts."),
    ] = None,
    max_simulations: Annotated[
        int | None, option("N", "Stage simulations for many-cuts. Default: by the case's size.")
    ] = None,
    batches: Annotated[
        bool, typer.Option("--batches", help="Give a model the batch tools too.")
    ] = False,
    max_calls: Annotated[int | None, option("N", "Of a run. Default for a model: 1000.")] = None,
    max_tokens: Annotated[int | None, option("N", "Of a run. Default: 2000000.")] = None,
    samples: Samples = None,
    sddp_seeds: SddpSeeds = None,
    save: Save = None,
) -> int:
    """Build a policy through the blind tools alone, and score it. Ctrl-C scores what stands."""
    from tieline.agents.analyst.harness import run_experiment

    check_outputs(None, save)
    design = {"runs": runs, "seed": seed, "method": method, "batches": batches}
    limits = {"max_calls": max_calls, "max_tokens": max_tokens, "max_simulations": max_simulations}
    scoring = {"samples": samples, "sddp_seeds": sddp_seeds}
    with common.runner() as runner:
        outcome = run_experiment(runner, case, models.options, save, **design, **limits, **scoring)
    return common.print_outcome(outcome)


@command(hydro)
def score(
    common: Common, samples: Samples = None, sddp_seeds: SddpSeeds = None, save: Save = None
) -> int:
    """Score the cuts that an MCP client left in the study, as an analyst's."""
    from tieline.agents.analyst.harness import score_client

    check_outputs(None, save)
    with existing_study(common, None) as runner:
        outcome = score_client(runner, save, samples=samples, sddp_seeds=sddp_seeds)
    return common.print_outcome(outcome)


@command(hydro)
def audit(
    common: Common,
    run: Annotated[int | None, option("N", "Default: the best.")] = None,
    experiment: Annotated[str | None, option("RESULT", "Its id. Default: the last.")] = None,
    log: Annotated[str | None, option("FILE", "Write every call there, as JSON lines.")] = None,
) -> int:
    """Replay a run of an analyst in the study, and sum it up by phase."""
    asked = {"run": run, "result_id": experiment, "log_path": log}
    with existing_study(common, None) as runner:
        outcome = runner.call("audit_analyst_run", asked)
    return common.print_outcome(outcome)
