"""The chat: requests in a loop over one saved study, with history, completion and help."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory

from tieline.agents.coordinator import Coordinator
from tieline.agents.options import ModelOptions
from tieline.capabilities.files import Files
from tieline.capabilities.registry import all_capabilities
from tieline.capabilities.runner import Runner
from tieline.capabilities.study.help import help_result
from tieline.common.errors import InputError
from tieline.common.text import counted, printable
from tieline.common.workers import Workers, available_cores
from tieline.interfaces import terminal
from tieline.report.answer import Answer, Paragraph, ShownTable
from tieline.study.saved import new_study_path
from tieline.study.study import Study

_COMMANDS = {
    "/help": "examples of what to ask",
    "/why": "where each figure of the last answer came from",
    "/history": "the requests so far",
    "/quit": "leave (Ctrl-D does too); the study is saved after every request",
}


def chat(
    path: Path | None,
    threads: int | None,
    cluster: str | None,
    files: Files,
    options: ModelOptions | None,
) -> None:
    if options:
        Coordinator(
            Runner(), options
        )  # a wrong name or a missing key ends it before a file is made
    study = Study(path or new_study_path())
    runner = Runner(study, Workers(threads or available_cores(), cluster), files)
    with closing(study.database):
        earlier = [turn.request for turn in study.turns()]
        resumed = f"Resuming after {counted(len(earlier), 'request')}. " if earlier else ""
        _say(f'tieline. {resumed}Ask a question, such as "Solve IEEE 118", or type /help.')
        print(printable(f"The study is saved in {study.path}"))
        if options:
            print(printable(f"Requests and results are sent to the model {options.name}."))
        for line in _lines(earlier):
            if line.casefold().lstrip("/") in ("quit", "exit"):
                break
            print()
            try:
                terminal.show(_respond(line, runner, options))
            except InputError as error:
                _say(str(error))
            except KeyboardInterrupt:
                _say("Interrupted. The study is as it was before this request.")
            print()
    print(printable(f"To go on later: tieline --study {study.path}"))


def _say(text: str) -> None:
    terminal.show(Answer([Paragraph("text", printable(text))]))


def _lines(earlier: list[str]) -> Iterator[str]:
    read: Callable[[str], str] = input
    if sys.stdin.isatty() and sys.stdout.isatty():
        read = PromptSession[str](
            history=InMemoryHistory(earlier),
            completer=_Completer(),
            complete_while_typing=False,
            auto_suggest=AutoSuggestFromHistory(),
        ).prompt
    while True:
        try:
            if line := read("> ").strip():
                yield line
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _respond(line: str, runner: Runner, options: ModelOptions | None) -> Answer:
    match line.casefold():
        case "/help" | "help" | "?":
            return _help()
        case "/why":
            return _sources(runner.study)
        case "/history":
            return Answer([Paragraph("item", turn.request) for turn in runner.study.turns()])
        case other if other.startswith("/") and other[1:].isalpha():
            raise InputError(f"There is no {line}. The commands are {', '.join(_COMMANDS)}.")
    with terminal.progress_display() as progress:
        watched = replace(runner, workers=replace(runner.workers, progress=progress))
        return Coordinator(watched, options).ask(line).content


def _help() -> Answer:
    answer = help_result().answer()
    answer.blocks.append(Paragraph("text", "Tab completes. Commands:"))
    answer.blocks += [Paragraph("item", f"{name}: {does}") for name, does in _COMMANDS.items()]
    return answer


def _sources(study: Study) -> Answer:
    turns = study.turns()
    if not turns or not turns[-1].figures:
        raise InputError("The last answer had no figures.")
    calls = {call.id: call.capability for call in study.calls()}
    rows = [
        [figure["text"], name, figure["field"], calls.get(study.result(name).call_id, "")]
        if (name := figure["result_id"])
        else [figure["text"], "", "your request", ""]
        for figure in turns[-1].figures
    ]
    return Answer([ShownTable("", ["Figure", "Result", "Field", "Computed by"], [False] * 4, rows)])


class _Completer(Completer):
    """Offers whole requests, the chat's commands and file names."""

    def __init__(self) -> None:
        examples = [text for each in all_capabilities().values() for text in each.examples]
        self._lines = [*_COMMANDS, *examples]
        self._paths = PathCompleter(expanduser=True)

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        for line in self._lines:
            if line.casefold().startswith(typed.casefold()):
                yield Completion(line, -len(typed))
        if " " in typed and (word := typed.rpartition(" ")[2]):
            yield from self._paths.get_completions(Document(word), event)
