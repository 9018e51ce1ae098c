"""`tieline eval`."""

from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated

import typer

from tieline.common.errors import InputError
from tieline.interfaces import terminal
from tieline.interfaces.cli.frame import Common, command, print_json
from tieline.interfaces.cli.model_options import ModelFlags


@command(name="eval")
def evaluation(
    common: Common,
    flags: ModelFlags,
    context: typer.Context,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A model to score. It may be repeated.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each task.")] = 1,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another suite, in TOML.")
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="PATTERN", help='Tasks by name or kind, such as "n1-*".')
    ] = "*",
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Append each run here, and go on where it stopped."),
    ] = None,
) -> int:
    """Score the built-in planner, and any models, on a suite of tasks."""
    from tieline.agents.evaluation.harness import evaluate
    from tieline.agents.evaluation.tasks import SUITE, read_tasks
    from tieline.capabilities.context import store_without_call

    suite = read_tasks(tasks or SUITE)
    chosen = [task for task in suite if fnmatch(task.name, only) or fnmatch(task.kind, only)]
    if not chosen:
        kinds = ", ".join(dict.fromkeys(task.kind for task in suite))
        raise InputError(f"No task's name or kind fits {only}. The kinds are {kinds}.")
    names = model or [context.find_root().params["model"]]
    models = [options for name in names if (options := flags.options_for(name))]
    with common.runner() as runner:
        scores = evaluate(chosen, models, repeat, runner.workers, log)
        stored = store_without_call(runner.study, scores)
    if common.json:
        print_json(stored)
    else:
        terminal.show(stored.answer())
    return 0
