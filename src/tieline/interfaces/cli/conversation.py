"""`tieline` and `tieline ask`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from tieline.capabilities.files import Files
from tieline.interfaces import terminal
from tieline.interfaces.cli.frame import (
    BAD_INPUT,
    NO_SOLUTION,
    Common,
    app,
    command,
    print_json,
    with_common_options,
)
from tieline.interfaces.cli.model_options import OneModel

_EXIT_STATUS = {"answered": 0, "failed": NO_SOLUTION, "needs_clarification": BAD_INPUT}


@dataclass(frozen=True)
class Folder:
    root: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="No path may lead out of it. Default: with a model, the working folder.",
        ),
    ] = None

    @property
    def files(self) -> Files:
        return Files(root=self.root and Path(self.root))


@app.callback(invoke_without_command=True)
@with_common_options
def root(
    common: Common,
    models: OneModel,
    folder: Folder,
    context: typer.Context,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the latest chat.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> int:
    """Ask power-system questions in plain language and get checked answers from real solvers.

    Without a command, this opens the chat.
    """
    if version:
        import importlib.metadata

        print(f"tieline {importlib.metadata.version('tieline')}")
        raise typer.Exit
    if resume and not common.study:
        from tieline.study.saved import latest_study_path

        # Commands find it there too: `tieline --resume log`.
        context.params["study"] = latest_study_path()
        common = replace(common, study=context.params["study"])
    if context.invoked_subcommand is None:
        from tieline.interfaces.chat import chat

        chat(common.study, common.threads, common.cluster, folder.files, models.options)
    return 0


@command()
def ask(
    common: Common,
    models: OneModel,
    folder: Folder,
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
) -> int:
    """Answer one request, such as "Solve IEEE 118"."""
    from tieline.agents.coordinator import Coordinator

    with common.runner(folder.files) as runner:
        reply = Coordinator(runner, models.options).ask(" ".join(text))
    if common.json:
        unclear = reply.status == "needs_clarification"
        print_json(reply.as_json() | ({"message": reply.answer} if unclear else {}))
    else:
        terminal.show(reply.content)
    return _EXIT_STATUS[reply.status]
