"""What all commands share: their common options, the study, printing and the exit status."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tieline.interfaces import terminal

if TYPE_CHECKING:
    from tieline.capabilities.files import Files
    from tieline.capabilities.runner import Outcome, Runner

NO_SOLUTION, BAD_INPUT = 1, 2

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class Common:
    """The options of every command."""

    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
    study: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep cases, edits and results in this file."),
    ] = None
    threads: Annotated[
        int | None,
        typer.Option(min=1, max=1024, metavar="N", help="Default: the cores available."),
    ] = None
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread long work over this Dask cluster."),
    ] = None

    @contextmanager
    def runner(self, files: Files | None = None) -> Iterator[Runner]:
        from tieline.capabilities.files import Files
        from tieline.capabilities.runner import Runner
        from tieline.common.workers import Workers, available_cores
        from tieline.study.study import Study

        study = Study(self.study)
        with closing(study.database), terminal.progress_display() as progress:
            workers = Workers(self.threads or available_cores(), self.cluster, progress)
            yield Runner(study, workers, files or Files())

    def call(self, capability: str, /, **arguments: Any) -> int:
        """Run a capability with the arguments that are not None, and print its result."""
        given = {name: value for name, value in arguments.items() if value is not None}
        with self.runner() as runner:
            outcome = runner.call(capability, given)
        return self.print_outcome(outcome)

    def print_outcome(self, outcome: Outcome) -> int:
        if self.json:
            print_json(outcome.result)
        else:
            terminal.show(outcome.answer())
        return NO_SOLUTION if outcome.result.has_no_solution else 0


def print_json(value: object) -> None:
    from pydantic_core import to_json

    sys.stdout.flush()
    sys.stdout.buffer.write(to_json(value, inf_nan_mode="null", ensure_ascii=True) + b"\n")


Command = Callable[..., int]


def with_common_options(function: Command) -> Command:
    """Turn a function into one that Typer can read. A dataclass, such as `Common`, is options."""
    own = dict(inspect.signature(function).parameters)
    groups = {n: own.pop(n).annotation for n, p in list(own.items()) if is_dataclass(p.annotation)}
    members = {name: inspect.signature(kind).parameters.values() for name, kind in groups.items()}

    @functools.wraps(function)
    def run(context: typer.Context, **given: Any) -> int:
        # They may stand before the command's name too: `tieline --study FILE opf`.
        earlier = context.find_root().params

        def value(option: inspect.Parameter) -> Any:
            here = given.pop(option.name)
            return earlier.get(option.name, here) if here == option.default else here

        built = {name: groups[name](*map(value, options)) for name, options in members.items()}
        wanted = {"context": context} if "context" in own else {}
        return function(**built, **wanted, **given)

    first = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    shared = [option for options in reversed(members.values()) for option in options]
    listed = [*({"context": first} | own).values(), *shared]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in listed]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def command(group: typer.Typer = app, name: str | None = None) -> Callable[[Command], Command]:
    """Register a command. It takes `Common` first and returns its exit status."""
    return lambda function: group.command(name)(with_common_options(function))
