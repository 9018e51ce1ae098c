"""The `tieline hydro` commands."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tieline.common.errors import InputError
from tieline.interfaces.cli.frame import Common, app, command

hydro = typer.Typer(help="Hydrothermal scheduling.", rich_markup_mode=None)
app.add_typer(hydro, name="hydro")


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Case = Annotated[
    str | None,
    typer.Argument(metavar="CASE", help="sin4, a TOML file, or a folder with case.toml."),
]
Stages = Annotated[int | None, option("N", "Another horizon than the case's.")]
Iterations = Annotated[int | None, option("N", "Run exactly N. Default: until converged.")]
Seed = Annotated[int | None, option("N", "Of the random draws. Default: 0.")]
Inflows = Annotated[
    Literal["independent", "par"] | None, typer.Option(help="Default: the case's model.")
]
PostStudyYears = Annotated[int | None, option("N", "Train on N more years, unreported.")]
Samples = Annotated[int | None, option("N", "Use N sampled paths, not the table's.")]
Csv = Annotated[Path | None, option("FOLDER", "Write the result's tables there as CSV.")]

_OPERATION_TABLES = ("stages", "reservoirs", "areas", "thermals", "links")


def _run(
    common: Common,
    capability: str,
    arguments: dict[str, Any],
    csv: Path | None,
    tables: tuple[str, ...],
    save: Path | None = None,
) -> int:
    """Call a capability, write the files that were asked for, and print its result."""
    check_outputs(csv, save)
    given = {name: value for name, value in arguments.items() if value is not None}
    with common.runner() as runner:
        outcome = runner.call(capability, given)
        result = outcome.result
        if save and not result.has_no_solution:
            runner.call("save_hydro_policy", {"path": str(save)})
            outcome.notices.append(f"Saved the policy as {save}.")
        if csv and not result.has_no_solution:
            sources = dict.fromkeys(tables, result.result_id)
            if operation := getattr(result, "operation_result_id", None):
                sources |= dict.fromkeys(_OPERATION_TABLES, operation)
            for table, result_id in sources.items():
                path = str(csv / f"{table}.csv")
                runner.call("export_table", {"table": table, "path": path, "result_id": result_id})
            outcome.notices.append(f"Wrote {', '.join(sources)} as CSV in {csv}.")
    return common.print_outcome(outcome)


def check_outputs(csv: Path | None, save: Path | None) -> None:
    """Before the work, which a path that cannot be written would waste."""
    if save and (save.is_dir() or not os.access(save.expanduser().parent, os.W_OK)):
        raise InputError(f"{save} cannot be written. Name a file in a folder that exists.")
    try:
        if csv:
            csv.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{csv} cannot be made: {error.strerror}. Name another folder.") from None


@command(hydro)
def sddp(
    common: Common,
    case: Case = None,
    stages: Stages = None,
    iterations: Iterations = None,
    seed: Seed = None,
    inflows: Inflows = None,
    post_study_years: PostStudyYears = None,
    cvar_weight: Annotated[float | None, option("λ", "Weight of the CVaR. Default: 0.")] = None,
    cvar_share: Annotated[float | None, option("α", "Its worst share. Default: 0.1.")] = None,
    cut_selection: Annotated[bool, typer.Option(help="Drop cuts that bind nowhere.")] = True,
    solver: Literal["auto", "native", "highs"] = "auto",
    resume: Annotated[str | None, option("POLICY", "Train a saved policy further.")] = None,
    save: Annotated[Path | None, option("POLICY", "Write the policy to this file.")] = None,
    csv: Csv = None,
) -> int:
    """Train a policy by SDDP. Ctrl-C keeps the cuts so far."""
    arguments = {
        "case": case,
        "stages": stages,
        "iterations": iterations,
        "seed": seed,
        "inflows": inflows,
        "post_study_years": post_study_years,
        "cvar_weight": cvar_weight,
        "cvar_share": cvar_share,
        "cut_selection": cut_selection,
        "solver": solver,
        "resume_path": resume,
    }
    return _run(common, "train_sddp_policy", arguments, csv, ("convergence",), save)


@command(hydro)
def simulate(
    common: Common,
    case: Case = None,
    policy: Annotated[str, option("myopic|sddp|POLICY", "Default: sddp, trained now.")] = "sddp",
    samples: Samples = None,
    seed: Seed = None,
    inflows: Inflows = None,
    stages: Stages = None,
    csv: Csv = None,
) -> int:
    """Run a policy on the table's paths, or on sampled ones."""
    is_named = policy.lower() in ("myopic", "sddp")
    arguments = {"policy": policy.lower()} if is_named else {"policy_path": policy}
    paths = {"samples": samples, "seed": seed, "inflows": inflows, "stages": stages}
    given = {"case": case, "all_details": csv is not None} | arguments | paths
    return _run(common, "simulate_hydro_policy", given, csv, ("scenarios",))


@command(hydro)
def compare(
    common: Common,
    case: Case = None,
    policy: Annotated[list[str] | None, option("POLICY", "A saved policy to add.")] = None,
    samples: Samples = None,
    stages: Stages = None,
    iterations: Iterations = None,
    seed: Seed = None,
    inflows: Inflows = None,
    post_study_years: PostStudyYears = None,
    csv: Csv = None,
) -> int:
    """Compare myopic operation, a constant water value, SDDP and perfect foresight."""
    files = [name for name in policy or [] if name.lower() not in ("myopic", "sddp")]
    paths = {"case": case, "policy_paths": files or None, "samples": samples, "stages": stages}
    training = {"iterations": iterations, "seed": seed, "inflows": inflows}
    arguments = paths | training | {"post_study_years": post_study_years}
    return _run(common, "compare_hydro_policies", arguments, csv, ("policies", "path_costs"))


@command(hydro)
def values(
    common: Common,
    case: Case = None,
    policy: Annotated[str | None, option("POLICY", "A saved policy. Default: train one.")] = None,
    reservoir: Annotated[str | None, option("NAME", "Default: all.")] = None,
    month: Annotated[int | None, option("1..12", "Default: all.")] = None,
    year: Annotated[int | None, option("YEAR", "Default: all.")] = None,
    storage_percent: Annotated[float | None, option("P", "Default: the mean storage.")] = None,
    stages: Stages = None,
    iterations: Iterations = None,
    inflows: Inflows = None,
    post_study_years: PostStudyYears = None,
    csv: Csv = None,
) -> int:
    """Give water values by reservoir, month and storage."""
    where = {"case": case, "reservoir": reservoir, "month": month, "year": year}
    training = {"stages": stages, "iterations": iterations, "inflows": inflows}
    rest = {"storage_percent": storage_percent, "post_study_years": post_study_years}
    arguments = where | training | rest | {"policy_path": policy}
    return _run(common, "get_water_values", arguments, csv, ("values", "water_values"))
